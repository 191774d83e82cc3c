"""Telling whether a fit still shows the object that a track began on, as it may not after a scene cut."""

import numpy as np

from lineament.channels.resampling import crop_image
from lineament.compute.kernels import kernel
from lineament.core.types import Array, Floats, Pixels

_SIDE = 32
_FROM_PATCH = np.array([[1, 0, (1 - _SIDE) / 2], [0, 1, (1 - _SIDE) / 2], [0, 0, _SIDE / 0.9]]) * 0.9 / _SIDE


def appearance(pixels: Pixels, frame: Array) -> Floats:
    """The edges of the object in `frame`, strong and weak ones made alike so that light matters little."""
    return _edges(crop_image(pixels, frame @ _FROM_PATCH, _SIDE, _SIDE))


def is_blank(edges: Floats) -> bool:
    """Whether there are no edges beyond a fraction of a grey level."""
    return bool(np.vdot(edges, edges) < 0.001 * edges.size)


@kernel
def _edges(patch: Floats) -> Floats:
    edges = np.empty((_SIDE - 2, _SIDE - 2, 2), np.float32)
    for y in range(_SIDE - 2):
        for x in range(_SIDE - 2):
            dx, dy = patch[0, y + 1, x + 2] - patch[0, y + 1, x], patch[0, y + 2, x + 1] - patch[0, y, x + 1]
            length = np.sqrt(dx * dx + dy * dy + np.float32(64))
            edges[y, x, 0], edges[y, x, 1] = dx / length, dy / length
    return edges


@kernel
def likeness(first: Floats, second: Floats) -> float:
    """0..1: the correlation of two appearances in the half where it is best, since a hand may hide the rest.

    One face in successive frames gives about 0.95. Two people give about 0.3, and seldom over 0.65.
    """
    best, half = 0.0, len(first) // 2
    for top, left, rows, columns in ((0, 0, 1, 2), (half, 0, 1, 2), (0, 0, 2, 1), (0, half, 2, 1)):
        both = one = other = 1e-9
        for y in range(top, top + rows * half):
            for x in range(left, left + columns * half):
                a, b, c, d = first[y, x, 0], first[y, x, 1], second[y, x, 0], second[y, x, 1]
                both, one, other = both + (a * c + b * d), one + (a * a + b * b), other + (c * c + d * d)
        best = max(best, both / np.sqrt((one + 1) * (other + 1)))
    return best
