"""The pixels round the boxes that users give."""

import numpy as np

from lineament.core.images import ImageLike, read_image
from lineament.core.types import Array, Pixels

_REACH = 0.8  # box sides beyond its box that a fit may read


def read_round(image: ImageLike, boxes: Array) -> Pixels:
    """Like read_image, but bytes that need a copy, such as bgr[..., ::-1], are read only round the boxes."""
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim == 3):
        return read_image(image)
    depth = image.shape[2]
    if (depth == 3 and image.flags.c_contiguous) or depth not in (3, 4) or not 0 < len(boxes) <= 8:
        return read_image(image)
    # The rest stays untouched memory, which costs nothing, and coordinates stay as they are.
    pixels = np.zeros((*image.shape[:2], 3), np.uint8)
    reach = _REACH * (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True) + 8
    for left, top, right, bottom in np.nan_to_num(boxes + reach * [-1, -1, 1, 1]).clip(0, 2**31).astype(int):
        for colour in range(3):
            pixels[top:bottom, left:right, colour] = image[top:bottom, left:right, colour]
    return read_image(pixels)
