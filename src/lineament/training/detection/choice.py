"""Which detector a new model gets, and the boxes that its cascade trains from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lineament.compute.threads import ordered_map
from lineament.core.errors import require
from lineament.core.images import image_size, read_image
from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.detection.detector import Detector
from lineament.detection.search import search
from lineament.shapes import geometry
from lineament.shapes.metrics import length
from lineament.training.data.mean_shape import MeanShape
from lineament.training.detection.patches import Scene, usual_aspect

_TRIAL = 100  # images on which the face detector is tried
_ENOUGH = 0.7  # of the objects in them


@dataclass(frozen=True, eq=False)
class Choice:
    kind: str  # "face", "whole" or "train"
    reason: str
    boxes: Array  # (objects, kinds of box, 4)
    from_detector: Array  # see Cascade


def choose(data: Dataset, kind: str, faces: Detector, turning: bool = False) -> Choice:
    """`kind` "auto" takes the first that suits: the face detector, the whole image, a detector of its own."""
    data = data.flattened()
    given = np.array([annotation.box or (np.nan,) * 4 for annotation in data.annotations], float)
    has_boxes, same = np.isfinite(given).any(), np.eye(2, 3)
    images = list(data.by_image())
    if kind in ("auto", "face"):
        trial = images[:: max(len(images) // _TRIAL, 1)]
        found, share = _find_faces(data, trial, faces)
        require(kind == "auto" or share > 0, f"The face detector finds none of the objects in {data.source}.")
        if kind == "face" or share >= _ENOUGH:
            reason = f"the bundled face detector, which finds {share:.0%} of the labelled objects"
            if not has_boxes:
                return Choice(
                    "face", reason, _completed(data, _find_faces(data, images, faces)[0])[:, None], same
                )
            boxes = _completed(data, given)
            return Choice("face", reason, boxes[:, None], _relation(found, boxes))
    sizes = dict(
        zip(
            images, ordered_map(lambda image: data.sizes.get(image) or image_size(image), images), strict=True
        )
    )
    whole = np.array([(0, 0, *sizes[annotation.image]) for annotation in data.annotations]) - 0.5
    if kind == "whole" or (kind == "auto" and len(images) == len(data) and _one_specimen(data, whole)):
        reason = "the whole image, since each picture shows one specimen"
        if not has_boxes:
            return Choice("whole", reason, whole[:, None], same)
        boxes = _completed(data, given)
        relation = _relation(whole, boxes)
        adapted = geometry.frame_boxes(geometry.compose(geometry.box_frames(whole), relation), 1)
        return Choice("whole", reason, np.stack([boxes, adapted], axis=1), relation)
    boxes = _completed(data, given if has_boxes else _round_points(data, whole))
    kinds = [_completed(data, _round_any_angle(data)), boxes] if turning else [boxes]
    return Choice("train", "a detector trained for these objects", np.stack(kinds, axis=1), same)


def scenes_of(data: Dataset, boxes: Array) -> list[Scene]:
    listed: dict[Path, list[tuple[float, ...]]] = {image: [] for image in data.backgrounds}
    for annotation, box in zip(data.annotations, boxes, strict=True):
        listed.setdefault(annotation.image, []).append((*box, False))
    for annotation in data.ignored:
        if annotation.box and annotation.image in listed:
            listed[annotation.image].append((*annotation.box, True))
    tables = {image: np.array(rows, float).reshape(-1, 5) for image, rows in listed.items()}
    return [Scene(image, table[:, :4], table[:, 4] > 0) for image, table in tables.items()]


def _find_faces(data: Dataset, images: list[Path], faces: Detector) -> tuple[Array, float]:
    """The face box that holds each object's points, else NaN; and the share in `images` with a sure one.

    Any object that fills its picture may get a doubtful box.
    """
    members, points = data.by_image(), data.points
    found, certain = np.full((len(data), 4), np.nan), 0
    results = ordered_map(lambda image: search(faces, read_image(image), None, False)[0], images)
    for image, (boxes, _, sure) in zip(images, results, strict=True):
        centres, sizes = geometry.box_centre(boxes), geometry.box_size(boxes)
        for i in members[image]:
            known = points[i][np.isfinite(points[i, :, 0])]
            offsets = abs(known - centres[:, None]).max(-1) / sizes[:, None]
            fits = ((offsets < 0.65).mean(1) >= 0.7) & ((length(known) > 0.2 * sizes) | (len(known) < 4))
            if fits.any():
                found[i] = boxes[fits][np.argmin(sizes[fits])]
                certain += sure[fits].any()
    return found, certain / sum(len(members[image]) for image in images)


def _one_specimen(data: Dataset, whole: Array) -> bool:
    """Whether the objects are large in their pictures, and at much the same place and size."""
    shapes = geometry.apply(geometry.invert(geometry.box_frames(whole)), data.points)
    mean = MeanShape.of(shapes, None)
    frames = mean.frames(shapes, np.tile(np.eye(2, 3), (len(shapes), 1, 1)))
    centres = geometry.apply(frames, mean.points).mean(1)
    strays = np.linalg.norm(centres - np.median(centres, axis=0), axis=1) / mean.size
    zooms = abs(np.log(np.hypot(*frames[..., 0].T)))
    large = len(data.layout) < 3 or length(mean.points) > 0.25
    return bool(large and np.quantile(strays, 0.9) < 0.4 and np.quantile(zooms, 0.9) < 0.3)


def _round_points(data: Dataset, whole: Array) -> Array:
    """Padded boxes round the objects that have the most points; NaN for the others."""
    tight = geometry.bounding_box(data.points).astype(float)
    size = geometry.box_size(tight)
    pad = np.where(size > 0, 0.08 * size, 0.06 * geometry.box_size(whole))
    return _of_fullest(data, tight + pad[:, None] * [-1, -1, 1, 1])


def _round_any_angle(data: Dataset) -> Array:
    """Squares that hold the points however the object turns about their centre."""
    turns = np.exp(1j * np.linspace(0, np.pi / 2, 6, endpoint=False))
    turned = (geometry.bounding_box(geometry.apply(geometry.similarity(t), data.points)) for t in turns)
    centres = np.mean([geometry.as_complex(geometry.box_centre(b)) for b in turned] / turns[:, None], axis=0)
    reach = np.nanmax(abs(geometry.as_complex(data.points) - centres[:, None]), axis=1)
    return _of_fullest(
        data, geometry.frame_boxes(geometry.similarity(2.3 * np.maximum(reach, 1), centres), 1)
    )


def _of_fullest(data: Dataset, boxes: Array) -> Array:
    counts = np.isfinite(data.points[..., 0]).sum(1)
    return np.where((counts >= np.median(counts))[:, None], boxes, np.nan)


def _completed(data: Dataset, boxes: Array) -> Array:
    """The boxes, with each missing one put where the others lie round their points."""
    known, points = np.isfinite(boxes[:, 0]), data.points
    if known.all():
        return boxes
    frames = geometry.box_frames(boxes[known])
    mean = MeanShape.of(geometry.apply(geometry.invert(frames), points[known]), None)
    usual = np.tile(np.median(frames, axis=0), (len(boxes), 1, 1))
    derived = geometry.frame_boxes(mean.frames(points, usual), usual_aspect(boxes[known]))
    return np.where(known[:, None], boxes, derived)


def _relation(found: Array, boxes: Array) -> Array:
    known = np.isfinite(found[:, 0])
    relations = geometry.compose(
        geometry.invert(geometry.box_frames(found[known])), geometry.box_frames(boxes[known])
    )
    return np.median(relations, axis=0)
