"""Predictions as a label file, for people to correct in their own annotation tool."""

import json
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
from lineament.results.columns import check_scale

_DOUBTFUL = 0.5  # the score under which a fit is more likely wrong than right


@dataclass
class Specimens:
    """Which results a label file takes, and what it adds to their points: TPS's ID, SCALE and comments."""

    scale: float | None = None  # for images that have none of their own
    keep_doubtful: bool = False  # since the user has set a least score
    keys: dict[Path, list[dict[str, str]]] = field(default_factory=dict)  # of each of an image's records

    def take(self, inputs: Sequence[str], scale: float | None = None) -> list[str]:
        """The inputs, with each TPS file among them replaced by the images that it lists."""
        check_scale(scale)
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

    def labels(self, image: Path, objects: int) -> tuple[dict[str, str], bool]:
        """The keys for each object in the image, and whether its ID had to be left out."""
        first, *others = self.keys.get(image.resolve(), [{}]) if self.keys else [{}]
        # Nothing ties an ID to one of several objects, but they share the image's scale.
        own = {key: value for key, value in first.items() if key == "scale" or not (objects > 1 or others)}
        scale = {"scale": repr(float(self.scale))} if self.scale else {}
        return scale | own, objects > 0 and "id" in first.keys() - own.keys()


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
    rows: Path, model: Model, out: Path, format: str, overwrite: bool, specimens: Specimens
) -> list[str]:
    """From results in JSON Lines. A failed image is left out; low scores are named, as the file has none."""
    whole = isinstance(model.detector, WholeImage)
    # Where no detector saw an object, only the score says that there is one.
    sift = whole and not specimens.keep_doubtful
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
                faces = [] if sift else faces
            labels, lost_id = specimens.labels(image, len(faces))
            renamed += [image] * lost_id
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
    low = f"the results with a score under {_DOUBTFUL}: {few(doubtful)}."
    notes = [f"Left out {low} --min-score 0 keeps them." if sift else f"Check {low}"] * bool(doubtful)
    notes += [f"Gave new IDs where an image has several objects or records: {few(renamed)}."] * bool(renamed)
    return notes + write_dataset(data, out, format, overwrite=overwrite)
