"""The data check that runs before training and evaluation."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.image_files import Header, origins, read_header, without_absent
from lineament.datasets.placeholders import note_on, placeholders
from lineament.datasets.plausibility import misreading
from lineament.datasets.recognition import could_be_mistyped
from lineament.shapes.geometry import bounding_box, box_centre

# Objects cut by the picture's edge have points outside it, but not by this share of its longer side.
_FAR = 0.5
_RARE = 0.05  # a point that so few objects have can hardly be learnt
_log = logging.getLogger(__name__)


def check_dataset(data: Dataset, *, skip_absent: bool = False) -> Dataset:
    """The usable part of the data, with `sizes` filled in from the images' headers.

    A fault that would spoil the result is an error that names file and line. What is only left out, such as
    a box without points, is logged as a warning, which shows on standard error unless logging is set up.
    """
    check_shapes(data)
    data = without_absent(data, skip=skip_absent)
    notes = list(data.notes)
    data = _without_placeholders(data, notes)
    known = np.isfinite(data.points.sum(2))
    source = data.source or "The data set"
    require(known.any(), f"{source} has no usable point. Label some, or check that the export includes them.")
    if empty := [data.annotations[i] for i in np.flatnonzero(~known.any(1))]:
        notes.append(f"{_where(empty[0])}: left out a box or object without points ({len(empty)} in all).")
        boxes = (a for a in empty if a.box is not None)
        data = replace(data.subset(np.flatnonzero(known.any(1))), ignored=(*data.ignored, *boxes))
    _check_spelling(data, known[known.any(1)])
    if rare := [data.layout.names[i] for i in np.flatnonzero(known.sum(0) < _RARE * len(data))]:
        names = ", ".join(map(repr, rare[:20]))
        notes.append(f"{source}: few or no objects have the points {names}. Check their spelling.")

    if waiting := [image for image in data.backgrounds if image in data.unconfirmed]:
        notes.append(
            f"{source}: {waiting[0].name} has no object, but may only be unlabelled, so it is not used as "
            f"background ({len(waiting)} in all). To use such images, mark them as background in a CSV file."
        )
        data = replace(data, backgrounds=tuple(i for i in data.backgrounds if i not in data.unconfirmed))

    headers = {}
    for image, origin in origins(data).items():
        size, orientation = headers[image] = read_header(image, origin)
        if (stated := data.sizes.get(image, size)) != size:
            turned = " EXIF turns it, which the labelling tool may have ignored." * (orientation > 4)
            raise LineamentError(
                f"{origin}: the labels are for an image of {stated[0]} x {stated[1]}, but {image} is "
                f"{size[0]} x {size[1]} when upright.{turned} "
                "Use the image that was labelled, or correct the size."
            )
    data = replace(data, sizes={image: header.size for image, header in headers.items()}, notes=())
    _check_places(data, headers)
    for note in notes:
        _log.warning(note)
    return data


def _without_placeholders(data: Dataset, notes: list[str]) -> Dataset:
    """Reading has done this in the file's own coordinates, but not for a set that was built or converted."""
    points = data.points
    if (unplaced := placeholders(points.round(3))).any():
        notes.append(note_on(points.round(3) + 0, unplaced, list(map(_where, data.annotations))))
    extent = bounding_box(points[..., :2])
    heaped = (extent[:, :2] == extent[:, 2:]).all(1) & (np.isfinite(points[..., 0]).sum(1) > 2)
    for i in np.flatnonzero(heaped)[:1]:
        notes.append(f"{_where(data.annotations[i])}: all points lie on one spot ({heaped.sum()} in all).")
    points[unplaced | heaped[:, None]] = np.nan
    changed = zip(data.annotations, points, unplaced.any(1) | heaped, strict=True)
    return replace(data, annotations=tuple(replace(a, points=p) if new else a for a, p, new in changed))


def _check_spelling(data: Dataset, known: Array) -> None:
    """Where labels are typed, a slip makes a point of its own, which stands in for the one that was meant."""
    names, counts = data.layout.names, known.sum(0)
    for rare in np.flatnonzero((counts > 0) & (4 * counts <= counts.max())):
        for usual in np.flatnonzero(~known[known[:, rare]].any(0) & (counts >= 4 * counts[rare])):
            if could_be_mistyped(names[rare], names[usual]):
                problem = f"the point {names[rare]!r} stands where other objects have {names[usual]!r}"
                _refuse(data.annotations, known[:, rare], problem, "Spell them alike, or clearly unlike")


def check_shapes(data: Dataset) -> None:
    """Every object has the layout's points, and none at infinity."""
    count, dimensions = len(data.layout), data.layout.dimensions
    for a in data.annotations:
        if np.shape(a.points) != (count, dimensions):
            raise LineamentError(
                f"{_where(a)}: the points have the shape {np.shape(a.points)}, but the set has {count} "
                f"points in {dimensions}-D. Give each object every point, with NaN for missing ones."
            )
    _refuse(
        data.annotations,
        np.isinf(data.points).sum((1, 2)) > 0,
        "a point is infinite",
        "Use NaN if it is missing",
    )


def _check_places(data: Dataset, headers: dict[Path, Header]) -> None:
    objects = data.annotations
    extent = bounding_box(data.points[..., :2])
    size = np.array([data.sizes[a.image] for a in objects])
    if abs(extent).max() <= 1.5 and size.min() > 16:
        problem = "all coordinates lie between 0 and 1"
        _refuse(objects, np.ones(len(objects), bool), problem, "Give pixels, not shares of the image")
    if wrong_reading := misreading(data, headers):
        raise LineamentError(f"{_where(objects[wrong_reading[0]])}: {wrong_reading[1]}")

    beyond = np.maximum(-extent[:, :2], extent[:, 2:] - size).max(1)
    astray = (abs(box_centre(extent) / size - 0.5) > 0.5).any(1)
    # The edge may cut off over half of an object now and then, but not often.
    far = (beyond > _FAR * size.max(1)) | (astray & (astray.sum() > max(2, len(objects) / 4)))
    for i in np.flatnonzero(far)[:1]:
        image = objects[i].image
        turned = ", turned by EXIF" * (headers[image].orientation > 1)
        problem = (
            f"a point lies {beyond[i]:.0f} px outside {image.name} ({size[i, 0]} x {size[i, 1]}{turned})"
        )
        _refuse(objects, far, problem, "Correct it, or use the image that was labelled")

    has_box = np.array([a.box is not None for a in objects])
    boxes = np.array([(0, 0, 0, 0) if a.box is None else a.box for a in objects], float)
    touches = (
        (boxes[:, :2] < boxes[:, 2:]) & (boxes[:, :2] <= extent[:, 2:]) & (extent[:, :2] <= boxes[:, 2:])
    )
    for i in np.flatnonzero(wrong := has_box & ~touches.all(1))[:1]:
        problem = f"the box {tuple(boxes[i].round(1).tolist())} is empty, reversed or away from its points"
        _refuse(objects, wrong, problem, "Give x1, y1, x2, y2 round the object")


def _refuse(objects: tuple[Annotation, ...], faulty: Array, problem: str, remedy: str) -> None:
    if faulty.any():
        first, *others = (_where(objects[i]) for i in np.flatnonzero(faulty))
        also = f"; {len(others)} more like it, next at {others[0]}" if others else ""
        raise LineamentError(f"{first}: {problem}{also}. {remedy}.")


def _where(annotation: Annotation) -> str:
    return annotation.origin or str(annotation.image)
