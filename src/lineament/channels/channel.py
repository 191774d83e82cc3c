"""What a channel is: maps that are made once for each crop, and descriptors that are read from them."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.types import Array, Floats


@kernel
def standardise(crops: Floats) -> Floats:
    """Crops with zero mean and unit variance, so that no threshold depends on the exposure."""
    count, height, width = crops.shape
    out, sums = np.empty_like(crops), np.empty((2, width), np.float32)
    for i in range(count):
        sums[:] = 0
        for y in range(height):
            for x in range(width):
                sums[0, x] += crops[i, y, x]
                sums[1, x] += crops[i, y, x] * crops[i, y, x]
        mean = square = 0.0
        for x in range(width):
            mean, square = mean + sums[0, x] / (height * width), square + sums[1, x] / (height * width)
        centre, gain = np.float32(mean), np.float32(1 / np.sqrt(max(square - mean * mean, 0) + 1))
        for y in range(height):
            for x in range(width):
                out[i, y, x] = (crops[i, y, x] - centre) * gain
    return out


@dataclass(frozen=True)
class Channel:
    """describe(prepare(crops), positions, ...) gives descriptors; what follows the positions is their extent.

    For ferns, `describe` gets (n, p, 2) positions in the crops, which may lie outside them, and (p, 2) random
    half-sides for descriptors that cover a region. It returns (n, p) or (n, p, d). compare(a, b) turns two
    such arrays into (n, p) features. None means a - b, the case in which training can search all p * p pairs.
    """

    describe: Callable[..., Any]
    compare: Callable[[Array, Array], Array] | None = None
    prepare: Callable[..., Any] = standardise
    _: KW_ONLY
    depth: int = 1  # values at each place, for stages that hold a weight for each
    cells: tuple[int, ...] = ()  # where `prepare` also takes the pixels between its samples, the choices
