"""The mean shape, and where it stands in a crop."""

from dataclasses import dataclass

import numpy as np

from lineament.core.types import Array, Floats
from lineament.shapes import geometry
from lineament.shapes.rotations import fit_rotation

_ENOUGH = 10_000  # shapes for a mean


@dataclass(frozen=True)
class MeanShape:
    points: Floats  # (n, 2 or 3), in the unit box
    whole_size: float = 0  # if these are only some of the object's points

    @classmethod
    def of(cls, shapes: Array, mirror: tuple[int, ...] | None) -> MeanShape:
        """The mean of shapes in the unit box and, if the pairs are known, of their mirror images."""
        shapes = shapes[:: len(shapes) // _ENOUGH + 1]
        if mirror is not None:
            shapes = np.concatenate([shapes, shapes[:, mirror] * [-1, 1, 1][: shapes.shape[2]]])
        mean = geometry.procrustes_mean(shapes)
        return cls((_solid(mean, shapes) if shapes.shape[2] == 3 else mean).astype(np.float32))

    @property
    def size(self) -> float:
        """The object's size, the unit of every length in a recipe: the side of a square of the shape's area.

        A long shape, whose ends swing far when it turns, borrows from its length; a point, from its box.
        """
        sides = np.ptp(self.points[:, :2], axis=0)
        return self.whole_size or max(float(np.sqrt(sides.prod())), float(sides.max()) / 1.5, 0.25)

    def framed(self, size: float, margin: float) -> tuple[Floats, int, int]:
        """The shape at `size` pixels, centred in a crop with that margin; and the crop's height and width."""
        points = self.points * (size / self.size)
        width, height = np.ptp(points[:, :2], axis=0) + 2 * margin * size
        width, height = max(round(width / 16), 1) * 16, max(round(height / 2), 4) * 2
        points[:, :2] -= geometry.box_centre(geometry.bounding_box(points))
        points[:, :2] += [(width - 1) / 2, (height - 1) / 2]
        return points.astype(np.float32), height, width

    def frames(self, shapes: Array, box_frames: Array) -> Array:
        """Transforms from the unit box that lay the mean on each shape; one point only moves its box."""
        moved = box_frames.copy()
        moved[..., 2] += np.nanmean(shapes - geometry.apply(box_frames, self.points), axis=1)[:, :2]
        fitted = geometry.fit_similarity(self.points, shapes)
        if shapes.shape[2] == 3:
            fitted = _unforeshortened(fitted, self.points, shapes)
        sized = np.hypot(*fitted[..., 0].T) > 0.1 * np.hypot(*box_frames[..., 0].T)
        return np.where((sized & (np.isfinite(shapes[..., 0]).sum(1) >= 2))[:, None, None], fitted, moved)


def _solid(flat: Array, shapes: Array) -> Array:
    """Views from many sides average to a squashed shape, so each is first turned to face as that one does."""
    whole, centre = shapes[np.isfinite(shapes).all((1, 2))], flat.mean(0)
    whole, mean = whole - whole.mean(1, keepdims=True), flat - centre
    for _ in range(3 if len(whole) and len(flat) > 3 else 0):
        mean = np.nanmean([mean, *(whole @ fit_rotation(mean, whole))], axis=0)
    return mean + centre


def _unforeshortened(frames: Array, mean: Array, shapes: Array) -> Array:
    """The frames at the scale that each shape has in space, as a crop measures it."""
    placed = geometry.apply(frames, mean) + 0 * shapes
    zoom = np.sqrt(np.nanvar(shapes, axis=1).sum(1) / (np.nanvar(placed, axis=1).sum(1) + 1e-12))
    centres = geometry.as_complex(np.nanmean(shapes, axis=1))
    return geometry.compose(geometry.similarity(zoom, centres * (1 - zoom)), frames)
