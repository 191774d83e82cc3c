"""Predictions as a label file, for people to correct in their own annotation tool."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lineament.core.errors import require
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.formats import tps
from lineament.datasets.image_files import find_images, usual_folders
from lineament.datasets.io import WRITABLE_FORMATS, check_target, format_for, write_dataset
from lineament.datasets.output import few, is_text
from lineament.detection.detector import WholeImage
from lineament.model.model import Model
from lineament.results import FORMATS

_DOUBTFUL = 0.5  # the score under which a fit is more likely wrong than right


@dataclass
class Specimens:
    """What a label file is to say of each image besides its points: TPS's ID, SCALE and comments."""

    scale: float | None = None  # for images that have none of their own
    keys: dict[Path, list[dict[str, str]]] = field(default_factory=dict)  # of each of an image's records

    def take(self, inputs: Sequence[str], scale: float | None = None) -> list[str]:
        """The inputs, with each TPS file among them replaced by the images that it lists."""
        valid = scale is None or 0 < scale < math.inf
        require(valid, f"The scale is {scale}; give the length of a pixel, such as 0.05.")
        self.scale = scale
        paths: list[str] = []
        for given in inputs:
            if not (given.lower().endswith(".tps") and os.path.isfile(given)):  # noqa: PTH113
                paths.append(given)
                continue
            records = list(tps.specimens(Path(given)))
            require(records, f"{given} lists no images. Each needs the lines LM=0 and IMAGE=.")
            files = find_images({record.image for record in records}, usual_folders(Path(given).parent))
            for record in records:
                require(record.image, f"{record.origin}: this record names no image. Add IMAGE=.")
                self.keys.setdefault(files[record.image].resolve(), []).append(dict(record.labels))
            paths += dict.fromkeys(str(files[record.image]) for record in records)
        return paths

    def labels(self, image: Path, objects: int) -> dict[str, str]:
        records = self.keys.get(image.resolve(), [{}])
        # Nothing ties an ID to one of several objects, but they share the image's scale.
        own = (
            records[0]
            if objects == len(records) == 1
            else {k: v for k, v in records[0].items() if k == "scale"}
        )
        return ({"scale": repr(float(self.scale))} if self.scale else {}) | own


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


def write_labels(
    rows: Path, model: Model, out: Path, format: str, overwrite: bool, specimens: Specimens | None = None
) -> list[str]:
    """From results in JSON Lines. A failed image is left out; low scores are named, as the file has none."""
    whole = isinstance(model.detector, WholeImage)
    annotations: list[Annotation] = []
    empty, doubtful, renamed = [], [], []
    with rows.open("rb") as file:
        for row in map(json.loads, file):
            # An image may have been removed since an earlier part of the run saw it.
            if row["error"] or not os.path.isfile(image := Path(row["source"])):  # noqa: PTH113
                continue
            faces = row["faces"]
            if any(face["score"] < _DOUBTFUL for face in faces):
                doubtful.append(image)
                faces = (
                    [] if whole else faces
                )  # where no detector saw it, only the score speaks for an object
            labels = specimens.labels(image, len(faces)) if specimens else {}
            if (
                faces
                and specimens
                and "id" not in labels
                and "id" in specimens.keys.get(image.resolve(), [{}])[0]
            ):
                renamed.append(image)
            empty += [] if faces else [image]
            for face in faces:
                points = np.array(face["points"], np.float32)
                if model.layout.dimensions == 3:
                    points = np.column_stack([points, np.array(face["z"], np.float32)])
                annotations.append(Annotation(image, points, None if whole else tuple(face["box"]), labels))
    if not (annotations or empty):
        return [f"Did not write {out}, since no image could be read."]
    # That a model found nothing does not make an image fit to train on as background.
    data = Dataset(tuple(annotations), model.layout, backgrounds=tuple(empty), unconfirmed=frozenset(empty))
    low = f"{'Left out' if whole else 'Check'} the results with a score under {_DOUBTFUL}: {few(doubtful)}."
    shared = f"Gave new IDs where an image has several objects or records: {few(renamed)}."
    return (
        [low] * bool(doubtful)
        + [shared] * bool(renamed)
        + write_dataset(data, out, format, overwrite=overwrite)
    )
