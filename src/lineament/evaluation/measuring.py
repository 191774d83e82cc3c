"""Measuring a model, or a recipe, against labelled data."""

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from lineament.compute.threads import ordered_map
from lineament.core.errors import require
from lineament.core.files import PathLike
from lineament.core.images import read_image
from lineament.core.layouts import Layout
from lineament.core.progress import Progress
from lineament.core.types import Array
from lineament.datasets.check import check_dataset
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.io import read_dataset
from lineament.evaluation.matching import match_objects, match_points
from lineament.evaluation.report import Report
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.shapes import metrics
lazy from lineament.training.train import train


def evaluate(
    model: Model | PathLike,
    data: Dataset | PathLike,
    *,
    normaliser: str | None = None,
    threshold: float | None = None,
    detect: bool = False,
    skip_absent: bool = False,
    progress: bool = False,
) -> Report:
    """Compare the points of a model, or of whatever `load` opens, with the data's.

    An object that has a box is fitted from it, unless `detect` is set. The others are looked for with
    `model.detect`, and one that is not found is a failure. `threshold` is a fraction of the `normaliser`.
    """
    model = load(model) if isinstance(model, str | os.PathLike) else model
    require(hasattr(model, "detect"), f"Give a model first and then the data, not a {type(model).__name__}.")
    data = _checked(data, skip_absent)
    report = _blank_report(data, match_points(model.layout, data)[1], normaliser, threshold)
    predicted, unlabelled = _predict(model, data, detect, progress)
    return replace(report, predicted=predicted, detected=_detected(data, detect), unlabelled=unlabelled)


def cross_validate(
    data: Dataset | PathLike,
    folds: int = 5,
    *,
    recipe: Any = "accurate",
    seed: int = 0,
    normaliser: str | None = None,
    threshold: float | None = None,
    detect: bool = False,
    skip_absent: bool = False,
    progress: bool = False,
) -> Report:
    """Train `folds` models, and score each object with the one that did not see its image."""
    data = _checked(data, skip_absent)
    images = len(data.by_image())
    require(
        isinstance(folds, Integral) and 2 <= folds <= images,
        f"Cannot make {folds!r} folds of {images} images. Use at least 2, and at most one for each image.",
    )
    # What can be refused is refused before the first model is trained.
    report = _blank_report(data, data.layout, normaliser, threshold)
    position = {annotation: i for i, annotation in enumerate(data.annotations)}
    fold_of, unlabelled = np.empty(len(data), int), 0
    for fold, (training, held_out) in enumerate(data.folds(folds, seed)):
        Progress(progress, bar=False).say(f"Fold {fold + 1} of {folds}")
        model = train(training, recipe=recipe, seed=seed, progress=progress)
        rows = [position[annotation] for annotation in held_out.annotations]
        report.predicted[rows], extra = _predict(model, held_out, detect, progress)
        fold_of[rows] = fold
        unlabelled += extra
    return replace(report, detected=_detected(data, detect), unlabelled=unlabelled, folds=fold_of)


def _checked(data: Dataset | PathLike, skip_absent: bool) -> Dataset:
    data = data if isinstance(data, Dataset) else read_dataset(data, skip_absent=skip_absent)
    return check_dataset(data, skip_absent=skip_absent)


def _blank_report(data: Dataset, layout: Layout, normaliser: str | None, threshold: float | None) -> Report:
    """A report whose settings are checked, and in which nothing has been predicted yet."""
    normaliser = normaliser or layout.normaliser
    sizes = metrics.object_sizes(data.points, layout, normaliser, _extents(data))
    rule = metrics.NORMALISERS[normaliser]
    threshold = rule.threshold if threshold is None else threshold
    require(
        isinstance(threshold, Real) and 0 < threshold < 1,
        f"The threshold is {threshold!r}; give a fraction between 0 and 1, such as 0.08 for 8%.",
    )
    require(
        np.isfinite(sizes).any(),
        f"No object in {data.source or 'the data'} has the labels that give {rule.description}. "
        f"Choose another normaliser among {', '.join(metrics.NORMALISERS)}.",
    )
    return Report(data, np.full_like(data.points[..., :2], np.nan), sizes, normaliser, float(threshold))


def _boxes(objects: Sequence[Annotation]) -> Array:
    return np.array([(np.nan,) * 4 if a.box is None else a.box for a in objects], float)


def _extents(data: Dataset) -> Array:
    """The boxes. A single point has no size of its own, so without a box it takes its image's."""
    boxes = _boxes(data.annotations)
    if len(data.layout) > 1:
        return boxes
    return np.where(np.isnan(boxes), [(0, 0, *data.sizes[a.image]) for a in data.annotations], boxes)


def _detected(data: Dataset, detect: bool) -> int:
    return sum(detect or a.box is None for a in data.annotations)


def _predict(model: Model, data: Dataset, detect: bool, progress: bool) -> tuple[Array, int]:
    """The model's points for each object, and how many of its detections matched no object."""
    pick = match_points(model.layout, data)[0]
    truth, boxes, extents = data.points[..., :2], _boxes(data.annotations), _extents(data)
    sizes = np.fmax(metrics.length(data.points), (extents[:, 2:] - extents[:, :2]).max(1))
    predicted = np.full_like(truth, np.nan)

    def fill(positions: list[int]) -> int:
        rows, unlabelled = np.array(positions), 0
        pixels = read_image(data.annotations[rows[0]].image)
        boxed = rows[:0] if detect else rows[np.isfinite(boxes[rows, 0])]
        if len(boxed) < len(rows):
            found = np.array([pick(face) for face in model.detect(pixels)]).reshape(-1, *truth.shape[1:])
            results, objects = match_objects(found, truth[rows], sizes[rows])
            predicted[rows[objects]] = found[results]
            unlabelled = len(found) - len(results)
        if len(boxed):
            predicted[boxed] = [pick(face) for face in model.predict(pixels, boxes[boxed])]
        return unlabelled

    images = data.by_image().values()
    counts = Progress(progress, len(images), label="Evaluating").over(ordered_map(fill, images))
    return predicted, sum(counts)
