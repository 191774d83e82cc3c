"""How each format counts places in a picture, and the way between that and our upright pixels."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from lineament.core.types import Array, Floats
from lineament.datasets.dataset import Annotation, Size
from lineament.shapes import geometry

# For each EXIF orientation, where the stored x and y axes point in the upright picture, as columns.
_TURNS = {
    1: [[1, 0], [0, 1]],
    2: [[-1, 0], [0, 1]],
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, -1], [1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, 1], [-1, 0]],
}


@dataclass(frozen=True)
class Convention:
    from_corner: bool = False  # 0 is the first pixel's outer corner, not its centre
    full: float = 0  # for shares of the picture, the value at its far edge
    upward: bool = False  # y counts from the bottom
    stored: bool = False  # the format's tools ignore EXIF's orientation

    @property
    def needs_size(self) -> bool:
        return bool(self.full or self.upward)

    def to_pixels(self, size: Size, orientation: int = 1, stated: Size | None = None) -> Array:
        """The transform for a picture of this upright size. A `stated` size shows how its tool saw it."""
        telling = orientation > 4 and size[0] != size[1] and stated in (size, size[::-1])
        stored = stated != size if telling else self.stored
        return _to_pixels(self, size, orientation if stored else 1)


PIXELS = Convention()
CANVAS = Convention(from_corner=True)


@lru_cache(256)
def _to_pixels(convention: Convention, size: Size, orientation: int) -> Array:
    seen = np.array(size[::-1] if orientation > 4 else size, float)
    scale = seen / convention.full if convention.full else np.ones(2)
    # Measured from the picture's middle, every turn and flip is linear.
    turn = np.array(_TURNS[orientation]) * [1, -1 if convention.upward else 1]
    middle = (seen - (not convention.from_corner)) / 2
    return np.column_stack([turn * scale, (np.array(size) - 1) / 2 - turn @ middle])


def moved(transforms: Array, points: Array, upward: bool = False) -> Array:
    """(..., n, 2 or 3) points. Where y is turned over, so is z, lest the solid become its mirror image."""
    depth = points[..., 2:] * (-1 if upward else 1)
    return np.concatenate([geometry.apply(transforms, points[..., :2]), depth], -1)


def moved_boxes(transforms: Array, boxes: Array) -> Array:
    """(..., 4) boxes. One that was reversed stays so, for the data check to find."""
    corners = geometry.apply(transforms, boxes.reshape(*boxes.shape[:-1], 2, 2))
    flipped = (transforms[..., :2].sum(-1) < 0)[..., None, :]
    return np.where(flipped, corners[..., ::-1, :], corners).reshape(boxes.shape)


def moved_curves(transform: Array, curves: tuple[Floats, ...], upward: bool) -> tuple[Floats, ...]:
    return tuple(moved(transform, curve, upward).astype(np.float32) for curve in curves)


def as_written(a: Annotation, to_pixels: Array, upward: bool) -> Annotation:
    """The annotation in a format's own coordinates."""
    back = geometry.invert(to_pixels)
    box = None if a.box is None else tuple(moved_boxes(back, np.array(a.box, float)).tolist())
    curves = moved_curves(back, a.curves, upward)
    return replace(a, points=moved(back, a.points, upward), box=box, curves=curves)
