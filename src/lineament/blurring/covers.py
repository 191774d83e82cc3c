"""Covering heads so that nothing of them is left to recover."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

from lineament.blurring.heads import Head, HeadFinder
from lineament.core.files import PathLike
from lineament.core.images import ImageLike, read_image
from lineament.core.types import Pixels
from lineament.model.model import Model

_RIM = 1.12  # radii at which a cover has faded out
_COARSE = 24  # pixels across the copy in which a cover's edge is softened


def blur(image: ImageLike, model: Model | PathLike | None = None, *, min_size: float | None = None) -> Pixels:
    """The upright image as a new (H, W, 3) RGB array, with every head hidden.

    `min_size` is the smallest face to look for, in pixels: by default 18, or 1/300 of the longer side.
    """
    finder, pixels = HeadFinder.checked(model, min_size), read_image(image)
    covered = cover(pixels, finder.in_picture(pixels))
    return covered if covered.shape[2] == 3 else covered.repeat(3, axis=2)


def cover(pixels: Pixels, heads: Sequence[Head]) -> Pixels:
    """A copy of (H, W, channels) pixels. A blur can be undone, so each disc first becomes its mean colour."""
    covered, windows = pixels.copy(), []
    for centre, radius, *_ in heads:
        left, top, right, bottom = (
            max(math.ceil(middle + side * _RIM * radius), 0)
            for side in (-1, 1)
            for middle in (centre.real, centre.imag)
        )
        window = covered[top:bottom, left:right]
        y, x = (np.arange(length, dtype=np.float32) for length in window.shape[:2])
        distance = np.hypot(x + (left - centre.real), y[:, None] + (top - centre.imag)) / radius
        if (inside := distance <= 1).any():
            window[inside] = window[inside].mean(0).round()
            windows.append((window, distance))
    for window, distance in windows:
        share = Image.fromarray((((_RIM - distance) / (_RIM - 1)).clip(0, 1) * 255).astype(np.uint8))
        coarse = [max(round(_COARSE * side / max(share.size)), 1) for side in share.size]
        for channel in range(window.shape[2]):
            plane = Image.fromarray(window[..., channel])
            soft = plane.resize((coarse[0], coarse[1]), Image.Resampling.BOX).filter(
                ImageFilter.GaussianBlur(2)
            )
            plane.paste(soft.resize(share.size, Image.Resampling.BILINEAR), mask=share)
            window[..., channel] = np.asarray(plane)
    return covered
