"""Smooth strokes and legible text on a picture. Places are complex numbers, x + iy, in its pixels."""

import math
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lineament.compute.kernels import kernel
from lineament.core.types import Array

Colour = tuple[int, int, int]
SHADOW = (12, 20, 28)


def paint(
    picture: Image.Image, colour: Colour, start: Array, end: Array, radii: Array, opacity: float = 1
) -> None:
    """Paint round-ended strokes. Pillow's own lines are neither smooth nor placed between pixels."""
    if not start.size:
        return
    ends, margin = np.concatenate([start, end]), radii.max() + 1
    left, top = (max(int(axis.min() - margin), 0) for axis in (ends.real, ends.imag))
    right = min(math.ceil(ends.real.max() + margin), picture.width)
    bottom = min(math.ceil(ends.imag.max() + margin), picture.height)
    if left < right and top < bottom:
        mask, corner = np.zeros((bottom - top, right - left), np.uint8), complex(left, top)
        strokes = (np.asarray(z, complex) - corner for z in (start, end))
        _cover(mask, *strokes, radii.astype(float), 255.0 * opacity)
        picture.paste(colour, (left, top), Image.fromarray(mask))


@kernel
def _cover(mask: Array, start: Array, end: Array, radii: Array, full: float) -> None:
    """Each pixel's ink follows from its distance to the nearest stroke."""
    for i in range(len(start)):
        a, b, reach = start[i], end[i], radii[i] + 0.5
        dx, dy = b.real - a.real, b.imag - a.imag
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        left = max(int(min(a.real, b.real) - reach), 0)
        right = min(int(max(a.real, b.real) + reach) + 1, mask.shape[1])
        top = max(int(min(a.imag, b.imag) - reach), 0)
        for y in range(top, min(int(max(a.imag, b.imag) + reach) + 1, len(mask))):
            for x in range(left, right):
                u, v = x - a.real, y - a.imag
                along = min(max((u * dx + v * dy) * inverse, 0.0), 1.0)
                cover = min(reach - np.sqrt((u - along * dx) ** 2 + (v - along * dy) ** 2), 1.0)
                mask[y, x] = max(mask[y, x], int(cover * full + 0.5))


def write(picture: Image.Image, colour: Colour, text: str, corner: complex, height: int) -> None:
    """Outlined text, whose lower left is at `corner`."""
    for own, mask in zip((SHADOW, colour), _lettering(text, height), strict=True):
        picture.paste(own, (round(corner.real) - height, round(corner.imag) - 2 * height), mask)


@lru_cache(128)
def _lettering(text: str, height: int) -> list[Image.Image]:
    """Masks of the text's outline and of its letters. A video shows the same few labels again and again."""
    masks = [Image.new("L", (height * (len(text) + 2), 3 * height)) for _ in range(2)]
    for mask, stroke in zip(masks, (max(1, height // 14), 0), strict=True):
        ImageDraw.Draw(mask).text((height, 2 * height), text, 255, _font(height), "ld", stroke_width=stroke)
    return masks


_font = cache(ImageFont.load_default)
