"""The boxes that users and their detectors give."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineament.core.errors import LineamentError
from lineament.core.types import Array

_FORM = "Give boxes as a list of (x1, y1, x2, y2) in pixels"
_PLAIN, _LISTED = (float, int, np.ndarray, np.generic), (list, tuple)


def as_boxes(boxes: ArrayLike) -> Array:
    """(n, 4) floats, from one box, several or none. dlib's rectangles and detections are boxes too."""
    try:
        array = np.array(_corners(boxes), float, ndmin=2)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise LineamentError(f"{_FORM}, not {boxes!r:.80}.") from error
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise LineamentError(f"{_FORM}, not an array of shape {np.shape(boxes)}.")
    return array.reshape(-1, 4)


def _corners(boxes: Any) -> Any:
    if isinstance(boxes, _PLAIN):
        return boxes
    box = getattr(boxes, "rect", boxes)
    if callable(getattr(box, "left", None)):
        return box.left(), box.top(), box.right(), box.bottom()
    listed = isinstance(boxes, _LISTED) or type(boxes).__name__.endswith("rectangles")
    return list(map(_corners, boxes)) if listed else boxes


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
