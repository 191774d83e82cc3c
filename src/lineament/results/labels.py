"""Predictions as a label file, for people to correct in their own annotation tool."""

import json
import os
from pathlib import Path

import numpy as np

from lineament.core.errors import require
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.io import WRITABLE_FORMATS, check_target, format_for, write_dataset
from lineament.datasets.output import is_text
from lineament.detection.detector import WholeImage
from lineament.model.model import Model
from lineament.results import FORMATS


def label_format(out: Path, to: str | None, overwrite: bool) -> str:
    require(
        to or format_for(out),
        f"Cannot tell a format from the name {out}. End it in .{', .'.join(FORMATS)}, "
        f"or choose a label format with --to: {', '.join(WRITABLE_FORMATS)}.",
    )
    return check_target(out, to, overwrite=overwrite)


def name_fault(source: str) -> str | None:
    """Known at the start, so that one name cannot stop the file from being written at the end."""
    return None if is_text(source) else f"A label file cannot name the image {source!r}. Rename it."


def write_labels(rows: Path, model: Model, out: Path, format: str, overwrite: bool) -> list[str]:
    """From results in JSON Lines. An image without an object is listed as such; a failed one is left out."""
    boxed = not isinstance(model.detector, WholeImage)
    annotations, backgrounds = [], []
    with rows.open("rb") as file:
        for row in map(json.loads, file):
            # An image may have been removed since an earlier part of the run saw it.
            if row["error"] or not os.path.isfile(image := Path(row["source"])):  # noqa: PTH113
                continue
            backgrounds += [] if row["faces"] else [image]
            annotations += [
                Annotation(image, np.array(face["points"], np.float32), tuple(face["box"]) if boxed else None)
                for face in row["faces"]
            ]
    if not (annotations or backgrounds):
        return [f"Did not write {out}, since no image could be read."]
    data = Dataset(tuple(annotations), model.layout, backgrounds=tuple(backgrounds))
    return write_dataset(data, out, format, overwrite=overwrite)
