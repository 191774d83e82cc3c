"""Telling whether a fit still shows the object that a track began on, as it may not after a scene cut."""

import numpy as np

from lineament.channels.resampling import crop_image
from lineament.compute.kernels import kernel
from lineament.compute.vectors import full, load, store, total
from lineament.core.types import Floats, Pixels
from lineament.tracking.places import Place

_SIDE = 32
_PATCH = Place(0.9 / _SIDE, (1 + 1j) * 0.45 * (1 / _SIDE - 1))


def appearance(pixels: Pixels, place: Place) -> Floats:
    """The edges of the object there, strong and weak ones made alike so that light matters little."""
    return _edges(crop_image(pixels, place.holding(_PATCH).frame, _SIDE, _SIDE))


@kernel
def is_blank(edges: Floats) -> bool:
    """Whether there are no edges beyond a fraction of a grey level."""
    squares = full(np.float32(0), 8)
    for at in range(0, edges.size, 8):
        squares = squares + load(edges, at, 8) * load(edges, at, 8)
    return total(squares) < 0.001 * edges.size


@kernel
def blend(average: Floats, edges: Floats, share: float) -> None:
    for at in range(0, edges.size, 8):
        store(average, at, load(average, at, 8) * (1 - share) + load(edges, at, 8) * share)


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
    # For each quarter: the sums of the products of the two, of the first with itself, and of the second.
    sums, half = np.empty((3, 4)), len(first) // 2
    for quarter in range(4):
        both = one = other = full(np.float32(0), 2)
        for y in range(quarter // 2 * half, (quarter // 2 + 1) * half):
            for x in range(quarter % 2 * half, (quarter % 2 + 1) * half):
                a, b = load(first, 4 * half * y + 2 * x, 2), load(second, 4 * half * y + 2 * x, 2)
                both, one, other = both + a * b, one + a * a, other + b * b
        sums[0, quarter], sums[1, quarter], sums[2, quarter] = total(both), total(one), total(other)
    best = 0.0
    for i, j in ((0, 1), (2, 3), (0, 2), (1, 3)):
        spread = (sums[1, i] + sums[1, j] + 1) * (sums[2, i] + sums[2, j] + 1)
        best = max(best, (sums[0, i] + sums[0, j]) / np.sqrt(spread))
    return best
