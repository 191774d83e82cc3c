"""Histograms of gradient orientation: eight signed directions, pooled once into cells of 2 x 2 pixels."""

import numpy as np

from lineament.compute.kernels import inner, kernel
from lineament.compute.vectors import (
    at_least,
    at_most,
    convert,
    full,
    join,
    load,
    root,
    shuffler,
    store,
    total,
)
from lineament.core.types import Floats, Pixels

BINS = 8
LEVELS = 127  # the largest input of a network
HISTOGRAMS = 4 * 4 * BINS
DESCRIPTOR = HISTOGRAMS + 16

# Two rounds of these, which stay within groups of four lanes, turn 4 planes of 16 pixels into 8 half cells.
_evens, _odds = (
    shuffler([at + own for at in range(0, 16, 4) for own in (k, k + 2, k + 16, k + 18)]) for k in (0, 1)
)
_by_cell = shuffler([16 * part + at + k for at in range(0, 16, 4) for part in range(4) for k in range(4)])
_shift_right, _shift_left = shuffler([0, *range(15)]), shuffler([*range(1, 16), 15])
_firsts, _seconds = (shuffler([at + k for at in range(first, 64, 16) for k in range(8)]) for first in (0, 8))
_twice = shuffler([0] * 8 + [1] * 8)
_WITHIN = np.array([0, *[1] * 16, 0], np.float32)  # a row's first and last pixel have no gradient along it
_SIDES = np.array([[1] * 8 + [0] * 8, [-1] * 8 + [1] * 8], np.float32)
# Where the offsets along x, y and z, and the contrast, go among a site's last 16 levels, if it is flat or
# solid. A solid object's points stray far as it turns, so they are also given on a coarser scale.
_TAIL = np.zeros((2, 4, 16), np.float32)
_TAIL[:, [0, 0, 1, 1, 3], range(5)] = 1, -1, 1, -1, LEVELS
_TAIL[1, [0, 0, 1, 1, 2, 2], range(5, 11)] = [0.4, -0.4] * 3


@inner
def _shares(crops: Floats, at: int, above: int, below: int, within: Floats) -> tuple[Floats, ...]:
    """For 16 pixels, the gradient's share in each direction; those of the diagonals lack a factor of root 2.

    A gradient is the sum of its two neighbouring directions, so no angle is ever computed.
    """
    before = load(crops, at - 1, 16) if at else _shift_right(load(crops, at, 16))
    after = load(crops, at + 1, 16) if at + 16 < crops.size else _shift_left(load(crops, at, 16))
    gx, gy = (after - before) * within, load(crops, at + below, 16) - load(crops, at - above, 16)
    right, down = at_least(gx, 0), at_least(gy, 0)
    left, up = right - gx, down - gy
    slants = at_most(right, down), at_most(left, down), at_most(left, up), at_most(right, up)
    # What the two diagonals beside an axis leave of the gradient along it.
    return (
        right - slants[3] - slants[0],
        slants[0],
        down - slants[0] - slants[1],
        slants[1],
        left - slants[1] - slants[2],
        slants[2],
        up - slants[2] - slants[3],
        slants[3],
    )


@inner
def _pooled(upper: tuple[Floats, ...], lower: tuple[Floats, ...], axis: int) -> Floats:
    planes = join((upper[axis] + lower[axis], (upper[axis + 1] + lower[axis + 1]) * 2**0.5))
    return _evens(planes) + _odds(planes)


@kernel
def _cells(crops: Floats, summed: bool) -> Floats:
    count, height, width = crops.shape
    rows, columns = height // 2 + summed, width // 2 + summed
    out, zero = np.empty((count, rows, columns, BINS), np.float32), full(np.float32(0), 8)
    stride = columns * BINS
    for i in range(count):
        for to in range(0, stride * summed, BINS):
            store(out, i * rows * stride + to, zero)
        for y in range(0, height, 2):
            at, to, running = (i * height + y) * width, (i * rows + y // 2 + summed) * stride, zero
            store(out, to, zero)
            for x in range(0, width, 16):
                within = load(_WITHIN, x > 0, 16) * load(_WITHIN, 1 + (x + 16 == width), 16)
                upper = _shares(crops, at + x, width * (y > 0), width, within)
                lower = _shares(crops, at + x + width, width, width * (y + 2 < height), within)
                low = join((_pooled(upper, lower, 0), _pooled(upper, lower, 2)))
                high = join((_pooled(upper, lower, 4), _pooled(upper, lower, 6)))
                first = to + (x // 2 + summed) * BINS
                store(out, first, _by_cell(join((_evens(low), _evens(high), _odds(low), _odds(high)))))
                if summed:
                    for cell in range(8):
                        own = first + cell * BINS
                        running = running + load(out, own, 8)
                        store(out, own, running + load(out, own - stride, 8))
    return out


def orientation_cells(crops: Floats) -> Floats:
    """(n, H / 2, W / 2, 8) from crops whose width is a multiple of 16."""
    return _cells(crops, False)


def orientation_sums(crops: Floats) -> Floats:
    """The integral image of the cells, from which a histogram of any rectangle costs four reads."""
    return _cells(crops, True)


@inner
def _corner(sums: Floats, at: int, stride: int, down: float, across: float) -> Floats:
    """Two vectors of bins, whose sum is the integral image between four of its entries."""
    upper = load(sums, at, 16)
    return (upper + (load(sums, at + stride, 16) - upper) * down) * (
        load(_SIDES, 0, 16) + load(_SIDES, 16, 16) * across
    )


@kernel
def describe_sites(
    sums: Floats, shapes: Floats, reference: Floats, sites: Pixels, edges: Floats, gain: float
) -> Pixels:
    """(n, sites, 1, DESCRIPTOR): 4 x 4 histograms round each site, then where the site is and its contrast.

    A site lies midway between two points, which may be the same one. `edges` are the five offsets, in
    pixels, at which cells meet. `gain` turns a site's offset from `reference` into levels.
    """
    count, rows, columns, _ = sums.shape
    out = np.empty((count, len(sites), 1, DESCRIPTOR), np.uint8)
    cells, density = np.empty(16 * BINS, np.float32), np.empty(16 * BINS, np.float32)
    for k in range(16 * BINS):
        density[k] = 1 / ((edges[k // 32 + 1] - edges[k // 32]) * (edges[k // 8 % 4 + 1] - edges[k // 8 % 4]))
    # Lanes 0 to 4 of these are along x, and 8 to 12 along y.
    offsets, limits = np.empty(16, np.float32), np.empty(16, np.float32)
    for k in range(16):
        offsets[k], limits[k] = (edges[min(k % 8, 4)] + 0.5) / 2, (columns if k < 8 else rows) - 1.001
    wholes, parts = np.empty((len(sites), 16), np.int32), np.empty((len(sites), 16), np.float32)
    stride, dimensions = columns * BINS, shapes.shape[2]
    for i in range(count):
        for s in range(len(sites)):
            a, b = (i * len(reference) + sites[s, 0]), (i * len(reference) + sites[s, 1])
            place = _twice(load(shapes, a * dimensions, 2) + load(shapes, b * dimensions, 2)) * 0.25
            place = at_most(at_least(place + load(offsets, 0, 16), 0), load(limits, 0, 16))
            store(wholes, 16 * s, convert(place, np.int32))
            store(parts, 16 * s, place - convert(convert(place, np.int32), np.float32))
        # What a site of the crop's mean contrast adds up to. Its share in the norm keeps flat skin quiet.
        usual = total(load(sums, (i + 1) * rows * stride - BINS, 8)) * 4 / (rows * columns) + 1e-3
        for s in range(len(sites)):
            mass = above = full(np.float32(0), 32)
            for j in range(5):
                line, down = (i * rows + wholes[s, 8 + j]) * stride, parts[s, 8 + j]
                p = _corner(sums, line + wholes[s, 0] * BINS, stride, down, parts[s, 0])
                q = _corner(sums, line + wholes[s, 1] * BINS, stride, down, parts[s, 1])
                r = _corner(sums, line + wholes[s, 2] * BINS, stride, down, parts[s, 2])
                t = _corner(sums, line + wholes[s, 3] * BINS, stride, down, parts[s, 3])
                u = _corner(sums, line + wholes[s, 4] * BINS, stride, down, parts[s, 4])
                halves = join((q - p, r - q, t - r, u - t))
                strips = _firsts(halves) + _seconds(halves)
                if j:
                    row = at_least(strips - above, 0) * load(density, 32 * j - 32, 32)
                    store(cells, 32 * j - 32, row)
                    mass = mass + row
                above = strips
            contrast, at = total(mass), (i * len(sites) + s) * DESCRIPTOR
            scale = 8 * LEVELS**2 / (contrast + 0.25 * usual)
            for j in range(0, 16 * BINS, 32):
                store(out, at + j, convert(at_most(root(load(cells, j, 32) * scale) + 0.5, LEVELS), np.uint8))
            a, b, table = sites[s, 0], sites[s, 1], 64 * (dimensions - 2)
            tail = load(_TAIL, table + 48, 16) * (contrast / (contrast + usual)) + 0.5
            for axis in range(dimensions):
                twice = shapes[i, a, axis] + shapes[i, b, axis] - reference[a, axis] - reference[b, axis]
                tail = tail + load(_TAIL, table + 16 * axis, 16) * (twice * gain / 2)
            store(out, at + 16 * BINS, convert(at_most(at_least(tail, 0), LEVELS), np.uint8))
    return out


@kernel
def _normalise(cells: Floats) -> Pixels:
    count, rows, columns, _ = cells.shape
    out = np.empty(cells.shape, np.uint8)
    stride = columns + 4
    energy, tall = np.zeros((rows + 4, stride), np.float32), np.empty(stride, np.float32)
    scales = np.empty(columns, np.float32)
    for i in range(count):
        for y in range(rows):
            for x in range(columns):
                energy[y + 2, x + 2] = total(load(cells, ((i * rows + y) * columns + x) * BINS, 8))
        for y in range(rows):
            for x in range(stride):
                tall[x] = (
                    energy[y, x] + energy[y + 1, x] + energy[y + 2, x] + energy[y + 3, x] + energy[y + 4, x]
                )
            for x in range(columns):
                # The constant is what sensor noise of about one grey level adds up to.
                near = tall[x] + tall[x + 1] + tall[x + 2] + tall[x + 3] + tall[x + 4] + np.float32(200)
                scales[x] = np.float32(10 * LEVELS**2) / near
            for x in range(0, columns, 2):
                at = ((i * rows + y) * columns + x) * BINS
                levels = root(load(cells, at, 16) * _twice(load(scales, x, 2))) + 0.5
                store(out, at, convert(at_most(levels, LEVELS), np.uint8))
    return out


def orientation_levels(crops: Floats) -> Pixels:
    """The cells as a network's input: square roots, after division by the contrast of 5 x 5 cells."""
    return _normalise(orientation_cells(crops))
