"""Grey crops, at a cost that depends on the crop and not on the photograph."""

import numpy as np
from numpy.typing import ArrayLike

from lineament.compute.kernels import clamp, inner, kernel
from lineament.compute.vectors import (
    at_least,
    at_most,
    convert,
    full,
    gather_squares,
    load,
    load_until_end,
    prefetch,
    shuffler,
    store,
)
from lineament.core.pixels import as_stored
from lineament.core.types import Array, Floats, Pixels

BEND_STEP = 16  # pixels between the nodes of a bend, and one vector of pixels
_RAMP = np.arange(16, dtype=np.float32)
_LONG_LINE = 700  # pixels; from here on fewer lines are read, which bounds the cost of a huge face
Mix = tuple[int, int, int]  # sixteenths of red, green and blue in a grey level; at most 16 in all, unsigned
LUMA = 5, 9, 2
_red, _green, _blue = (shuffler(range(first, 96, 3)) for first in range(3))
_even, _odd = (shuffler(range(first, 32, 2)) for first in range(2))


@inner
def _add_lines(
    images: Pixels, mix: Mix, start: int, lines: tuple[int, ...], count: int, length: int, out: Array, to: int
) -> None:
    """From out.flat[to]: 16 times the grey, added over `count` lines. Sixteen such values fit in uint16."""
    _, _, width, depth = images.shape
    # Lines are short and far apart, so the processor does not see the next ones coming.
    ahead = (lines[0] + lines[count - 1] + 1) * (8 // count) * width * depth
    # A negative share counts down from white. Sums wrap round on the way, and end in range.
    black = np.uint16(255 * count * (max(-mix[0], 0) + max(-mix[1], 0) + max(-mix[2], 0)) * (depth > 1))
    for x in range(0, length, 32):
        grey = full(black, 32)
        for k in range(count):
            at = (start + lines[k] * width + x) * depth
            prefetch(images, at + ahead)
            if depth == 1:
                grey = grey + convert(load_until_end(images, at, 32), np.uint16) * 16
            else:
                prefetch(images, at + ahead + 48)
                rgb = load_until_end(images, at, 96)
                red, green = convert(_red(rgb), np.uint16), convert(_green(rgb), np.uint16)
                grey = grey + red * mix[0] + green * mix[1] + convert(_blue(rgb), np.uint16) * mix[2]
        store(out, to + x, grey)


@inner
def _reduce(
    images: Pixels, mix: Mix, start: int, factor: int, shape: tuple[int, int, int], region: Array
) -> int:
    """Fill the rows, columns and stride of `shape` with sums over squares; return the pixels in a sum.

    Large squares are sampled at up to 4 x 4 places that lie symmetrically about their centre.
    """
    rows, columns, stride = shape
    length = columns * factor
    a, b = factor // 8, 3 * factor // 8
    c, d = factor - 1 - b, factor - 1 - a
    lines, count = (a, b, c, d), 4
    if factor <= 2 or length > _LONG_LINE:
        lines, count = (factor // 4, factor - 1 - factor // 4, 0, 0), min(factor, 2)
    for y in range(rows):
        # A line is worked on where it will end up; the region has room for the last one's length.
        to = y * stride
        _add_lines(images, mix, start + y * factor * images.shape[2], lines, count, length, region, to)
        if factor == 2:
            for x in range(0, columns, 16):
                both = load(region, to + 2 * x, 32)
                store(region, to + x, _even(both) + _odd(both))
        elif factor > 2:
            for x in range(to, to + length, 32):
                near = load(region, x + a, 32) + load(region, x + b, 32)
                store(region, x, near + load(region, x + c, 32) + load(region, x + d, 32))
            for x in range(columns):
                store(region, to + x, load(region, to + x * factor, 1))
    return count * (factor if factor <= 2 else 4)


@inner
def _span(
    origin: float, across: float, down: float, slack: float, factor: int, limit: int
) -> tuple[int, int]:
    """The first of the squares that a crop touches along one axis of the image, and their number."""
    last = limit // factor - 1
    low = int(clamp((origin + min(across, 0.0) + min(down, 0.0) - slack) / factor - 1, 0.0, float(last)))
    high = int(
        clamp((origin + max(across, 0.0) + max(down, 0.0) + slack) / factor + 2, float(low), float(last))
    )
    return low, high - low + 1


@inner
def _bent(bends: Floats, i: int, row: int, column: int, ramp: Floats) -> tuple[Floats, Floats]:
    """The offsets along x and y of 16 pixels of crop `i`."""
    j, k, t = row // BEND_STEP, column // BEND_STEP, row % BEND_STEP / BEND_STEP
    x, y, x2, y2 = (
        bends[i, j, k, 0] * (1 - t) + bends[i, j + 1, k, 0] * t,
        bends[i, j, k, 1] * (1 - t) + bends[i, j + 1, k, 1] * t,
        bends[i, j, k + 1, 0] * (1 - t) + bends[i, j + 1, k + 1, 0] * t,
        bends[i, j, k + 1, 1] * (1 - t) + bends[i, j + 1, k + 1, 1] * t,
    )
    return ramp * ((x2 - x) / BEND_STEP) + x, ramp * ((y2 - y) / BEND_STEP) + y


@kernel
def _crop(
    images: Pixels, mix: Mix, owners: Array, to: Floats, rows: int, columns: int, bends: Floats | None
) -> Floats:
    """Average squares of pixels down to about each crop's scale, then interpolate between them."""
    _, height, width, _ = images.shape
    out, ramp = np.empty((len(owners), rows, columns), np.float32), load(_RAMP, 0, 16)
    positions, fractions = np.empty(columns, np.int32), np.empty(2 * columns, np.float32)
    for i in range(len(owners)):
        m = to[i, 0, 0], to[i, 0, 1], to[i, 0, 2], to[i, 1, 0], to[i, 1, 1], to[i, 1, 2]
        scale = np.sqrt(abs(m[0] * m[4] - m[1] * m[3]))
        factor = int(clamp(scale + 0.25, 1.0, float(min(height, width))))
        slack = 0.0 if bends is None else np.abs(bends[i]).max()
        left, across = _span(m[2], m[0] * columns, m[1] * rows, slack, factor, width)
        top, down = _span(m[5], m[3] * columns, m[4] * rows, slack, factor, height)
        # The spare row and columns take whole vectors, and are read with a weight of zero.
        stride, start = across + 32, (owners[i] * height + top * factor) * width + left * factor
        region = np.empty((down + 1) * stride + (across + 1) * factor + 32, np.uint16)
        gain = 1 / (16 * _reduce(images, mix, start, factor, (down, across, stride), region))
        shrink, centre = 1 / factor, (factor - 1) / 2
        for row in range(rows):
            x0, y0 = (m[1] * row + m[2] - centre) * shrink - left, (m[4] * row + m[5] - centre) * shrink - top
            along = ramp
            for column in range(0, columns, 16):
                x, y, along = along * (m[0] * shrink) + x0, along * (m[3] * shrink) + y0, along + 16
                if bends is not None:
                    dx, dy = _bent(bends, i, row, column, ramp)
                    x, y = x + dx * shrink, y + dy * shrink
                x, y = at_most(at_least(x, 0), across - 1), at_most(at_least(y, 0), down - 1)
                xi, yi = convert(x, np.int32), convert(y, np.int32)
                store(positions, column, yi * stride + xi)
                store(fractions, column, x - convert(xi, np.float32))
                store(fractions, columns + column, y - convert(yi, np.float32))
            # In one loop, the chain of results that wait for each other would be too long to overlap.
            for column in range(0, columns, 16):
                fx, fy = load(fractions, column, 16), load(fractions, columns + column, 16)
                a, b, c, d = gather_squares(region, positions, column, stride)
                upper = convert(a, np.float32) + convert(b - a, np.float32) * fx
                lower = convert(c, np.float32) + convert(d - c, np.float32) * fx
                store(out, (i * rows + row) * columns + column, (upper + (lower - upper) * fy) * gain)
    return out


def crop(
    images: Pixels,
    owners: Array,
    to_image: Floats,
    height: int,
    width: int,
    bends: Floats | None,
    mix: Mix = LUMA,
) -> Floats:
    """(n, height, width) grey levels in 0..255; beyond an image's edge, its edge continues.

    Crop i shows images[owners[i]], of (m, H, W, 1 or 3), through to_image[i]. `width` is a multiple of 16.
    `bends` adds offsets, in image pixels, on a grid that covers the crop: (n, rows, columns, 2).
    """
    stored = as_stored(images)
    return _crop(stored, mix if stored is images else mix[::-1], owners, to_image, height, width, bends)


def crop_image(pixels: Pixels, to_image: ArrayLike, height: int, width: int, mix: Mix = LUMA) -> Floats:
    """Crops of one read_image result."""
    transforms = np.array(to_image, np.float32, order="C", ndmin=3)
    return crop(pixels[None], np.zeros(len(transforms), np.intp), transforms, height, width, None, mix)


def as_images(crops: Floats) -> Pixels:
    """Crops as a stack of images, to be cropped in turn."""
    images = _rounded(crops.ravel()).reshape(*crops.shape, 1)
    images.flags.writeable = False
    return images


@kernel
def _rounded(levels: Floats) -> Pixels:
    out = np.empty(len(levels), np.uint8)
    for i in range(len(levels)):
        out[i] = np.int32(levels[i] + np.float32(0.5))
    return out
