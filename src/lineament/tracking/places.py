"""Where an object stands in a frame: its centre, size and roll."""

from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.types import Array, Box, Floats
from lineament.stages.crop import poses


class Place(NamedTuple):
    """The similarity z -> factor * z + centre, from the model's unit box to the image."""

    factor: complex
    centre: complex

    @classmethod
    def of(cls, points: Floats, depths: Floats | None, mean: Floats, size: float) -> "Place":
        """Where a shape stands. A single point has no size of its own, and keeps `size`."""
        shape = points if depths is None else np.column_stack([points, depths])
        if np.isnan(shape.sum()):
            known = ~np.isnan(shape).any(1)
            shape, mean = shape[known], mean[known]
            mean.flags.writeable = False  # as in a cascade, which saves compiling the kernel again
        a, b, x, y = poses(shape[None], mean, size)[0].tolist()
        return cls(complex(a, b), complex(x, y))

    def boxed(self, points: Floats, mean: Floats) -> "Place":
        """In profile 3-D points crowd towards the nose, but a cascade starts from the box round them."""
        if mean.shape[1] == 2:
            return self
        turn = self.factor / self.size
        return Place(self.factor, turn * _middle(points, turn) - self.factor * _middle(mean, 1 + 0j))

    @classmethod
    def at(cls, frame: Array) -> "Place":
        return cls(complex(*frame[:, 0]), complex(*frame[:, 2]))

    @property
    def size(self) -> float:
        return abs(self.factor)

    @property
    def frame(self) -> Array:
        a, t = self
        return np.array([[a.real, -a.imag, t.real], [a.imag, a.real, t.imag]])

    def box(self, aspect: float, share: float = 1) -> Box:
        """Round the turned oval that is `aspect` times as high as wide, and `share` of the full size."""
        a = self.factor * share / (1 + aspect)
        half = complex(abs(complex(a.real, aspect * a.imag)), abs(complex(a.imag, aspect * a.real)))
        low, high = self.centre - half, self.centre + half
        return low.real, low.imag, high.real, high.imag

    def box_round(self, points: Floats, aspect: float) -> Box:
        """The box, widened where points lie outside it."""
        own, (left, top, right, bottom) = self.box(aspect), _extent(points, 1 + 0j)
        return min(own[0], left), min(own[1], top), max(own[2], right), max(own[3], bottom)

    def distance(self, other: "Place") -> float:
        """How far the centre moves, or the rim by turning and growing, in sizes."""
        return max(abs(other.centre - self.centre), abs(other.factor - self.factor) / 2) / self.size

    def covers(self, other: "Place") -> bool:
        """Whether they are too close to be two objects."""
        return abs(other.centre - self.centre) < 0.3 * max(self.size, other.size)


def _middle(points: Floats, turn: complex) -> complex:
    left, top, right, bottom = _extent(points, turn)
    return complex(left + right, top + bottom) / 2


@kernel
def _extent(points: Floats, turn: complex) -> Box:
    """The box round the points that are not missing, along axes that are turned by `turn`."""
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for p in range(len(points)):
        z = complex(points[p, 0], points[p, 1]) * turn.conjugate()
        if not np.isnan(z.real):
            left, top, right, bottom = (
                min(left, z.real),
                min(top, z.imag),
                max(right, z.real),
                max(bottom, z.imag),
            )
    return left, top, right, bottom
