"""What a format cannot hold of a data set."""

from dataclasses import replace

from lineament.core.layouts import Layout
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.output import Writer, few, is_text
from lineament.datasets.recognition import is_numbered, recognise_layout


def within_format(data: Dataset, writer: Writer, title: str) -> tuple[Dataset, list[str]]:
    """The data without the labels and boxes that the writer cannot hold, and a sentence for each loss."""
    lost_labels: dict[str, None] = {}
    flat = data.layout.dimensions == 3 and "z" not in writer.keeps
    data = data.flattened() if flat else data

    def trimmed(annotation: Annotation) -> Annotation:
        labels = {str(key): str(value) for key, value in annotation.labels.items()}
        kept = {k: v for k, v in labels.items() if is_text(k + v) and writer.keeps_label(k, v)}
        lost_labels.update(dict.fromkeys(key for key in labels if key not in kept))
        return annotation if kept == annotation.labels else replace(annotation, labels=kept)

    result = replace(
        data,
        annotations=tuple(map(trimmed, data.annotations)),
        ignored=tuple(map(trimmed, data.ignored)) if "ignored" in writer.keeps else (),
    )
    layout, objects = data.layout, data.annotations
    names = layout.names if "names" in writer.keeps else Layout.numbered(len(layout)).names
    again = recognise_layout(names, data.points, layout.mirror if "mirror" in writer.keeps else None)
    present = {
        "names": (again.names != layout.names and not is_numbered(layout.names), "the point names"),
        "mirror": (layout.mirror and again.mirror != layout.mirror, "the mirror pairs"),
        "groups": (layout.groups and again.groups != layout.groups, "the groups of points"),
        "boxes": (any(a.box is not None for a in objects), "the boxes"),
        "hidden": (
            any(a.hidden is not None and a.hidden.any() for a in objects),
            "the marks of hidden points",
        ),
        "z": (flat, "the points' z"),
        "backgrounds": (data.backgrounds, f"the images without an object ({few(data.backgrounds)})"),
        "curves": (any(a.curves for a in objects), "the curves"),
        "ignored": (data.ignored, "the boxes marked to be ignored"),
        "labels": (lost_labels, f"the labels {', '.join(map(repr, list(lost_labels)[:20]))}"),
    }
    lost = [what for feature, (there, what) in present.items() if there and feature not in writer.keeps]
    return result, [f"Dropped {what}, which {title} cannot hold." for what in lost]
