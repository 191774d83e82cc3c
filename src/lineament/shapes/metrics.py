"""Landmark errors, as fractions of a named size of each object.

An error is NaN where there is no truth to compare with, and infinite where the truth has a point and the
prediction has none. Summaries leave out the first kind and count the second as a failure.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lineament.core.errors import require
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.shapes.anatomy import anchored, eye_centres
from lineament.shapes.geometry import bounding_box

_OUTER_EYES = ("right_eye_outer", "left_eye_outer")


class Normaliser(NamedTuple):
    description: str
    threshold: float  # the default error above which an object is a failure
    measure: Callable[[Array, Layout, Array | None], Array]


def length(points: Array) -> Array:
    """The longest distance between two of the (..., n, 2 or 3) points that are not missing."""
    # One point at a time, since all pairs at once would take gigabytes on a large set.
    longest = np.zeros(points.shape[:-2])
    for i in range(points.shape[-2] - 1):
        offsets = points[..., i + 1 :, :] - points[..., i, None, :]
        longest = np.fmax(longest, np.fmax.reduce(np.einsum("...k,...k", offsets, offsets), axis=-1))
    return np.sqrt(longest)


def _box_side(truth: Array, _: Layout, boxes: Array | None) -> Array:
    tight = bounding_box(truth[..., :2])
    boxes = tight if boxes is None else np.where(np.isnan(boxes), tight, boxes)
    return np.sqrt(abs(boxes[..., 2:] - boxes[..., :2]).prod(-1))


NORMALISERS = {
    "outer_eyes": Normaliser(
        "the distance between the outer eye corners",
        0.08,
        lambda truth, layout, _: length(anchored(truth, layout, *_OUTER_EYES)),
    ),
    "eye_centres": Normaliser(
        "the distance between the eye centres",
        0.10,
        lambda truth, layout, _: length(eye_centres(truth, layout)),
    ),
    "box": Normaliser("the square root of the box's area", 0.07, _box_side),
    "length": Normaliser("the object's length", 0.05, lambda truth, *_: length(truth)),
}


def object_sizes(truth: Array, layout: Layout, normaliser: str, boxes: Array | None = None) -> Array:
    """(objects,) sizes in pixels; NaN where the points that the normaliser needs are missing or coincide.

    Distances between (objects, n, 3) points are measured in space, so they hold in profile.
    An object without a box (`boxes` is None, or its row is NaN) gets the box round its true points.
    """
    require(
        normaliser in NORMALISERS, f"There is no normaliser {normaliser!r}. Use {', '.join(NORMALISERS)}."
    )
    sizes = NORMALISERS[normaliser].measure(truth, layout, None if boxes is None else np.asarray(boxes))
    return np.where(sizes > 0, sizes, np.nan)


def point_distances(predicted: Array, truth: Array) -> Array:
    """(objects, n) errors in pixels, between (objects, n, 2) points."""
    require(predicted.shape == truth.shape, f"Cannot compare points {predicted.shape} with {truth.shape}.")
    distances = np.linalg.norm(predicted - truth, axis=-1)
    return np.where(np.isnan(distances) & np.isfinite(truth).all(-1), np.inf, distances)


def point_errors(
    predicted: Array, truth: Array, layout: Layout, normaliser: str, boxes: Array | None = None
) -> Array:
    """(objects, n) errors as fractions of each object's size."""
    return point_distances(predicted, truth) / object_sizes(truth, layout, normaliser, boxes)[..., None]


def _mean(values: Array, counted: Array, axis: int | None = None) -> Array:
    """NaN, never zero, where nothing is counted."""
    with np.errstate(invalid="ignore"):
        return np.where(counted, values, 0).sum(axis, dtype=float) / counted.sum(axis)


def object_errors(errors: Array) -> Array:
    """(objects,) means of point errors; infinite for an object with a point that was not placed."""
    return _mean(errors, ~np.isnan(errors), -1)


def placed_mean(errors: Array, axis: int) -> Array:
    """The mean along `axis` of the errors of the points that were placed."""
    return _mean(errors, np.isfinite(errors), axis)


def mean_error(errors: Array) -> float:
    """The mean over objects of the mean error of their placed points. Read it beside the failure rate."""
    return float(placed_mean(placed_mean(errors, -1), 0))


def rate_within(errors: Array, threshold: float) -> float:
    """The share of errors, of points or of objects, that are at most `threshold`."""
    return float(_mean(errors <= threshold, ~np.isnan(errors)))


def failure_rate(errors: Array, threshold: float) -> float:
    """The share of objects whose mean error is above `threshold`, from (objects, n) point errors."""
    means = object_errors(errors)
    return float(_mean(means > threshold, ~np.isnan(means)))


def auc(errors: Array, threshold: float) -> float:
    """The exact area under the objects' cumulative error curve up to `threshold`, scaled to 0..1."""
    means = object_errors(errors)
    return float(_mean(np.maximum(1 - means / threshold, 0), ~np.isnan(means)))
