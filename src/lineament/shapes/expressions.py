"""Expressions and gaze: linear measures of the 3-D shape, once its pose and size are taken away."""

from functools import lru_cache
from math import atan2, cos, degrees, hypot, nan, radians, sin
from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import kernel
from lineament.compute.vectors import full, load, total
from lineament.core.errors import LineamentError
from lineament.core.layouts import Layout
from lineament.core.types import Array, Floats
from lineament.shapes.pose import head_rotations

EYES = ("eyes_yaw", "eyes_pitch")  # the measures that say where the eyes point within the head, in degrees


class Gaze(NamedTuple):
    """Degrees from the camera's axis, with the signs of Pose."""

    yaw: float
    pitch: float


@kernel
def facing_forward(points: Floats, anchors: Array, rotations: Array) -> Floats:
    """(N, n, 3) shapes, turned back by their rotations, with the `anchors` centred and of unit size."""
    out = np.empty_like(points)
    for i in range(len(points)):
        x = y = z = squares = 0.0
        for p in anchors:
            u, v, w = float(points[i, p, 0]), float(points[i, p, 1]), float(points[i, p, 2])
            x, y, z, squares = x + u, y + v, z + w, squares + u * u + v * v + w * w
        x, y, z, m = x / len(anchors), y / len(anchors), z / len(anchors), rotations[i]
        shrink = 1 / np.sqrt(squares / len(anchors) - x * x - y * y - z * z)
        for p in range(points.shape[1]):
            u, v, w = points[i, p, 0] - x, points[i, p, 1] - y, points[i, p, 2] - z
            for axis in range(3):
                out[i, p, axis] = (u * m[0, axis] + v * m[1, axis] + w * m[2, axis]) * shrink
    return out


def expressions(points: Array, layout: Layout) -> dict[str, float]:
    """0 to 1 for each movement that the layout measures, from one (n, 3) shape."""
    values, _ = _measure(points, layout)
    return {name: min(max(value, 0.0), 1.0) for name, value in values.items() if name not in EYES}


def gaze(points: Array, layout: Layout) -> Gaze:
    values, rotation = _measure(points, layout)
    yaw, pitch = radians(values.get(EYES[0], nan)), radians(values.get(EYES[1], nan))
    u, v, w = sin(yaw) * cos(pitch), -sin(pitch), -cos(yaw) * cos(pitch)
    x, y, z = (a * u + b * v + c * w for a, b, c in rotation)
    return Gaze(degrees(atan2(x, -z)), degrees(atan2(-y, hypot(x, z))))


def _measure(points: Array, layout: Layout) -> tuple[dict[str, float], list[list[float]]]:
    return _measured(points.astype(np.float32, copy=False).tobytes(), layout)


@lru_cache(1)
def _measured(shape: bytes, layout: Layout) -> tuple[dict[str, float], list[list[float]]]:
    """The values and the rotation. Whoever asks for the expressions mostly wants the gaze next."""
    used, anchors, weights, offsets = _weights(layout)
    points = np.frombuffer(shape, np.float32).reshape(1, len(layout), -1)
    rotations = head_rotations(points, layout)
    values = _weigh(weights, facing_forward(points.take(used, 1), anchors, rotations), offsets)
    return dict(zip(layout.measures, values.tolist(), strict=True)), rotations[0].tolist()


@kernel
def _weigh(weights: Floats, points: Floats, offsets: Array) -> Array:
    values = offsets.copy()
    for k in range(len(values)):
        sums = full(np.float32(0), 8)
        for at in range(0, points.size, 8):
            sums = sums + load(weights, k * points.size + at, 8) * load(points, at, 8)
        values[k] += total(sums)
    return values


@lru_cache
def _weights(layout: Layout) -> tuple[Array, Array, Floats, Array]:
    """The points that count, in whole eights; the pose's among them; their weights; and the offsets."""
    if not layout.measures or not layout.pose:
        raise LineamentError(f'The {layout.name} points give no expressions or gaze. Use the "mesh" model.')
    weights = np.zeros((len(layout.measures), len(layout), 3), np.float32)
    for own, measure in zip(weights, layout.measures.values(), strict=True):
        own[list(measure.points)] = measure.weights
    offsets = np.array([measure.offset for measure in layout.measures.values()])
    used = np.union1d(np.flatnonzero(weights.any((0, 2))), layout.pose.points)
    anchors, spare = np.searchsorted(used, layout.pose.points), (0, -len(used) % 8)
    return (
        np.pad(used, spare, "edge"),
        anchors,
        np.pad(weights.take(used, 1), [(0, 0), spare, (0, 0)]),
        offsets,
    )
