"""The cascade: from a box to a shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineament.channels.resampling import LUMA, Mix
from lineament.compute.kernels import kernel
from lineament.compute.vectors import full, load, store
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels
from lineament.stages.stage import ShapeBatch, Stage, check_stages, only_networks, run_stages

_LANES = 32


@dataclass(frozen=True, eq=False, repr=False)
class Cascade(Part):
    kind = "cascade"
    starts: Floats  # (k, points, 2 or 3) in the unit box; the first is the mean shape
    aspect: float  # the training boxes' height over their width
    from_detector: Floats  # (2, 3): the unit box of the training boxes, inside that of the model's detector
    stages: tuple[Stage, ...]
    basis: Floats | None = None  # (all points, points): for a low-rank shape, whose stages move only a few
    flat: bool = False  # whether results leave out the depths that the stages work with
    mix: Mix = LUMA
    retry: float = (
        0.0  # the points' mean score below which an object is fitted again, from where it was found
    )

    def __post_init__(self) -> None:
        count, points, dimensions = self.coordinates("starts", None, None)
        self.expect(1 <= count <= 100, f"{count} starts")
        self.array("from_detector", np.float32, 2, 3)
        self.expect(1e-6 < abs(np.linalg.det(self.from_detector[:, :2])) < 1e6, "a box of no size")
        self.number("retry", 0, 1)
        self.number("aspect", 1e-3, 1e3)
        check_stages(self, self.stages, (points, dimensions))
        whole = isinstance(self.mix, tuple) and list(map(type, self.mix)) == [int] * 3
        self.expect(whole and 0 < sum(map(abs, self.mix)) <= 16, "a bad mix of colours")
        self.expect(self.flat is False or (self.flat is True and self.basis is not None), "a bad `flat`")
        if self.basis is not None:
            self.array("basis", np.float32, None, points)

    @cached_property
    def mean(self) -> Floats:
        """(all points, 2 or 3) in the unit box."""
        mean = np.ascontiguousarray(self.whole_shapes(self.starts[0])[:, : 2 if self.flat else 3])
        mean.flags.writeable = False
        return mean

    def whole_shapes(self, points: Floats) -> Floats:
        """All points, from those that the stages move."""
        return points if self.basis is None else self.basis @ points

    def flat_and_deep(self, points: Floats) -> tuple[Floats, Floats | None]:
        """All points of (n, moved points, 2 or 3) shapes: their x and y, and any depths."""
        if self.basis is not None:
            flat, depths = _spread(points, self._by_point, len(self.basis))
            return flat, None if self.flat or points.shape[2] == 2 else depths
        return (points, None) if points.shape[2] == 2 else (points[..., :2].copy(), points[..., 2].copy())

    @cached_property
    def _by_point(self) -> Floats:
        """The basis in blocks of _LANES points: (blocks, moved points, _LANES)."""
        assert self.basis is not None
        padded = np.pad(self.basis, [(0, -len(self.basis) % _LANES), (0, 0)])
        return padded.reshape(-1, _LANES, padded.shape[1]).mT.copy()

    @cached_property
    def last_look(self) -> tuple[Stage, ...]:
        """The stages after the last crop, if a start that is close needs no others."""
        crops = [k for k, stage in enumerate(self.stages) if stage.kind == "crop"]
        stages = self.stages[crops[-1] + 1 :]
        return stages if only_networks(self.stages) and len(crops) > 1 and len(self.starts) == 1 else ()

    def whole_scores(self, scores: Floats) -> Floats:
        """A value for every point, from that of the moved point which it follows most."""
        return scores if self.basis is None else scores.take(self.leaders, axis=-1)

    @cached_property
    def leaders(self) -> Array:
        """For each of all points, the moved one that it follows most."""
        return np.arange(self.starts.shape[1]) if self.basis is None else np.argmax(self.basis, axis=1)

    @property
    def controls(self) -> Array:
        """Which of all points the stages move."""
        own = np.arange(self.starts.shape[1])
        return (
            own if self.basis is None else np.argmin((self.basis**2).sum(1)[:, None] - 2 * self.basis, axis=0)
        )

    def run(self, images: Pixels, owners: Array, frames: Array) -> ShapeBatch:
        """Fit an object in each frame. Several starts are combined by their median, as Cao et al. do."""
        count = len(self.starts)
        if count == 1:
            return run_stages(self.stages, ShapeBatch.start(images, owners, frames, self.starts, self.mix))
        shapes = np.tile(self.starts, (len(owners), 1, 1))
        every = run_stages(
            self.stages,
            ShapeBatch.start(images, owners.repeat(count), frames.repeat(count, axis=0), shapes, self.mix),
        )
        batch = every.take(np.arange(0, len(every), count))
        points = every.points().reshape(-1, *self.starts.shape)
        if every.present is not None and batch.present is not None:
            # Starts may reach different experts. A point that some of them placed comes from those alone.
            present = every.present.reshape(points.shape[:-1])
            batch.present[:] = present.any(1)
            points[~present & batch.present[:, None]] = np.nan
        batch.shapes[:] = batch.in_crop(
            (np.median if every.present is None else np.nanmedian)(points, axis=1)
        )
        return batch


@kernel
def _spread(points: Floats, by_point: Floats, count: int) -> tuple[Floats, Floats]:
    """`whole_shapes`, in a quarter of the time that BLAS takes for so thin a product."""
    flat, depths = np.empty((len(points), count, 2), np.float32), np.empty((len(points), count), np.float32)
    sums, moved = np.empty((3, _LANES), np.float32), points.shape[1]
    for i in range(len(points)):
        for block in range(len(by_point)):
            x = y = z = full(np.float32(0), _LANES)
            for p in range(moved):
                shares = load(by_point, (block * moved + p) * _LANES, _LANES)
                x, y = x + shares * points[i, p, 0], y + shares * points[i, p, 1]
                z = z + shares * points[i, p, points.shape[2] - 1]
            store(sums, 0, x)
            store(sums, _LANES, y)
            store(sums, 2 * _LANES, z)
            for k in range(min(_LANES, count - block * _LANES)):
                p = block * _LANES + k
                flat[i, p, 0], flat[i, p, 1], depths[i, p] = sums[0, k], sums[1, k], sums[2, k]
    return flat, depths
