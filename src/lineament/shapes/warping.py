"""Colour crops under a similarity transform: bilinear, as recognition networks expect, never aliased."""

import math

import numpy as np
from PIL import Image

from lineament.compute.kernels import allocating, clamp, inner, kernel
from lineament.compute.vectors import at_least, convert, full, load, load_until_end, shuffler, store
from lineament.core.images import ImageLike, read_image, read_region
from lineament.core.types import Array, Pixels

_UNFILTERED = 1.25  # image pixels in one of the crop, up to which interpolation alone reads them all
_OPAQUE = np.array([0, 0, 0, 255], np.float32)
_left, _right = shuffler(range(4)), shuffler(range(3, 7))


def warp(image: ImageLike, transform: Array, size: int) -> Image.Image:
    """The square RGB crop that `transform` takes the image to; black where it leaves the image."""
    (a, _, x), (b, _, y) = transform.tolist()
    step = 1 / complex(a, b)
    origin, half = -complex(x, y) * step, (size - 1) / 2
    centre, reach = (
        origin + step * complex(half, half),
        (abs(step.real) + abs(step.imag)) * half + 2 * abs(step) + 2,
    )
    left, top, right, bottom = (
        max(0, int(z + way * reach)) for way in (-1, 1) for z in (centre.real, centre.imag)
    )
    if (
        isinstance(image, np.ndarray)
        and image.dtype == np.uint8
        and image.shape[2:] == (3,)
        and image.flags.c_contiguous
    ):
        pixels = read_image(image)
    else:
        region = read_region(image, left, top, right + 1, bottom + 1)
        pixels = read_image(np.zeros((1, 1, 3), np.uint8) if region is None else np.asarray(region))
        origin, left, top, right, bottom = origin - complex(left, top), 0, 0, right - left, bottom - top
    width, height = min(right + 1, pixels.shape[1]) - left, min(bottom + 1, pixels.shape[0]) - top
    if min(width, height) <= 0:
        return Image.new("RGB", (size, size))
    crop = _warp(pixels, (left, top, width, height), origin - complex(left, top), step, size)
    return Image.frombytes("RGB", (size, size), crop.data, "raw", "RGBX")


@inner
def _weighted(source: Array, at: int, stride: int, weights: Array, first: int, end: int) -> Array:
    """32 sums of weights[k] / 256 * source[at + k * stride], rounded to bytes."""
    sums = full(np.uint16(128), 32)
    for k in range(first, end):
        sums = sums + convert(load_until_end(source, at + k * stride, 32), np.uint16) * weights[k]
    return convert(sums >> 8, np.uint8)


@allocating
def _filtered(pixels: Pixels, region: tuple[int, int, int, int], spread: float, every: int) -> Pixels:
    """Each `every`th row of the region under a tent that reaches `spread` pixels, in a black frame of one."""
    left, top, width, height = region
    radius, line = math.ceil(spread) - 1, 3 * pixels.shape[1]
    weights, total = np.empty(2 * radius + 1, np.uint16), (2 * radius + 1) * spread - radius * (radius + 1)
    owed = 0.5  # what rounding takes from one weight goes to the next, so that they add up to 256
    for k in range(len(weights)):
        owed += 256 * (spread - abs(k - radius)) / total
        weights[k] = int(owed)
        owed -= weights[k]
    rows, length = (height + every - 1) // every, 3 * width
    out, tall = np.empty((rows + 3, length + 48), np.uint8), np.zeros(length + 6 * radius + 64, np.uint8)
    black, stride = full(np.uint8(0), 32), length + 48
    for x in range(0, length + 16, 32):
        store(out, x, black)
        store(out, (rows + 1) * stride + x, black)
    for row in range(rows):
        y, to = row * every - radius, (row + 1) * stride + 3
        at = (top + y) * line + 3 * left
        store(out, to - 3, black)
        if radius:
            for x in range(0, length, 32):
                summed = _weighted(pixels, at + x, line, weights, max(-y, 0), min(height - y, len(weights)))
                store(tall, 3 * radius + x, summed)
            store(tall, 3 * radius + length, black)
            for x in range(0, length, 32):
                store(out, to + x, _weighted(tall, x, 3, weights, 0, len(weights)))
        else:
            for x in range(0, length, 32):
                store(out, to + x, load_until_end(pixels, at + x, 32))
        store(out, to + length, black)
    return out


@kernel
def _warp(
    pixels: Pixels, region: tuple[int, int, int, int], origin: complex, step: complex, size: int
) -> Pixels:
    """(size, size, 4). The crop's (x, y) lies at origin + step * (x + iy) from the region's corner."""
    shrink = min(abs(step), region[2] + region[3])
    # Interpolation averages too, so a crop that shrinks only a little needs less of the tent.
    spread = min(shrink, 1 + 1.25 * (shrink - 1) ** 2) if shrink > _UNFILTERED else 1.0
    every = max(int(spread / 1.5), 1)
    source, out = _filtered(pixels, region, spread, every), np.empty((size, size, 4), np.uint8)
    stride, f = source.shape[1], np.float32
    columns, rows, opaque = f(region[2] + 1), f(len(source) - 2), load(_OPAQUE, 0, 4)
    xs, ys, fractions = np.empty(size, np.int32), np.empty(size, np.int32), np.empty((2, size), np.float32)
    for row in range(size):
        start = origin + step * 1j * row
        x0, y0, dx, dy = f(start.real + 1), f(start.imag / every + 1), f(step.real), f(step.imag / every)
        for i in range(size):
            x, y = clamp(x0 + dx * f(i), f(0), columns), clamp(y0 + dy * f(i), f(0), rows)
            xs[i], ys[i] = np.int32(x), np.int32(y)
            fractions[0, i], fractions[1, i] = x - f(xs[i]), y - f(ys[i])
        for i in range(size):
            at = ys[i] * stride + 3 * xs[i]
            upper, lower = convert(load(source, at, 8), f), convert(load(source, at + stride, 8), f)
            pair = upper + (lower - upper) * fractions[1, i]
            colour = _left(pair) + (_right(pair) - _left(pair)) * fractions[0, i] + 0.5
            store(out, 4 * (row * size + i), convert(convert(at_least(colour, opaque), np.int32), np.uint8))
    return out
