"""Grey crops, at a cost that depends on the crop and not on the photograph."""

import numpy as np
from numpy.typing import ArrayLike

from lineament.compute.kernels import clamp, inner, kernel
from lineament.compute.vectors import (
    at_least,
    at_most,
    convert,
    gather_squares,
    load,
    load_until_end,
    shuffler,
    store,
)
from lineament.core.types import Array, Floats, Pixels

BEND_STEP = 16  # pixels between the nodes of a bend, and one vector of pixels
_RAMP = np.arange(16, dtype=np.float32)
_LONG_LINE = 700  # pixels; from here on fewer lines are read, which bounds the cost of a huge face
_red, _green, _blue = (shuffler(range(first, 96, 3)) for first in range(3))
_even, _odd = (shuffler(range(first, 32, 2)) for first in range(2))


@inner
def _add_line(images: Pixels, start: int, length: int, keep: int, line: Array) -> None:
    """line = keep * line + 16 * luma. Sixteen such values still add up within uint16."""
    depth = images.shape[3]
    for x in range(0, length, 32):
        at = (start + x) * depth
        if depth == 1:
            grey = convert(load_until_end(images, at, 32), np.uint16) * 16
        else:
            rgb = load_until_end(images, at, 96)
            red, green = convert(_red(rgb), np.uint16), convert(_green(rgb), np.uint16)
            grey = red * 5 + green * 9 + convert(_blue(rgb), np.uint16) * 2
        store(line, x, load(line, x, 32) * keep + grey)


@inner
def _reduce(images: Pixels, owner: int, left: int, top: int, factor: int, columns: int, region: Array) -> int:
    """Fill all but the region's last row with sums over squares of pixels; return the pixels in a sum.

    Large squares are sampled at up to 4 x 4 places that lie symmetrically about their centre.
    """
    _, height, width, _ = images.shape
    length = columns * factor
    taps = (factor // 8, 3 * factor // 8, factor - 1 - 3 * factor // 8, factor - 1 - factor // 8)
    lines, count = taps, 4
    if factor <= 2 or length > _LONG_LINE:
        lines, count = (factor // 4, factor - 1 - factor // 4, 0, 0), min(factor, 2)
    line = np.empty(length + 32, np.uint16)
    for y in range(len(region) - 1):
        into = region[y] if factor == 1 else line
        for k in range(count):
            _add_line(
                images, (owner * height + top + y * factor + lines[k]) * width + left, length, min(k, 1), into
            )
        if factor == 2:
            for x in range(0, columns, 16):
                store(region[y], x, _even(load(line, 2 * x, 32)) + _odd(load(line, 2 * x, 32)))
        elif factor > 2:
            a, b, c, d = line[taps[0] :], line[taps[1] :], line[taps[2] :], line[taps[3] :]
            for x in range(columns):
                at = np.uintp(x * factor)
                region[y, x] = a[at] + b[at] + c[at] + d[at]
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
def _crop_one(images: Pixels, owner: int, m: Floats, bend: Floats | None, out: Floats) -> None:
    """Average squares of pixels down to about the crop's scale, then interpolate between them."""
    _, height, width, _ = images.shape
    rows, columns = out.shape
    scale = np.sqrt(abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]))
    factor = int(clamp(scale + 0.25, 1.0, float(min(height, width))))
    slack = 0.0 if bend is None else np.abs(bend).max()
    left, across = _span(m[0, 2], m[0, 0] * columns, m[0, 1] * rows, slack, factor, width)
    top, down = _span(m[1, 2], m[1, 0] * columns, m[1, 1] * rows, slack, factor, height)
    # The spare row and columns take whole vectors, and are read with a weight of zero.
    stride = across + 32
    region = np.empty((down + 1, stride), np.uint16)
    gain = 1 / (16 * _reduce(images, owner, left * factor, top * factor, factor, across, region))
    ramp, shrink, centre = load(_RAMP, 0, 16), 1 / factor, (factor - 1) / 2
    positions, fractions = np.empty(columns, np.int32), np.empty(2 * columns, np.float32)
    xx, xy, x_origin, yx, yy, y_origin = m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1], m[1, 2]
    for row in range(rows):
        for column in range(0, columns, 16):
            x0, y0 = xx * column + xy * row + x_origin, yx * column + yy * row + y_origin
            dx, dy = float(xx), float(yx)
            if bend is not None:
                i, j, t = row // BEND_STEP, column // BEND_STEP, row % BEND_STEP / BEND_STEP
                bx = bend[i, j, 0] * (1 - t) + bend[i + 1, j, 0] * t
                by = bend[i, j, 1] * (1 - t) + bend[i + 1, j, 1] * t
                dx += (bend[i, j + 1, 0] * (1 - t) + bend[i + 1, j + 1, 0] * t - bx) / BEND_STEP
                dy += (bend[i, j + 1, 1] * (1 - t) + bend[i + 1, j + 1, 1] * t - by) / BEND_STEP
                x0, y0 = x0 + bx, y0 + by
            x = at_most(at_least(ramp * (dx * shrink) + ((x0 - centre) * shrink - left), 0), across - 1)
            y = at_most(at_least(ramp * (dy * shrink) + ((y0 - centre) * shrink - top), 0), down - 1)
            xi, yi = convert(x, np.int32), convert(y, np.int32)
            store(positions, column, yi * stride + xi)
            store(fractions, column, x - convert(xi, np.float32))
            store(fractions, columns + column, y - convert(yi, np.float32))
        # A second loop, since in one the chain of results that wait for each other is too long to overlap.
        for column in range(0, columns, 16):
            fx, fy = load(fractions, column, 16), load(fractions, columns + column, 16)
            a, b, c, d = gather_squares(region, positions, column, stride)
            upper = convert(a, np.float32) + convert(b - a, np.float32) * fx
            lower = convert(c, np.float32) + convert(d - c, np.float32) * fx
            store(out, row * columns + column, (upper + (lower - upper) * fy) * gain)


@kernel
def crop(
    images: Pixels, owners: Array, to_image: Floats, height: int, width: int, bends: Floats | None
) -> Floats:
    """(n, height, width) grey levels in 0..255; beyond an image's edge, its edge continues.

    Crop i shows images[owners[i]], of (m, H, W, 1 or 3), through to_image[i]. `width` is a multiple of 16.
    `bends` adds offsets, in image pixels, on a grid that covers the crop: (n, rows, columns, 2).
    """
    out = np.empty((len(owners), height, width), np.float32)
    for i in range(len(owners)):
        if bends is None:
            _crop_one(images, owners[i], to_image[i], None, out[i])
        else:
            _crop_one(images, owners[i], to_image[i], bends[i], out[i])
    return out


def crop_image(pixels: Pixels, to_image: ArrayLike, height: int, width: int) -> Floats:
    """Crops of one read_image result."""
    transforms = np.array(to_image, np.float32, order="C", ndmin=3)
    return crop(pixels[None], np.zeros(len(transforms), np.intp), transforms, height, width, None)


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
