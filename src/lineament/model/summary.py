"""A model described for people."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lineament.channels.resampling import LUMA
from lineament.core.parts import Part, walk
from lineament.model.migrations import FORMAT_VERSION
from lineament.model.model import Model
from lineament.stages.ferns import FernStage


def summarise(model: Model) -> str:
    layout, cascade = model.layout, model.cascade
    rows = [
        ("Format", f"version {FORMAT_VERSION}"),
        ("Points", f"{len(layout)} ({layout.name}): {', '.join(list(layout.groups or layout.names)[:20])}"),
        (
            "Dimensions",
            f"{layout.dimensions}" + f", with {len(layout.triangles)} triangles" * bool(layout.triangles),
        ),
        ("Mirror pairs", "known" if layout.mirror else "not known"),
        ("Starts", str(len(cascade.starts))),
        *((f"Stage {i}", f"{stage.kind}, {stage.summary()}") for i, stage in enumerate(cascade.stages, 1)),
    ]
    if cascade.mix != LUMA:
        rows.append(("Red, green, blue", "{}, {}, {} sixteenths".format(*cascade.mix)))
    if shares := channel_shares(cascade):
        rows.append(("Fern features", ", ".join(f"{name} {share:.1%}" for name, share in shares.items())))
    sizes = weight_bytes(cascade, model.confidence) / 1e6, weight_bytes(model.detector) / 1e6
    rows.append(("Weights", "{:.2f} MB, and {:.2f} MB for the detector".format(*sizes)))
    rows.append(("Detector", model.detector.kind))
    rows += _about(model.about)
    # Names come from a file, and must not steer the terminal.
    return "\n".join("".join(filter(str.isprintable, f"{name + ':':<21} {text}")) for name, text in rows)


def _about(about: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A row for each plain fact, and for each of a part's `sources`: {name: {"credit", "terms"}}."""
    for topic, facts in about.items():
        for name, fact in facts.items() if isinstance(facts, Mapping) else ():
            title = f"{topic} {name}".replace("_", " ").capitalize()
            if isinstance(fact, str | int | float):
                yield title, f"{fact:.4g}" if isinstance(fact, float) else str(fact)
            elif name == "sources" and isinstance(fact, Mapping):
                for source, own in fact.items():
                    notes = own if isinstance(own, Mapping) else {}
                    said = "".join(f"; {key}: {notes[key]}" for key in ("credit", "terms") if key in notes)
                    yield title[:-1], source + said


def channel_shares(whole: Part) -> dict[str, float]:
    """Each channel's share of the features that ferns selected, those of experts included."""
    counts: Counter[str] = Counter()
    for part in walk(whole):
        if isinstance(part, FernStage):
            counts.update(part.features_by_channel())
    return {name: count / max(counts.total(), 1) for name, count in counts.items()}


def weight_bytes(*parts: Part) -> int:
    return sum(item.nbytes for item in walk(parts) if isinstance(item, np.ndarray))
