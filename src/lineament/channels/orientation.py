"""Histograms of gradient orientation: eight signed directions, pooled once into cells of 2 x 2 pixels."""

import numpy as np

from lineament.compute.kernels import clamp, inner, kernel
from lineament.compute.vectors import at_least, at_most, convert, full, load, root, shuffler, store, total
from lineament.core.types import Floats, Pixels

BINS = 8
LEVELS = 127  # the largest input of a network
DESCRIPTOR = 4 * 4 * BINS + 16

# A gradient is the sum of its two neighbouring directions. Its share in direction k is the lesser of two
# projections, if that is positive, so no angle is ever computed. Each table serves two cells at once.
_ANGLES = np.tile(np.arange(BINS) * np.pi / 4, 2)
_SIDES = np.array(
    [f(_ANGLES + turn) * 2**0.5 for turn in (np.pi / 4, -np.pi / 4) for f in (np.cos, np.sin)], "f"
)
_first, _second = shuffler([0] * 8 + [2] * 8), shuffler([1] * 8 + [3] * 8)
_low, _high, _twice = shuffler(range(8)), shuffler(range(8, 16)), shuffler([0] * 8 + [1] * 8)


@inner
def _shares(gx: Floats, gy: Floats) -> Floats:
    one = gx * load(_SIDES, 0, 16) + gy * load(_SIDES, 16, 16)
    other = gx * load(_SIDES, 32, 16) + gy * load(_SIDES, 48, 16)
    return at_least(at_most(one, other), 0)


@kernel
def orientation_cells(crops: Floats) -> Floats:
    """(n, H / 2, W / 2, 8) from crops whose width is a multiple of 16."""
    count, height, width = crops.shape
    cells = np.empty((count, height // 2, width // 2, BINS), np.float32)
    gx, gy = np.empty((2, width), np.float32), np.empty((2, width), np.float32)
    for i in range(count):
        for row in range(height // 2):
            for k in range(2):
                y = 2 * row + k
                at = (i * height + y) * width
                above, below = at - width * (y > 0), at + width * (y < height - 1)
                for x in range(0, width, 16):
                    store(gy, k * width + x, load(crops, below + x, 16) - load(crops, above + x, 16))
                    u = max(0, min(x, width - 10))
                    v = min(x + 8, width - 10)
                    store(gx, k * width + u + 1, load(crops, at + u + 2, 8) - load(crops, at + u, 8))
                    store(gx, k * width + v + 1, load(crops, at + v + 2, 8) - load(crops, at + v, 8))
                gx[k, 0] = gx[k, width - 1] = 0
            for x in range(0, width, 4):
                summed = full(np.float32(0), 16)
                for k in range(2):
                    across, down = load(gx, k * width + x, 4), load(gy, k * width + x, 4)
                    summed = (
                        summed
                        + _shares(_first(across), _first(down))
                        + _shares(_second(across), _second(down))
                    )
                store(cells, ((i * (height // 2) + row) * width + x) * 4, summed)
    return cells


@kernel
def _integrate(cells: Floats) -> Floats:
    count, rows, columns, _ = cells.shape
    sums = np.empty((count, rows + 1, columns + 1, BINS), np.float32)
    stride, zero = (columns + 1) * BINS, full(np.float32(0), 8)
    for i in range(count):
        for at in range(0, stride, BINS):
            store(sums, i * (rows + 1) * stride + at, zero)
        for y in range(rows):
            source, at, running = (i * rows + y) * columns * BINS, (i * (rows + 1) + y + 1) * stride, zero
            store(sums, at, zero)
            for x in range(BINS, stride, BINS):
                running = running + load(cells, source + x - BINS, 8)
                store(sums, at + x, running + load(sums, at + x - stride, 8))
    return sums


def orientation_sums(crops: Floats) -> Floats:
    """The integral image of the cells, from which a histogram of any rectangle costs four reads."""
    return _integrate(orientation_cells(crops))


@kernel
def describe_sites(
    sums: Floats, shapes: Floats, reference: Floats, sites: Pixels, edges: Floats, gain: float
) -> Pixels:
    """(n, sites, 1, DESCRIPTOR): 4 x 4 histograms round each site, then where the site is and its contrast.

    A site lies midway between two points, which may be the same one. `edges` are the five offsets, in
    pixels, at which cells meet. `gain` turns a site's offset from `reference` into levels.
    """
    count, rows, columns, _ = sums.shape
    out = np.zeros((count, len(sites), 1, DESCRIPTOR), np.uint8)
    corners, density = np.empty(25 * BINS, np.float32), np.empty(16 * BINS, np.float32)
    xs, weights = np.empty(5, np.intp), np.empty(5, np.float32)
    for k in range(16 * BINS):
        density[k] = 1 / ((edges[k // 32 + 1] - edges[k // 32]) * (edges[k // 8 % 4 + 1] - edges[k // 8 % 4]))
    for i in range(count):
        # What a site of the crop's mean contrast adds up to. Its share in the norm keeps flat skin quiet.
        usual = total(load(sums, ((i + 1) * rows * columns - 1) * BINS, 8)) * 4 / (rows * columns) + 1e-3
        for s in range(len(sites)):
            a, b = sites[s, 0], sites[s, 1]
            x, y = (shapes[i, a, 0] + shapes[i, b, 0]) / 2, (shapes[i, a, 1] + shapes[i, b, 1]) / 2
            for k in range(5):
                u = clamp((x + edges[k] + 0.5) / 2, 0.0, columns - 1.001)
                xs[k], weights[k] = int(u), u - int(u)
            for j in range(5):
                v = clamp((y + edges[j] + 0.5) / 2, 0.0, rows - 1.001)
                line, fraction = (i * rows + int(v)) * columns, np.float32(v - int(v))
                for k in range(5):
                    upper = load(sums, (line + xs[k]) * BINS, 16)
                    pair = upper + (load(sums, (line + columns + xs[k]) * BINS, 16) - upper) * fraction
                    store(corners, (5 * j + k) * BINS, _low(pair) + (_high(pair) - _low(pair)) * weights[k])
            mass = full(np.float32(0), 32)
            for j in range(4):
                mass = mass + _cell_row(corners, density, j)
            contrast, at = total(mass), (i * len(sites) + s) * DESCRIPTOR
            scale = 8 * LEVELS**2 / (contrast + 0.25 * usual)
            for j in range(4):
                levels = at_most(root(_cell_row(corners, density, j) * scale) + 0.5, LEVELS)
                store(out, at + 32 * j, convert(levels, np.uint8))
            dx = (x - (reference[a, 0] + reference[b, 0]) / 2) * gain
            dy = (y - (reference[a, 1] + reference[b, 1]) / 2) * gain
            for k, level in enumerate((dx, -dx, dy, -dy, LEVELS * contrast / (contrast + usual))):
                out[i, s, 0, 16 * BINS + k] = int(clamp(level + 0.5, 0.0, float(LEVELS)))
            if shapes.shape[2] == 3:
                # A solid object's points stray far as it turns, so they are also given on a coarser scale.
                dz = (shapes[i, a, 2] + shapes[i, b, 2] - reference[a, 2] - reference[b, 2]) / 2 * gain
                for k, level in enumerate((dx, -dx, dy, -dy, dz, -dz)):
                    out[i, s, 0, 16 * BINS + 5 + k] = int(clamp(level * 0.4 + 0.5, 0.0, float(LEVELS)))
    return out


@inner
def _cell_row(corners: Floats, density: Floats, row: int) -> Floats:
    at = 5 * BINS * row
    upper = load(corners, at + BINS, 32) - load(corners, at, 32)
    lower = load(corners, at + 6 * BINS, 32) - load(corners, at + 5 * BINS, 32)
    return at_least(lower - upper, 0) * load(density, 32 * row, 32)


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
