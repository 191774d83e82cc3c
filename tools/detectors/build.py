"""The two bundled detectors. Finished steps are kept in the work folder, so an interrupted run resumes.

`work` is the engine's folder, with its labels and shards. tools/sources.py finds the fetched sets.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from lineament.detection.detector import WindowDetector
from lineament.model.file import read_parts, write_parts
from lineament.training.detection.patches import Scene
from lineament.training.detection.train import DetectorSettings, DetectorTraining
from lineament.training.journal import Journal
from tools.detectors import portraits
from tools.detectors.collages import collages
from tools.detectors.research import research_scenes
from tools.detectors.thresholds import calibrated
from tools.engine.shards import Shards
from tools.sources import SOURCES, described

_COLLAGES = {"first": 2000, "second": 2600, "open": 9000}
_SMALLEST = 1 / 100
# False faces fall by about e^1.2 with each logit, so this gives every octave of small sizes as many.
_CAUTION = 1.7
Scenes = Callable[[], list[Scene]]


def open_detector(work: Path) -> dict[str, Any]:
    """{"detector", "about"}, from sources that allow commercial use and from nothing else."""
    file = work / "detectors/open.safetensors"
    if not file.exists():
        # These photographs show few people, round whom most mistakes lie, so they may give hardly any.
        detector = calibrated(_open(work), portraits.backgrounds(work)[1], false=0.008, candidates=65)
        _write(file, detector, _open_sources(work))
    return read_parts(file)


def research_detector(data: Path, work: Path) -> dict[str, Any]:
    """The open detector, trained further on its own scenes and on the research `data`."""
    file = work / "detectors/research.safetensors"
    if not file.exists():
        scenes, held_out = research_scenes(data)
        detector = _trained(
            work,
            "research",
            lambda: _open_scenes(work, _second(work), "second") + scenes,
            _open(work),
            _settings(2_500_000, 8, 48, 2_000_000),
        )
        sources = _open_sources(work) | {"WIDER FACE", "LFW", "300-W", "YuNet", "ImageNet"}
        _write(file, calibrated(detector, held_out, false=0.062, candidates=75), sources)
    return read_parts(file)


def _first(work: Path) -> WindowDetector:
    """A quick one, to box the faces that the teacher misses, most of which are profiles."""
    return _trained(work, "first", lambda: _open_scenes(work, None, "first"), None, _settings(600_000, 4))


def _second(work: Path) -> WindowDetector:
    """It boxes them better, and is the start of the last one."""
    first = _first(work)
    return _trained(
        work, "second", lambda: _open_scenes(work, first, "first", "second"), first, _settings(2_000_000, 8)
    )


def _open(work: Path) -> WindowDetector:
    second, settings = _second(work), _settings(6_000_000, 12, 48, 4_000_000)
    return _trained(work, "open", lambda: _open_scenes(work, second, "second", "open"), second, settings)


def _settings(samples: int, rounds: int, width: Any = 32, scanned: int = 0) -> DetectorSettings:
    return DetectorSettings(
        scanner_samples=scanned or samples * 7 // 6,
        verifier_samples=samples,
        rounds=rounds,
        width=width,
        deep=True,
        scan_threshold=-0.8,
    )


def _trained(
    work: Path, name: str, scenes: Scenes, start: WindowDetector | None, settings: DetectorSettings
) -> WindowDetector:
    journal, training = (
        Journal(visible=True),
        cache(lambda: DetectorTraining(scenes(), True, settings, 0, start)),
    )
    with threadpool_limits(1), journal.running(5, work / f"detectors/{name}.checkpoint", repr(settings)):
        scanner = journal.step("scanner", 1, lambda report: training().scanner(report))
        verifier = journal.step("verifier", 4, lambda report: training().verifier(scanner, report))
    return WindowDetector(scanner, verifier, True, settings.doubtful, settings.sure, _SMALLEST, _CAUTION)


def _open_scenes(work: Path, helper: WindowDetector | None, *names: str) -> list[Scene]:
    """The named sets of collages, and the backgrounds, in which as many mistakes are sought.

    An earlier detector, if there is one, boxes the faces that the teacher misses.
    """
    backgrounds = portraits.backgrounds(work)[0]
    empty = [Image.open(scene.image).convert("L") for scene in backgrounds if not len(scene.boxes)]
    made: list[Scene] = []
    for name in names:
        count = _COLLAGES[name]
        made += collages(work / "detectors" / name, count, lambda n=name: _heads(work, n), empty, seed=count)
    backgrounds = portraits.checked_by(helper, backgrounds) if helper else backgrounds
    backgrounds = [replace(scene, weight=len(made) / len(backgrounds)) for scene in backgrounds]
    return made + backgrounds + (_tight_crops(work, helper) if helper else [])


def _tight_crops(work: Path, helper: WindowDetector) -> list[Scene]:
    """Photographs as they are. In collages only mistakes meet the edge, which would give them away."""
    photos, boxes, others = portraits.taught(work)
    pairs = [
        *zip(photos[::8], boxes[::8], strict=True),
        *zip(*portraits.boxed_by(helper, others[::2]), strict=True),
    ]
    return [Scene(photo, box[None], np.zeros(1, bool), complete=False, weight=1.5) for photo, box in pairs]


def _heads(work: Path, name: str) -> portraits.Portraits:
    photos, boxes, others = portraits.taught(work)
    shards = Shards(work / "shards", "*" if name == "open" else "taught-*")
    parts = [(0.45, portraits.drawn(shards)), (0.25, portraits.photographed(photos, boxes))]
    if name != "first":
        helper = _second(work) if name == "open" else _first(work)
        parts.append((0.5, portraits.photographed(*portraits.boxed_by(helper, others))))
    if name == "open":
        parts.append((0.2, portraits.drawn(shards, 70)))
    return portraits.mixed(*parts, (0.05, portraits.pointing()))


def _open_sources(work: Path) -> set[str]:
    sources = Shards(work / "shards").sources | {"Pointing'04"}
    assert all(SOURCES[name].commercial for name in sources), sources
    return sources


def _write(file: Path, detector: WindowDetector, names: set[str]) -> None:
    write_parts(file, {"detector": detector, "about": described(names)})
