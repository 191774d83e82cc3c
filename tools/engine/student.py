"""Step 4: points for photographs that the teacher fails on, from a model that learned from turned heads."""

from pathlib import Path

import numpy as np

from lineament.core.images import read_image
from lineament.core.types import Array, Floats
from lineament.model.model import Model
from lineament.shapes import geometry
from tools.engine.labels import merged
from tools.engine.shards import face_boxes

# Starts round a box, of which every second is mirrored.
_VIEWS = (
    geometry.similarity(
        np.array([1, 1, 0.9, 1.1, 1.1, 0.9, 1, 1])
        * np.exp(0.25j * np.array([0, 0, 1, 1, -1, -1, 0.5, -0.5])),
        0.05 * np.exp(1j * np.arange(8) * 2.4),
    )
    * np.array([[1, 1, 1], [-1, 1, 1]] * 4)[:, None]
)


def student_points(model: Model, photo: Path, box: Array) -> tuple[Floats, float, float]:
    """The mean of the views that agree most, their spread in face heights, and their mean score."""
    pixels = read_image(photo)
    for _ in range(2):
        frames = geometry.compose(geometry.box_frames(box), _VIEWS)
        faces = model.fit_frames(pixels, frames, np.zeros((len(frames), 4)))
        views, scores = np.array([face.points_3d for face in faces]), np.array([face.score for face in faces])
        views[1::2] = views[1::2, model.layout.mirror]
        box = face_boxes(views[scores.argmax()])
    closest = np.argsort(abs(views - np.median(views, 0)).mean((1, 2)))[:-2]
    (points,), (spread,) = merged(views[None, closest])
    return points, float(spread), float(scores[closest].mean())
