"""The mean shape, and where it stands in a crop."""

from dataclasses import dataclass

import numpy as np

from lineament.core.types import Array, Floats
from lineament.shapes import geometry


@dataclass(frozen=True)
class MeanShape:
    points: Floats  # (n, 2), in the unit box

    @classmethod
    def of(cls, shapes: Array, mirror: tuple[int, ...] | None) -> "MeanShape":
        """The mean of shapes in the unit box and, if the pairs are known, of their mirror images."""
        if mirror is not None:
            shapes = np.concatenate([shapes, shapes[:, mirror] * [-1, 1]])
        return cls(geometry.procrustes_mean(shapes).astype(np.float32))

    @property
    def size(self) -> float:
        """The object's size, the unit of every length in a recipe: the side of a square of the shape's area.

        A long shape, whose ends swing far when it turns, borrows from its length; a point, from its box.
        """
        sides = np.ptp(self.points, axis=0)
        return max(float(np.sqrt(sides.prod())), float(sides.max()) / 1.5, 0.25)

    def framed(self, size: float, margin: float) -> tuple[Floats, int, int]:
        """The shape at `size` pixels, centred in a crop with that margin; and the crop's height and width."""
        points = self.points * (size / self.size)
        width, height = np.ptp(points, axis=0) + 2 * margin * size
        width, height = max(round(width / 16), 1) * 16, max(round(height / 2), 4) * 2
        centred = (
            points - geometry.box_centre(geometry.bounding_box(points)) + [(width - 1) / 2, (height - 1) / 2]
        )
        return centred.astype(np.float32), height, width

    def frames(self, shapes: Array, box_frames: Array) -> Array:
        """Transforms from the unit box that lay the mean on each shape; one point only moves its box."""
        moved = box_frames.copy()
        moved[..., 2] += np.nanmean(shapes - geometry.apply(box_frames, self.points), axis=1)
        fitted = geometry.fit_similarity(self.points, shapes)
        sized = np.hypot(*fitted[..., 0].T) > 0.1 * np.hypot(*box_frames[..., 0].T)
        return np.where((sized & (np.isfinite(shapes[..., 0]).sum(1) >= 2))[:, None, None], fitted, moved)
