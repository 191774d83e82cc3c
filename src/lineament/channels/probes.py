"""The channels that ferns compare: the descriptors and comparisons of equations 7 to 9."""

import numpy as np

from lineament.channels.channel import standardise
from lineament.compute.kernels import allocating, clamp, kernel
from lineament.core.types import Array, Floats


@allocating
def _nearest(positions: Floats, i: int, height: int, width: int, out: Array) -> None:
    """Flat places in a map. Apart from the reads that follow, this loop runs on whole vectors."""
    flat, zero, half = positions[i].ravel(), np.float32(0), np.float32(0.5)
    for p in range(len(out)):
        x = np.int32(clamp(flat[2 * p] + half, zero, np.float32(width - 1)))
        y = np.int32(clamp(flat[2 * p + 1] + half, zero, np.float32(height - 1)))
        out[p] = y * width + x


@kernel
def pixels(maps: Floats, positions: Floats, _: Floats) -> Floats:
    out, places = np.empty(positions.shape[:2], np.float32), np.empty(positions.shape[1], np.uint32)
    for i in range(len(out)):
        _nearest(positions, i, maps.shape[1], maps.shape[2], places)
        values = maps[i].ravel()
        for p in range(len(places)):
            out[i, p] = values[places[p]]
    return out


@kernel
def gradient_magnitudes(crops: Floats) -> Floats:
    """Equation 9, with Sobel's derivative. Its comparison's factor of a half changes no fern."""
    maps, out = standardise(crops), np.zeros_like(crops)
    for i in range(len(maps)):
        for y in range(1, maps.shape[1] - 1):
            above, row, below, into = maps[i, y - 1], maps[i, y], maps[i, y + 1], out[i, y, 1:]
            for x in range(len(row) - 2):
                falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
                gx = falling + rising + np.float32(2) * (row[x + 2] - row[x])
                gy = falling - rising + np.float32(2) * (below[x + 1] - above[x + 1])
                into[x] = np.sqrt(gx * gx + gy * gy)
    return out


@kernel
def integral(crops: Floats) -> Floats:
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
def region_means(sums: Floats, positions: Floats, extents: Floats) -> Floats:
    """Equation 8, over the part of each rectangle that lies in the crop."""
    count, stride = positions.shape[1], sums.shape[2]
    out, halves = np.empty((len(positions), count), np.float32), extents.ravel()
    limits = np.empty(2 * count, np.float32)
    limits[::2], limits[1::2] = stride - 1, sums.shape[1] - 1
    low, high = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for i in range(len(out)):
        flat, table = positions[i].ravel(), sums[i].ravel()
        for k in range(2 * count):
            first = np.floor(clamp(flat[k] + half - halves[k], zero, limits[k] - one))
            low[k], high[k] = first, clamp(flat[k] + half + halves[k] + one, first + one, limits[k])
        for p in range(count):
            left, top, right, bottom = low[2 * p], low[2 * p + 1], high[2 * p], high[2 * p + 1]
            upper = table[np.uintp(top * stride + right)] - table[np.uintp(top * stride + left)]
            lower = table[np.uintp(bottom * stride + right)] - table[np.uintp(bottom * stride + left)]
            out[i, p] = (lower - upper) / np.float32((right - left) * (bottom - top))
    return out
