"""Training explicit shape regression: super-sampling, sub-sampling, and one regressor after another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np

from lineament.channels.registry import find_channel
from lineament.channels.resampling import as_images
from lineament.compute.kernels import clamp, kernel
from lineament.compute.threads import ordered_map
from lineament.core.errors import require
from lineament.core.types import Array, Floats, Pixels
from lineament.shapes.geometry import as_complex
from lineament.stages.crop import poses
from lineament.stages.ferns import FernStage, Probes, Regressor
from lineament.training.data.samples import BATCH, Batch
from lineament.training.settings import within
from lineament.training.solvers.boosting import Booster
from lineament.training.state import Trainer, TrainingState
from lineament.training.trainers.histogram import label_lean

_MEMORY = 2**30  # for the crops, and again for the table of samples by columns
_BLOCK = 256  # samples that are read together
_MAX_COLUMNS = 8192  # their covariance grows with the square


@dataclass
class _Pictures:
    """Crops that each hold several starts, so that super-sampling cuts no more of them."""

    crops: Pixels  # (m, height, width)
    truth: Floats  # (m, points, 2)
    shapes: Floats  # (m, starts, points, 2)
    mirrored: Array  # (m,)

    def straighten(self) -> None:
        """Give mirrored labels the bias of the others. The nearer the shapes are, the better it shows."""
        self.truth[self.mirrored] += label_lean(self.truth - self.shapes.mean(1), self.mirrored)

    def read(self, rows: Array, probes: tuple[Probes, ...], reference: Floats) -> Iterator[Floats]:
        """For each channel, the columns of these pictures' starts."""
        crops, shapes = self.crops[rows].astype(np.float32), self.shapes[rows].reshape(-1, *reference.shape)
        turns, prepared = poses(shapes, reference, 1.0), cache(lambda prepare: prepare(crops))
        for group in probes:
            yield np.ascontiguousarray(group.read(prepared, shapes, turns, self.shapes.shape[1]), np.float32)


class FernTrainer(Trainer, frozen=True):
    """The defaults are the paper's T, K, F, p, beta, super- and sub-sampling. See docs/papers.md."""

    kind = "ferns"
    channels: tuple[str, ...] = ("pixel", "region", "gradient")
    rounds: Annotated[int, within(1, 100)] = 10
    ferns: Annotated[int, within(1, 5000)] = 500
    depth: Annotated[int, within(1, 8)] = 5
    positions: Annotated[int, within(2, 2000)] = 400
    shrinkage: Annotated[float, within(0, 1e6)] = 1000.0
    pictures: Annotated[int, within(1, 1000)] = 1
    supersample: Annotated[int, within(1, 1000)] = 20
    subsample: Annotated[float, within(0.01, 1)] = 0.6
    radius: tuple[Annotated[float, within(0.001, 2)], ...] = (0.4, 0.15)
    region: Annotated[float, within(0, 0.5)] = 0.04
    components: Annotated[int, within(1, 512)] = 64

    def __post_init__(self) -> None:
        require(
            0 < len(self.channels) == len(set(self.channels)), "Name at least one channel, and each once."
        )
        require(len(self.radius) in (1, 2), "radius lists the first round's and the last round's.")
        require(
            self._columns <= _MAX_COLUMNS,
            f"These channels and positions give {self._columns} candidates; the limit is {_MAX_COLUMNS}.",
        )

    @property
    def _columns(self) -> int:
        return sum(self._pairs(name) or self.positions for name in self.channels)

    def _pairs(self, channel: str) -> int:
        """Without the fast covariance form, only a sample of the p * p pairs can be candidates."""
        return 4 * self.positions if find_channel("ferns", channel).compare else 0

    def effort(self) -> float:
        return self.rounds * self.pictures * self.supersample * (self._columns + 2 * self.ferns) / 30_000

    def train(self, state: TrainingState) -> FernStage:
        rng, regressors = state.rng(), []
        pictures = self._gather(state, rng)
        for done, radius in enumerate(np.geomspace(self.radius[0], self.radius[-1], self.rounds), 1):
            probes = tuple(self._place_probes(name, radius, state, rng) for name in self.channels)
            regressors.append(self._regress(pictures, probes, state.reference, rng))
            pictures.straighten()
            state.report(done / self.rounds)
        return FernStage(state.reference, tuple(regressors))

    def _gather(self, state: TrainingState, rng: np.random.Generator) -> _Pictures:
        """Super-sampling: all but a picture's first start lie as far off as another sample's true shape."""
        (height, width), points = state.batch(0).estimate.size, state.reference.shape
        # A small data set is seen more often, or the shrinkage would leave nothing of its leaves.
        wanted = self.pictures * max(len(state.samples.sources), state.scaled(3000))
        room = _MEMORY // (self._columns + 24 * state.reference.size)
        count = -(-min(wanted, _MEMORY // (height * width), room) // BATCH) * BATCH
        crops, mirrored = np.empty((count, height, width), np.uint8), np.empty(count, bool)
        truth, shapes = np.empty((2, count, *points), np.float32)

        def cut(batch: Batch, _: np.random.Generator) -> tuple[Array, ...]:
            estimate = batch.estimate
            return (
                as_images(estimate.crops)[..., 0],
                estimate.in_crop(batch.truth),
                estimate.shapes,
                batch.mirrored,
            )

        for i, parts in enumerate(state.map(cut, count)):
            own = slice(i * BATCH, (i + 1) * BATCH)
            crops[own], truth[own], shapes[own], mirrored[own] = parts
        starts = int(np.clip(room // count, 1, self.supersample))
        borrowed = np.nan_to_num(truth - shapes)[rng.integers(count, size=(count, starts))]
        borrowed[:, 0] = 0
        return _Pictures(crops, truth, shapes[:, None] + borrowed, mirrored)

    def _place_probes(
        self, channel: str, radius: float, state: TrainingState, rng: np.random.Generator
    ) -> Probes:
        count, size = self.positions, state.size
        offsets = radius * size * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        return Probes(
            channel,
            rng.integers(len(state.reference), size=count, dtype=np.int32),
            np.column_stack([offsets.real, offsets.imag]).astype(np.float32),
            rng.uniform(0, self.region * size, (count, 2)).astype(np.float32),
            rng.integers(count, size=(self._pairs(channel), 2), dtype=np.int32),
        )

    def _regress(
        self, pictures: _Pictures, probes: tuple[Probes, ...], reference: Floats, rng: np.random.Generator
    ) -> Regressor:
        """Equation 3, on a random share of the pictures. Every picture's shapes move."""
        order, starts = rng.permutation(len(pictures.crops)), pictures.shapes.shape[1]
        table, unit = _tabulate(pictures, order, probes, reference)
        shapes = pictures.shapes[order]
        turns = as_complex(poses(shapes.reshape(-1, *reference.shape), reference, 1.0)).reshape(-1, starts, 1)
        upright = (pictures.truth[order, None] - shapes).view(np.complex64)[..., 0] / turns
        residuals = np.nan_to_num(upright.view(np.float32)).reshape(-1, reference.size)
        basis = np.linalg.eigh((residuals.T @ residuals).astype(float))[1].T[::-1][: self.components]
        basis = np.pad(basis, [(0, -len(basis) % 8), (0, 0)]).astype(np.float32)
        wanted = residuals @ basis.T
        booster = Booster(table, wanted.copy(), max(round(self.subsample * len(order)), 1) * starts, probes)
        ferns = [booster.add(self.depth, self.shrinkage, rng) for _ in range(self.ferns)]
        moves = ((wanted - booster.residuals) @ basis).view(np.complex64).reshape(upright.shape) * turns
        pictures.shapes[order] = shapes + moves[..., None].view(np.float32)
        tests, cuts, leaves = map(np.array, zip(*ferns, strict=True))
        scales, spare = np.maximum(abs(leaves).max(axis=(1, 2)), 1e-12) / 127, (0, -len(basis) % 16)
        whole = np.pad(np.rint(leaves / scales[:, None, None]).astype(np.int8), [(0, 0), (0, 0), spare])
        thresholds = (cuts * unit[tests[..., 0]]).astype(np.float32)
        return Regressor(probes, tests, thresholds, whole, scales, np.pad(basis, [spare, (0, 0)]))


def _tabulate(
    pictures: _Pictures, order: Array, probes: tuple[Probes, ...], reference: Floats
) -> tuple[Array, Array]:
    """The (columns, samples) table as int8, and what one step of each column is."""
    starts, widths = pictures.shapes.shape[1], [group.columns for group in probes]
    step, units = -(-_BLOCK // starts), []
    for group, values in zip(probes, pictures.read(order[: max(step, 16)], probes, reference), strict=True):
        require(np.isfinite(values).all(), f"Channel {group.channel!r} gave NaN or infinity.")
        units.append(max(float(np.quantile(abs(values), 0.999)), 1e-6) / 127)
    table = np.empty((sum(widths), len(order) * starts), np.int8)
    parts = np.split(table, np.cumsum(widths)[:-1])

    def fill(first: int) -> None:
        columns = pictures.read(order[first : first + step], probes, reference)
        for part, values, unit in zip(parts, columns, units, strict=True):
            _enter(values, 1 / unit, part, first * starts)

    list(ordered_map(fill, range(0, len(order), step)))
    return table, np.repeat(units, widths)


@kernel
def _enter(values: Floats, gain: float, table: Array, first: int) -> None:
    whole, flat = np.empty(values.size, np.int8), values.ravel()
    for k in range(len(flat)):
        whole[k] = np.int32(np.rint(clamp(flat[k] * np.float32(gain), np.float32(-127), np.float32(127))))
    count, width = values.shape
    for j in range(width):
        row = table[j, first : first + count]
        for i in range(count):
            row[i] = whole[np.uintp(i * width + j)]
