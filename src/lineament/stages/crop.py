"""The stage that looks again: a new crop, in which the current shape stands upright at a fixed size."""

from dataclasses import dataclass

import numpy as np

from lineament.compute.kernels import inner, kernel
from lineament.core.types import Floats
from lineament.stages.stage import ShapeBatch, Stage

MAX_SIDE = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Crop(Stage):
    """Moves the frame, not the shape. First in a cascade, it crops round the box."""

    kind = "crop"
    reference: Floats
    height: int
    width: int
    zoom: float  # old pixels in a new one, for shapes of a single point, which have no size of their own

    def __post_init__(self) -> None:
        self.coordinates("reference", None)
        self.whole("height", 8, MAX_SIDE)
        self.whole("width", 16, MAX_SIDE)
        self.number("zoom", 1e-6, 1e6)
        self.expect(self.height % 2 == 0 and self.width % 16 == 0, "a size that kernels cannot cut")

    def apply(self, batch: ShapeBatch) -> None:
        _realign(batch.shapes, batch.to_image, poses(batch.shapes, self.reference, float(self.zoom)))
        batch.reframed((self.height, self.width))

    def summary(self) -> str:
        return f"{self.width} x {self.height} pixels"


@inner
def _spread(shape: Floats) -> float:
    spread = 0.0
    for axis in range(shape.shape[1]):
        total = squares = 0.0
        for p in range(len(shape)):
            total, squares = total + shape[p, axis], squares + float(shape[p, axis]) ** 2
        spread += squares - total * total / len(shape)
    return spread


@kernel
def poses(shapes: Floats, reference: Floats, zoom: float) -> Floats:
    """(n, 4): the least-squares similarity from `reference` to each shape, as a + ib, then the shift."""
    out, count = np.empty((len(shapes), 4), np.float32), len(reference)
    for i in range(len(shapes)):
        rx = ry = sx = sy = dot = cross = norm = 0.0
        for p in range(count):
            x, y, u, v = float(reference[p, 0]), float(reference[p, 1]), shapes[i, p, 0], shapes[i, p, 1]
            rx, ry, sx, sy = rx + x, ry + y, sx + u, sy + v
            dot, cross, norm = dot + x * u + y * v, cross + x * v - y * u, norm + x * x + y * y
        rx, ry = rx / count, ry / count
        spread = norm - count * (rx * rx + ry * ry)
        a, b = (dot - rx * sx - ry * sy) / spread, (cross - rx * sy + ry * sx) / spread
        if not (spread > 1e-3 and a * a + b * b > 1e-20):
            a, b = zoom, 0.0
        elif shapes.shape[2] == 3:
            # An object that turns away looks narrower, but keeps its size in space.
            grow = np.sqrt(_spread(shapes[i]) / (_spread(reference) * (a * a + b * b)))
            a, b = a * grow, b * grow
        out[i, 0], out[i, 1] = a, b
        out[i, 2], out[i, 3] = sx / count - a * rx + b * ry, sy / count - b * rx - a * ry
    return out


@kernel
def _realign(shapes: Floats, to_image: Floats, to_old: Floats) -> None:
    for i in range(len(shapes)):
        a, b, tx, ty = to_old[i]
        shrink = 1 / (a * a + b * b)
        for p in range(shapes.shape[1]):
            x, y = shapes[i, p, 0] - tx, shapes[i, p, 1] - ty
            shapes[i, p, 0], shapes[i, p, 1] = (a * x + b * y) * shrink, (a * y - b * x) * shrink
            if shapes.shape[2] == 3:
                shapes[i, p, 2] *= np.sqrt(shrink)
        for row in to_image[i]:
            row[0], row[1], row[2] = (
                row[0] * a + row[1] * b,
                row[1] * a - row[0] * b,
                row[0] * tx + row[1] * ty + row[2],
            )
