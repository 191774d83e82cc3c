"""The boxes that users give, and the pixels round them."""

import numpy as np
from numpy.typing import ArrayLike

from lineament.basics.errors import LineamentError
from lineament.basics.images import ImageLike, read_image
from lineament.basics.types import Array, Pixels

_FORM = "Give boxes as a list of (x1, y1, x2, y2) in pixels"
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


def as_boxes(boxes: ArrayLike) -> Array:
    """(n, 4) floats, from one box, several or none."""
    try:
        array = np.array(boxes, float, ndmin=2)
    except (TypeError, ValueError, OverflowError) as error:
        raise LineamentError(f"{_FORM}, not {boxes!r:.80}.") from error
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise LineamentError(f"{_FORM}, not an array of shape {np.shape(boxes)}.")
    return array.reshape(-1, 4)


def check_boxes(boxes: Array, width: int, height: int) -> Array:
    """The boxes, if each covers some of an image of that size."""
    for box in boxes.tolist():
        if fault := _box_fault(box, width, height):
            raise LineamentError(f"Box ({', '.join(f'{side:g}' for side in box)}) {fault}. {_FORM}.")
    return boxes


def _box_fault(box: list[float], width: int, height: int) -> str | None:
    x1, y1, x2, y2 = box
    if not abs(x1) + abs(y1) + abs(x2) + abs(y2) < 1e8:
        return "holds NaN or a number too large for a pixel"
    if x2 <= x1 or y2 <= y1:
        return "is empty or reversed"
    if x2 < 0 or y2 < 0 or x1 > width - 1 or y1 > height - 1:
        return f"lies outside the {width} x {height} image"
    if x2 - x1 <= 1 and y2 - y1 <= 1:
        return "is no larger than one pixel"
    return None
