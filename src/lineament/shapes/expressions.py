"""Expressions and gaze: linear measures of the 3-D shape, once its pose and size are taken away."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineament.core.errors import LineamentError
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.shapes.pose import head_rotations

EYES = ("eyes_yaw", "eyes_pitch")  # the measures that say where the eyes point within the head, in degrees


class Gaze(NamedTuple):
    """Degrees from the camera's axis, with the signs of Pose."""

    yaw: float
    pitch: float


def facing_forward(points: Array, layout: Layout, rotations: Array) -> Array:
    """(N, n, 3) shapes, turned back by their rotations, with the pose's anchors centred and of unit size."""
    assert layout.pose is not None
    anchors = points[:, layout.pose.points]
    centres = anchors.mean(1, keepdims=True)
    sizes = np.sqrt(((anchors - centres) ** 2).sum(2, keepdims=True).mean(1, keepdims=True))
    return (points - centres) @ rotations / sizes


def expressions(points: Array, layout: Layout) -> dict[str, float]:
    """0 to 1 for each movement that the layout measures, from one (n, 3) shape."""
    values, _ = _measure(points, layout)
    return {name: min(max(value, 0.0), 1.0) for name, value in values.items() if name not in EYES}


def gaze(points: Array, layout: Layout) -> Gaze:
    values, rotation = _measure(points, layout)
    yaw, pitch = np.radians([values.get(name, np.nan) for name in EYES])
    x, y, z = rotation @ [np.sin(yaw) * np.cos(pitch), -np.sin(pitch), -np.cos(yaw) * np.cos(pitch)]
    return Gaze(*np.degrees([np.arctan2(x, -z), np.arctan2(-y, np.hypot(x, z))]).tolist())


def _measure(points: Array, layout: Layout) -> tuple[dict[str, float], Array]:
    weights, offsets = _weights(layout)
    rotations = head_rotations(points[None], layout)
    values = weights @ facing_forward(points[None], layout, rotations).ravel() + offsets
    return dict(zip(layout.measures, values.tolist(), strict=True)), rotations[0]


@lru_cache
def _weights(layout: Layout) -> tuple[Array, Array]:
    if not layout.measures:
        raise LineamentError(f'The {layout.name} points give no expressions or gaze. Use the "mesh" model.')
    weights = np.zeros((len(layout.measures), len(layout), 3))
    for own, measure in zip(weights, layout.measures.values(), strict=True):
        own[list(measure.points)] = measure.weights
    return weights.reshape(len(weights), -1), np.array(
        [measure.offset for measure in layout.measures.values()]
    )
