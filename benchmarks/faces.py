"""The 300-W test sets in memory, and each library's landmarks on them."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import lineament
from benchmarks.common import DATA, dlib_models, dlib_points
from lineament.core.images import read_rgb
from lineament.core.layouts import FACE_68
from lineament.shapes import geometry, metrics

MODELS = ("accurate", "fast")
FAILURE = 8
Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from an image and a box to points


class Faces(NamedTuple):
    images: list[np.ndarray]
    boxes: np.ndarray
    points: np.ndarray

    def fitted(self, predictor: Predictor) -> np.ndarray:
        return np.array([predictor(image, box) for image, box in zip(self.images, self.boxes, strict=True)])

    def errors(self, found: np.ndarray) -> np.ndarray:
        """Each face's mean error, in percent of the distance between the outer eye corners."""
        return 100 * metrics.object_errors(metrics.point_errors(found, self.points, FACE_68, "outer_eyes"))


@cache
def faces(name: str, step: int = 1) -> Faces:
    data = lineament.read_dataset(DATA / "300w" / name)
    chosen = data.annotations[::step]
    images = [np.array(read_rgb(annotation.image)) for annotation in chosen]
    return Faces(images, np.array([annotation.box for annotation in chosen]), data.points[::step])


def both_sets() -> Faces:
    common, indoor = faces("common"), faces("indoor")
    return Faces(
        common.images + indoor.images, *map(np.concatenate, zip(common[1:], indoor[1:], strict=True))
    )


def ours(model: lineament.Model | str) -> Predictor:
    model = lineament.load(model) if isinstance(model, str) else model
    return lambda image, box: model.predict(image, [box])[0].points


def rectangle(box: np.ndarray):
    import dlib

    return dlib.rectangle(*(round(side) for side in box))


def dlib_boxes(image: np.ndarray, upsample: int = 0) -> np.ndarray:
    found = dlib_models()[0](image, upsample)
    return np.array([(r.left(), r.top(), r.right(), r.bottom()) for r in found], float).reshape(-1, 4)


def dlib_own_box(image: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    found = dlib_boxes(image)
    hits = found[geometry.box_hits(found, box[None])[:, 0]]
    return hits[0] if len(hits) else None


@cache
def _to_dlib_box() -> np.ndarray:
    """The zoom and downward shift of the data's boxes that suit dlib best, on training faces."""
    train = faces("train", 10)
    choices = [
        geometry.similarity(zoom, 1j * down) for zoom in (0.9, 0.95, 1, 1.05) for down in (0, 0.03, 0.06)
    ]
    return min(choices, key=lambda move: train.errors(train.fitted(partial(dlib_from_box, move=move))).mean())


def as_dlib_box(box: np.ndarray, move: np.ndarray | None = None) -> np.ndarray:
    frames = geometry.compose(geometry.box_frames(box), _to_dlib_box() if move is None else move)
    return geometry.frame_boxes(frames, 1)[0]


def dlib_from_box(image: np.ndarray, box: np.ndarray, move: np.ndarray | None = None) -> np.ndarray:
    """The released model, from the box mapped to dlib's kind."""
    return dlib_points(dlib_models()[1](image, rectangle(as_dlib_box(box, move))))


def dlib_at_its_best(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The released model, from its own detector's box where that finds the face."""
    own = dlib_own_box(image, box)
    return dlib_from_box(image, box) if own is None else dlib_points(dlib_models()[1](image, rectangle(own)))
