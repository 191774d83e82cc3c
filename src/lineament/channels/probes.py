"""The channels that ferns compare: the descriptors and comparisons of equations 7 to 9."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineament.basics.errors import require
from lineament.basics.kernels import clamp, kernel
from lineament.basics.types import Array, Floats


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
    """A descriptor and a comparison.

    describe(maps, positions, extents) gets prepare(crops), (n, p, 2) positions in the crops, which may lie
    outside them, and (p, 2) random half-sides for descriptors that cover a region. It returns (n, p) or
    (n, p, d). compare(a, b) turns two such arrays into (n, p) features. None means a - b, the case in which
    training can search all p * p pairs.
    """

    describe: Callable[[Any, Floats, Floats], Array]
    compare: Callable[[Array, Array], Array] | None = None
    prepare: Callable[[Floats], Any] = standardise


@kernel
def _pixels(maps: Floats, positions: Floats, _: Floats) -> Floats:
    out = np.empty(positions.shape[:2], np.float32)
    for i in range(len(out)):
        for p in range(out.shape[1]):
            x = int(clamp(positions[i, p, 0] + 0.5, 0.0, maps.shape[2] - 1.0))
            y = int(clamp(positions[i, p, 1] + 0.5, 0.0, maps.shape[1] - 1.0))
            out[i, p] = maps[i, y, x]
    return out


@kernel
def _gradient_magnitudes(maps: Floats, positions: Floats, _: Floats) -> Floats:
    """Equation 9, with Sobel's derivative. Its comparison's factor of a half changes no fern."""
    out = np.empty(positions.shape[:2], np.float32)
    for i in range(len(out)):
        for p in range(out.shape[1]):
            x = int(clamp(positions[i, p, 0] + 0.5, 1.0, maps.shape[2] - 2.0))
            y = int(clamp(positions[i, p, 1] + 0.5, 1.0, maps.shape[1] - 2.0))
            falling = maps[i, y + 1, x + 1] - maps[i, y - 1, x - 1]
            rising = maps[i, y - 1, x + 1] - maps[i, y + 1, x - 1]
            gx = falling + rising + 2 * (maps[i, y, x + 1] - maps[i, y, x - 1])
            gy = falling - rising + 2 * (maps[i, y + 1, x] - maps[i, y - 1, x])
            out[i, p] = np.sqrt(gx * gx + gy * gy) / 4
    return out


@kernel
def _integral(crops: Floats) -> Floats:
    maps = standardise(crops)
    count, height, width = maps.shape
    sums = np.zeros((count, height + 1, width + 1), np.float32)
    for i in range(count):
        for y in range(height):
            running = np.float32(0)
            for x in range(width):
                running += maps[i, y, x]
                sums[i, y + 1, x + 1] = sums[i, y, x + 1] + running
    return sums


@kernel
def _region_means(sums: Floats, positions: Floats, extents: Floats) -> Floats:
    """Equation 8, over the part of each rectangle that lies in the crop."""
    out = np.empty(positions.shape[:2], np.float32)
    height, width = sums.shape[1] - 1.0, sums.shape[2] - 1.0
    for i in range(len(out)):
        for p in range(out.shape[1]):
            x, y = positions[i, p, 0] + 0.5, positions[i, p, 1] + 0.5
            left, top = (
                int(clamp(x - extents[p, 0], 0.0, width - 1)),
                int(clamp(y - extents[p, 1], 0.0, height - 1)),
            )
            right = int(clamp(x + extents[p, 0] + 1, left + 1.0, width))
            bottom = int(clamp(y + extents[p, 1] + 1, top + 1.0, height))
            inside = sums[i, bottom, right] - sums[i, bottom, left] - sums[i, top, right] + sums[i, top, left]
            out[i, p] = inside / ((right - left) * (bottom - top))
    return out


_CHANNELS = {
    "pixel": Channel(_pixels),
    "region": Channel(_region_means, prepare=_integral),
    "gradient": Channel(_gradient_magnitudes),
}
_BUILT_IN = frozenset(_CHANNELS)


def register_channel(name: str, channel: Channel) -> None:
    """Make a channel available to recipes, and to the model files that were trained with it."""
    require(name not in _BUILT_IN, f"The channel {name!r} is built in; register yours under another name.")
    _CHANNELS[name] = channel


def find_channel(name: str) -> Channel:
    require(
        name in _CHANNELS,
        f"There is no channel {name!r}. Use {', '.join(_CHANNELS)}, "
        f"or call lineament.register_channel({name!r}, ...) first.",
    )
    return _CHANNELS[name]
