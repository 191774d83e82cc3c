"""Head pose: the rotation under which a head at rest best covers the points, in space or seen from afar.

The face's axes are the picture's: x to the right, y down and z away from the camera. The head nods (pitch),
then turns (yaw), then the picture turns (roll), so turning a photograph changes the roll and nothing else.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import allocating, clamp, inner, kernel
from lineament.core.errors import LineamentError
from lineament.core.face_names import MIN_POSE_POINTS
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.shapes.rotations import fit_chosen, rotation_angles

_STEPS = 8
_MAX_STEP = 0.4  # radians; a longer step can overshoot into the view from behind
Triple = tuple[complex, complex, complex]


class Pose(NamedTuple):
    """Degrees; all are near 0 for a face that looks at the camera."""

    yaw: float  # positive when the face turns towards the picture's right, which is the subject's left
    pitch: float  # positive when it looks up
    roll: float  # positive when it leans clockwise in the picture


def view(yaw: Array, pitch: Array) -> Array:
    """(..., 3) complex numbers whose product with a 3-D point is its picture, x + iy. Angles are radians."""
    return np.stack(_view.py_func(yaw, pitch), -1)


def head_poses(points: Array, layout: Layout) -> Array:
    """(N, 3) yaw, pitch and roll in degrees from (N, n, 2 or 3) points; NaN where too many are missing."""
    indices, shape, weights, level = _anchors(layout)
    if points.shape[1:] not in ((count := len(layout), 2), (count, 3)):
        raise LineamentError(f"Give points of shape (N, {count}, 2 or 3), not {points.shape}.")
    if points.shape[2] == 3:
        return np.degrees(rotation_angles(head_rotations(points, layout))) - level
    own = np.ascontiguousarray(points[:, indices], float)
    return np.degrees(_fit_views(own.view(complex)[..., 0], shape, weights)) - level


def head_rotations(points: Array, layout: Layout) -> Array:
    """(N, 3, 3) matrices that turn a head that faces the camera into each of (N, n, 3) shapes."""
    indices, shape, weights, _ = _anchors(layout)
    if points.shape[1:] != (len(layout), 3):
        raise LineamentError(f"Give 3-D points, as the mesh model has, not {points.shape}.")
    return fit_chosen(shape, points.astype(float, "C"), indices, weights, min(MIN_POSE_POINTS, len(shape)))


def has_pose(layout: Layout) -> bool:
    return layout.pose is not None


@lru_cache
def _anchors(layout: Layout) -> tuple[Array, Array, Array, Array]:
    if layout.pose is None:
        raise LineamentError(
            f"The {layout.name} layout gives no head pose. That needs {MIN_POSE_POINTS} points among the eye "
            "corners, nose and mouth corners, named as in the 68-point layout (right_eye_outer, nose_tip...)."
            " The accurate and mesh models have them."
        )
    points, rest, weights, level = layout.pose
    return np.array(points), np.array(rest), np.array(weights), np.array([0, level, 0], float)


@inner
def _view(yaw: float, pitch: float) -> Triple:
    sine, cosine = np.sin(pitch), np.cos(pitch)
    return np.cos(yaw) + 0j, np.sin(yaw) * sine + 1j * cosine, 1j * sine - np.sin(yaw) * cosine


@inner
def _dot(a: Triple, b: Triple) -> complex:
    return a[0].conjugate() * b[0] + a[1].conjugate() * b[1] + a[2].conjugate() * b[2]


@inner
def _times(m: Array, v: Triple) -> Triple:
    return (
        m[0, 0] * v[0] + m[0, 1] * v[1] + m[0, 2] * v[2],
        m[1, 0] * v[0] + m[1, 1] * v[1] + m[1, 2] * v[2],
        m[2, 0] * v[0] + m[2, 1] * v[1] + m[2, 2] * v[2],
    )


@allocating
def _moments(z: Array, shape: Array, weights: Array, spread: Array) -> tuple[int, Triple]:
    """Over the known points: their number and their covariance with the shape. The shape's fills `spread`."""
    known, total, mean, cross, centre = 0, 0.0, 0j, np.zeros(3, np.complex128), np.zeros(3)
    spread[:] = 0
    for p in range(len(z)):
        if np.isfinite(z[p].real + z[p].imag):
            known, total, mean = known + 1, total + weights[p], mean + weights[p] * z[p]
            for a in range(3):
                centre[a] += weights[p] * shape[p, a]
                cross[a] += weights[p] * shape[p, a] * z[p]
                for b in range(3):
                    spread[a, b] += weights[p] * shape[p, a] * shape[p, b]
    for a in range(3 if known else 0):
        cross[a] -= centre[a] / total * mean
        for b in range(3):
            spread[a, b] -= centre[a] * centre[b] / total
    return known, (cross[0], cross[1], cross[2])


@kernel
def _fit_views(z: Array, shape: Array, weights: Array) -> Array:
    """(N, 3) angles that best map a (n, 3) shape to (N, n) complex points.

    The model is z = factor * (view(yaw, pitch) . X) + shift, where the complex factor holds scale and roll.
    It is solved by Gauss-Newton from the frontal view, on weighted moments, with the factor eliminated.
    """
    angles, spread = np.empty((len(z), 3)), np.empty((3, 3))
    for i in range(len(z)):
        known, cross = _moments(z[i], shape, weights, spread)
        yaw, pitch, factor = 0.0, 0.0, 0j
        for _ in range(_STEPS if known >= MIN_POSE_POINTS else 0):
            seen = _view(yaw, pitch)
            spread_seen = _times(spread, seen)
            inverse = 1 / _dot(seen, spread_seen).real
            factor = _dot(seen, cross) * inverse
            if not abs(factor) > 1e-6:
                break
            # Sines and cosines differentiate by a quarter turn.
            turned, nodded = _view(yaw + np.pi / 2, pitch), _view(yaw, pitch + np.pi / 2)
            a, b = (turned[0], turned[1].real + 0j, turned[2].real + 0j), (0j, nodded[1], nodded[2])
            a_seen, b_seen = _dot(a, spread_seen), _dot(b, spread_seen)
            aa = _dot(a, _times(spread, a)).real - abs(a_seen) ** 2 * inverse + 1e-7
            bb = _dot(b, _times(spread, b)).real - abs(b_seen) ** 2 * inverse + 1e-7
            ab = (_dot(a, _times(spread, b)) - a_seen * b_seen.conjugate() * inverse).real
            u, v = (_dot(a, cross) / factor - a_seen).real, (_dot(b, cross) / factor - b_seen).real
            yaw += clamp((bb * u - ab * v) / (aa * bb - ab * ab), -_MAX_STEP, _MAX_STEP)
            pitch += clamp((aa * v - ab * u) / (aa * bb - ab * ab), -_MAX_STEP, _MAX_STEP)
            yaw, pitch = clamp(yaw, -np.pi / 2, np.pi / 2), clamp(pitch, -np.pi / 2, np.pi / 2)
        for k, angle in enumerate((yaw, pitch, np.arctan2(factor.imag, factor.real))):
            angles[i, k] = angle if abs(factor) > 1e-6 else np.nan
    return angles
