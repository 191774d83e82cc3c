"""Training a correlation filter cascade: every level in one pass over the samples, in constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Annotated

import numpy as np

from lineament.channels.channel import Channel
from lineament.channels.registry import find_channel
from lineament.channels.spectra import Band, to_complex, to_parts
from lineament.compute.threads import ordered_map
from lineament.core.errors import require
from lineament.core.types import Array, Floats
from lineament.stages.crop import MAX_SIDE, Crop
from lineament.stages.filters import FilterStage, Level, middle_of
from lineament.training.data.samples import BATCH, Batch, Samples
from lineament.training.settings import within
from lineament.training.solvers.correlation import SOLVERS, Solver
from lineament.training.solvers.spread import Spread
from lineament.training.state import Trainer, TrainingState
from lineament.training.trainers.framing import CROPS
from lineament.training.trainers.histogram import label_lean

_MEMORY = 4 * 2**30  # for the running sums
_BLOCK = 2**25  # bytes of maps that are added to the sums together


@dataclass(frozen=True, eq=False)
class _Plan:
    """How one level is learnt. Lengths are in cells."""

    solver: str
    size: int  # pixels
    support: int
    band: Band  # of the training patches
    shared: bool  # whether those are whole crops, the same for every point
    scanned: int  # the side of the crop, if the level searches all of it; else 0


class FilterTrainer(Trainer, frozen=True):
    """Lengths are in pixels of the crop. See docs/papers.md."""

    kind = "filters"
    channels: str = "gabor"
    levels: tuple[Annotated[int, within(4, MAX_SIDE)], ...] = (128, 64, 32, 16, 8)
    solvers: tuple[str, ...] = ("mccf",)
    cell: Annotated[int, within(1, 2)] = 2
    cycles: tuple[Annotated[int, within(1, MAX_SIDE)], ...] = (14, 7)
    window: Annotated[float, within(0, 4)] = 1.0
    variance: Annotated[float, within(0.1, 100)] = 4.0
    ridge: Annotated[float, within(1e-3, 1e7)] = 70.0
    jitter: Annotated[float, within(0, 0.5)] = 0.125
    search: Annotated[float, within(0.01, 0.5)] = 0.125
    pictures: Annotated[int, within(1, 1000)] = 1
    constraint: Annotated[float, within(0, 100)] = 0.0

    def __post_init__(self) -> None:
        count = len(self.levels)
        require(0 < count <= 16, f"There are {count} levels; list 1 to 16 sizes.")
        require(list(self.levels) == sorted(self.levels)[::-1], "levels must go from large to small.")
        for name in ("solvers", "cycles"):
            require(getattr(self, name), f"{name} is empty; list at least one, which later levels repeat.")
        require(len(self.solvers) <= count, f"There are {len(self.solvers)} solvers for {count} levels.")
        for solver in self.solvers:
            require(solver in SOLVERS, f"solvers has {solver!r}; use {', '.join(SOLVERS)}.")
        cells = self.channel.cells
        require(self.cell in cells, f"The {self.channels} channels need cell = {cells[0]}.")

    @property
    def channel(self) -> Channel:
        return find_channel(self.kind, self.channels)

    def check(self, earlier: list[Trainer], samples: Samples) -> None:
        bare, points = TrainingState(samples, 0), len(samples.layout)
        height, width = 0, 0
        for crop in (trainer.train(bare) for trainer in earlier if trainer.kind in CROPS):
            assert isinstance(crop, Crop)
            height, width = crop.height, crop.width
        require(
            self.levels[0] <= max(height, width),
            f"A filter of {self.levels[0]} pixels is larger than its crop of {width} x {height}. "
            "Use smaller levels or a larger crop.",
        )
        scans, channels = all(trainer.kind in CROPS for trainer in earlier), self.channel.depth
        needed = sum(
            4 * len(plan.band) * channels * (channels * (1 if plan.shared else points) + 2 * points)
            for plan in self._plans(max(height, width), scans)
        )
        require(
            needed <= _MEMORY,
            f"Filters for {points} points would need {needed / 2**30:.0f} GiB to train, and the limit is "
            f"{_MEMORY >> 30}. Use fewer cycles, smaller levels or the hog channels.",
        )

    def effort(self) -> float:
        return self.pictures * self.channel.depth * 0.6

    def _plans(self, crop: int, scans: bool) -> Iterator[_Plan]:
        """Unless earlier stages have placed the points, the first level searches the whole crop."""
        whole = crop // self.cell | 1
        for k, size in enumerate(self.levels):
            solver, cycles = self.solvers[: k + 1][-1], self.cycles[: k + 1][-1]
            support, scanned = size // self.cell | 1, whole if scans and k == 0 else 0
            if solver == "limited":
                side = scanned or min(2 * support - 1, whole)
                band = Band(side, side // 2, self.window)
            else:
                band = Band(support, min(cycles, support // 2), self.window)
            yield _Plan(solver, size, support, band, band.side == scanned, scanned)

    def train(self, state: TrainingState) -> FilterStage:
        points, rng = len(state.reference), state.rng()
        count, (height, width) = self.pictures * len(state.samples.sources), state.batch(0).estimate.size
        channels, spread = self.channel.depth, Spread(points)
        scans = all(isinstance(stage, Crop) for stage in state.stages)
        solvers = {
            plan: [
                SOLVERS[plan.solver](plan.band, channels, targets, self.ridge / count, plan.support)
                for targets in ([points] if plan.shared else [1] * points)
            ]
            for plan in self._plans(max(height, width), scans)
        }
        jobs = [(plan, point, solver) for plan, own in solvers.items() for point, solver in enumerate(own)]
        lean = np.zeros_like(state.reference)
        if state.samples.settings.alter and not scans:  # from the box, the labels' lean does not show
            trial = state.map(lambda batch, _: (batch.residuals(), batch.mirrored), min(count, 2048))
            lean = label_lean(*map(np.concatenate, zip(*trial, strict=True)))

        def read(batch: Batch, _: np.random.Generator) -> tuple[Floats, Floats, Floats]:
            truth = batch.estimate.in_crop(batch.truth) + lean * batch.mirrored[:, None, None]
            return batch.estimate.crops, truth, truth - batch.estimate.shapes

        batches = state.map(read, count)
        together = int(np.clip(_BLOCK * self.cell**2 // (4 * BATCH * height * width * channels), 1, 8))
        while block := list(islice(batches, together)):
            crops, truth, moves = map(np.concatenate, zip(*block, strict=True))
            spread.add(moves)
            strays = rng.standard_normal((len(jobs), len(crops), 2), np.float32).clip(-2, 2)
            add = partial(self._add, self._describe(crops), truth / self.cell)
            list(ordered_map(add, [(*job, own) for job, own in zip(jobs, strays, strict=True)]))
            state.report(jobs[0][2].count / count)
        levels = tuple(self._level(plan, own) for plan, own in solvers.items())
        constraint = spread.constraint(self.constraint) if self.constraint else None
        return FilterStage(state.reference, self.channels, self.cell, self.variance, levels, constraint)

    def _describe(self, crops: Floats) -> Floats:
        count, height, width = crops.shape
        maps = np.empty((count, height // self.cell, width // self.cell, self.channel.depth), np.float32)
        for i, own in enumerate(
            ordered_map(lambda crop: self.channel.prepare(crop, self.cell), crops[:, None])
        ):
            maps[i] = own
        return maps

    def _add(self, maps: Floats, truth: Floats, job: tuple[_Plan, int, Solver, Floats]) -> None:
        """Patches lie a little off their point, as they will in use."""
        plan, point, solver, strays = job
        if plan.shared:
            owners, centres = np.arange(len(maps)), middle_of(maps).repeat(len(maps), 0)
        else:
            owners = np.flatnonzero(np.isfinite(truth[:, point, 0]))
            truth = truth[owners, point, None]
            centres = truth[:, 0] + strays[owners] * np.float32(self.jitter * plan.size / self.cell)
        if len(owners):
            spectra, middles = self.channel.describe(maps, centres, owners, plan.band)
            spectra = spectra.reshape(len(plan.band), 2, len(owners), -1)
            targets = plan.band.gaussians(
                np.nan_to_num(truth - middles[:, None]), self.variance / self.cell**2
            )
            solver.add(spectra, targets * np.isfinite(truth[..., 0]), len(owners))

    def _level(self, plan: _Plan, solvers: list[Solver]) -> Level:
        filters, band = np.concatenate(list(ordered_map(lambda s: s.solve(), solvers)), axis=1), plan.band
        if plan.scanned and not plan.shared:
            filters, band = _padded(filters, band, plan.scanned)
        parts = np.stack([filters.real, filters.imag], 2)
        scales = np.maximum(abs(parts).max(axis=(2, 3)) / 127, 1e-20).astype(np.float32)
        weights = np.rint(parts / scales[..., None, None]).astype(np.int8)
        reach = band.side if plan.scanned else int(np.ceil(self.search * plan.size / self.cell)) + 1
        reach = min(reach, band.side // 2)
        return Level(
            plan.solver,
            plan.size,
            band.side,
            band.cycles,
            band.taper,
            reach,
            bool(plan.scanned),
            weights,
            scales,
        )


def _padded(filters: Array, band: Band, side: int) -> tuple[Array, Band]:
    """The same filters, with zeros round them, for patches of a larger side."""
    wide, margin = (
        Band(side, min(band.cycles * side // band.side, side // 2), band.taper),
        (side - band.side) // 2,
    )
    values = np.pad(band.synthesise(to_parts(filters), band.side // 2), [(margin, margin)] * 2 + [(0, 0)])
    gain = np.float32((band.window.max() / wide.window.max()) ** 2)
    return to_complex(wide.analyse(values * gain, windowed=False)).reshape(-1, *filters.shape[1:]), wide
