"""Where an object stands in a frame: its centre, size and roll."""

from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import inner, kernel
from lineament.core.types import Array, Box, Floats
from lineament.stages.crop import poses

Frame = tuple[tuple[float, float, float], tuple[float, float, float]]
_FLAT = np.empty(0, np.float32)

# The share of its last step that a face should repeat: one that stops dead must stay within reach too.
MOMENTUM = 0.7


class Place(NamedTuple):
    """The similarity z -> factor * z + centre, from the model's unit box to the image."""

    factor: complex
    centre: complex

    @classmethod
    def of(cls, points: Floats, depths: Floats | None, mean: Floats, size: float) -> tuple[Place, Place]:
        """Where a shape stands, and where its box does. A single point has no size, and keeps `size`.

        They differ in 3-D: in profile the points crowd towards the nose, but a cascade starts from their box.
        """
        factor, centre, middle = _stand(points, _FLAT if depths is None else depths, mean, size)
        return cls(factor, centre), cls(factor, middle)

    @classmethod
    def at(cls, frame: Array) -> Place:
        (a, _, x), (b, _, y) = frame.tolist()
        return cls(complex(a, b), complex(x, y))

    def holding(self, inner: Place) -> Place:
        """Where a place within this one's unit box lies in the image."""
        return Place(self.factor * inner.factor, self.factor * inner.centre + self.centre)

    @property
    def size(self) -> float:
        return abs(self.factor)

    @property
    def frame(self) -> Frame:
        a, t = self
        return (a.real, -a.imag, t.real), (a.imag, a.real, t.imag)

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

    def distance(self, other: Place) -> float:
        """How far the centre moves, or the rim by turning and growing, in sizes."""
        return max(abs(other.centre - self.centre), abs(other.factor - self.factor) / 2) / self.size

    def covers(self, other: Place) -> bool:
        """Whether they are too close to be two objects."""
        return abs(other.centre - self.centre) < 0.3 * max(self.size, other.size)


@kernel
def _stand(points: Floats, depths: Floats, mean: Floats, size: float) -> tuple[complex, complex, complex]:
    """The factor, the centre and the box's centre, from the points that are not missing."""
    shape, rest, known = np.empty((1, *mean.shape), np.float32), np.empty(mean.shape, np.float32), 0
    for p in range(len(points)):
        for axis in range(mean.shape[1]):
            shape[0, known, axis], rest[known, axis] = (
                points[p, axis] if axis < 2 else depths[p],
                mean[p, axis],
            )
        known += not np.isnan(points[p, 0])
    a, b, x, y = poses(shape[:, :known], rest[:known], size)[0]
    factor, centre = complex(a, b), complex(x, y)
    if not len(depths):
        return factor, centre, centre
    turn = factor / abs(factor)
    return factor, centre, turn * _middle(points, turn) - factor * _middle(rest[:known], 1 + 0j)


@inner
def _middle(points: Floats, turn: complex) -> complex:
    left, top, right, bottom = _extent(points, turn)
    return complex(left + right, top + bottom) / 2


@kernel
def _extent(points: Floats, turn: complex) -> Box:
    """The box round the points that are not missing, along axes that are turned by `turn`."""
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for p in range(len(points)):
        x = points[p, 0] * turn.real + points[p, 1] * turn.imag
        y = points[p, 1] * turn.real - points[p, 0] * turn.imag
        # NaN fails every comparison.
        left, right = x if x < left else left, x if x > right else right
        top, bottom = y if y < top else top, y if y > bottom else bottom
    return left, top, right, bottom
