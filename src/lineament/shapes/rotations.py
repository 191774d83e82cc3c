"""Rotations in space: fitting one to points, and its angles. Kernels, since a tracker asks for each face."""

import numpy as np

from lineament.compute.kernels import inner, kernel
from lineament.core.types import Array

_LOCK = 0.3  # below this cosine of the yaw, a nod can hardly be told from a roll


def fit_rotation(shape: Array, points: Array, weights: Array | None = None, least: int = 3) -> Array:
    """(N, 3, 3) least-squares rotations of a (n, 3) shape onto the known ones of (N, n, 3) points.

    They are NaN where fewer than `least` points are known, or those lie on a line.
    """
    weights = np.ones(len(shape)) if weights is None else weights
    shape, weights = (np.array(own, float, order="C") for own in (shape, weights))
    return fit_chosen(shape, np.array(points, float, order="C"), np.arange(len(shape)), weights, least)


@kernel
def fit_chosen(shape: Array, points: Array, chosen: Array, weights: Array, least: int) -> Array:
    """fit_rotation for the points at the positions `chosen`, with nothing checked or converted."""
    out, sums, spare = np.zeros((len(points), 3, 3)), np.empty((2, 3)), np.empty((3, 3))
    for i in range(len(points)):
        known, total, cross = 0, 1e-300, out[i]
        sums[:] = 0
        for p in range(len(shape)):
            own = chosen[p]
            if np.isfinite(points[i, own, 0] + points[i, own, 1] + points[i, own, 2]):
                known, total = known + 1, total + weights[p]
                for a in range(3):
                    sums[0, a] += weights[p] * points[i, own, a]
                    sums[1, a] += weights[p] * shape[p, a]
                    for b in range(3):
                        cross[a, b] += weights[p] * points[i, own, a] * shape[p, b]
        for a in range(3):
            for b in range(3):
                cross[a, b] -= sums[0, a] * sums[1, b] / total
        if known < least or not _nearest_rotation(cross, spare):
            cross[:] = np.nan
    return out


@inner
def _nearest_rotation(m: Array, cofactors: Array) -> bool:
    """In place, by Newton's iteration for the polar factor; False if there is none.

    Cofactors stand in for the inverse, so that it also holds for flat shapes and never gives a mirror image.
    """
    for _ in range(12):
        own = other = 0.0
        for a in range(3):
            for b in range(3):
                c, d, e, f = (a + 1) % 3, (a + 2) % 3, (b + 1) % 3, (b + 2) % 3
                cofactors[a, b] = m[c, e] * m[d, f] - m[c, f] * m[d, e]
                own, other = own + m[a, b] ** 2, other + cofactors[a, b] ** 2
        if not other > 1e-12 * own**2 + 1e-30:
            return False
        for a in range(3):
            for b in range(3):
                m[a, b] = m[a, b] * np.sqrt(0.75 / own) + cofactors[a, b] * np.sqrt(0.75 / other)
    return True


@kernel
def rotation_angles(rotations: Array) -> Array:
    """(N, 3) radians: the yaw all the way round, the pitch within a quarter turn, and the roll.

    In full profile a nod and a roll are one motion, and the exact angles swing wildly against each other. So
    towards it the pitch fades to 0, and the roll takes its part.
    """
    angles = np.empty((len(rotations), 3))
    for i in range(len(rotations)):
        m = rotations[i]
        x, y, z = m[2, 0], m[2, 1], m[2, 2]  # the view along the head's axes, which no roll changes
        trust = min(abs(z) / (_LOCK * abs(x) + 1e-12), 1.0)
        pitch = np.arctan2(-y * np.sign(z), abs(z)) * trust**2 * (3 - 2 * trust)
        sine, cosine = np.sin(pitch), np.cos(pitch)
        angles[i, 0], angles[i, 1] = np.arctan2(x, z * cosine - y * sine), pitch
        angles[i, 2] = np.arctan2(-m[0, 1] * cosine - m[0, 2] * sine, m[1, 1] * cosine + m[1, 2] * sine)
    return angles
