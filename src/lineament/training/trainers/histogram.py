"""Training histogram stages, on a stream of samples that never repeats."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Annotated, Literal

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.errors import require
from lineament.core.layouts import Layout
from lineament.core.types import Array, Floats, Pixels
from lineament.shapes.metrics import placed_mean
from lineament.stages.histogram import HistogramStage, SiteNetwork, Sites
from lineament.stages.network import BLOCK
from lineament.training.data.samples import BATCH, Batch, Samples
from lineament.training.settings import within
from lineament.training.solvers.descent import NetworkTrainer, Plan
from lineament.training.solvers.muon import MuonTrainer
from lineament.training.state import Trainer, TrainingState

_SOLVERS = {"adam": (NetworkTrainer, 128), "muon": (MuonTrainer, 256)}  # with the examples in one step
_DEPTH_WEIGHT = 0.35  # a picture shows depth less well, so its errors would drown the others
_UNFOCUSED = 0.15  # the weight of the points that a stage does not focus on
_SHUFFLED = 256  # batches that are shuffled together
Examples = tuple[Pixels, Array]  # descriptors, and what the network should learn from them
# The bounds that every network on histograms shares, whatever its defaults.
SiteCount = Annotated[int, within(1, 256)]
Cell = Annotated[float, within(0.005, 0.5)]
Width = Annotated[int, within(BLOCK, 1024)]
LocalWidth = Annotated[int, within(BLOCK, 128)]
SampleCount = Annotated[int, within(1, 10**8)]
Repeats = Annotated[int, within(1, 16)]
Rate = Annotated[float, within(1e-5, 0.1)]
Decay = Annotated[float, within(0, 10)]
Dropout = Annotated[float, within(0, 0.8)]


class SiteNetworkTrainer(Trainer, frozen=True):
    """A network on histograms. Lengths are in object sizes. See docs/training.md."""

    sites: SiteCount = 68
    cell: Cell = 0.05
    outer: Annotated[float, within(0.5, 4)] = 2.0
    local: LocalWidth = 32
    hidden: tuple[Width, ...] = ()
    samples: SampleCount = 200_000
    repeats: Repeats = 2
    rate: Rate = 0.002
    decay: Decay = 0.5
    dropout: Dropout = 0.2
    focus: tuple[str, ...] = ()
    solver: Literal["adam", "muon"] = "adam"

    def __post_init__(self) -> None:
        whole = all(width % BLOCK == 0 for width in (self.local, *self.hidden))
        require(whole, f"local and hidden must be multiples of {BLOCK}.")

    def check(self, earlier: list[Trainer], samples: Samples) -> None:
        self.focused(samples.layout)

    def focused(self, layout: Layout) -> Array:
        """The points that sites are placed on, and whose errors count most."""
        named = [layout.select(name) for name in self.focus]
        return (
            np.unique(np.hstack(named)).astype(np.int32) if named else np.arange(len(layout), dtype=np.int32)
        )

    def effort(self) -> float:
        return self.samples * (100 + self.repeats * self.sites * self.local / 70) / 1e6

    def place_sites(self, state: TrainingState) -> Sites:
        if state.forerunner:
            return state.forerunner.sites
        layout, points = state.samples.layout, self.focused(state.samples.layout)
        marked = np.isin(points, list(chain(*layout.outlines, *layout.irises)))
        between = points[_spread_out(state.reference[points, :2], self.sites, marked)]
        return sites_between(state, between, self.cell, self.outer)

    def descend(
        self,
        state: TrainingState,
        sites: Sites,
        examples: Callable[[Batch, np.random.Generator], Examples],
        gradient: Callable[[Floats, Array], Array],
        outputs: int,
        output_scale: float = 1.0,
        extra: int = 0,
    ) -> SiteNetwork:
        """Learn from examples(batch, rng), by gradient(outputs, targets).

        A batch gives `repeats` examples for each of its samples, and `extra` more.
        """
        solver, step = _SOLVERS[self.solver]
        count, rng = max(state.scaled(self.samples), step), state.rng()
        plans = [
            Plan(self.local, (1, 1), local=True, dropout=self.dropout),
            *map(Plan, self.hidden),
            Plan(outputs),
        ]
        steps = count * (self.repeats * BATCH + extra) // (BATCH * step)
        trainer = solver(sites.shape, plans, steps, self.rate, self.decay, rng)
        if state.forerunner:
            trainer.start_from(state.forerunner.network, output_scale)
            trainer.rate *= state.pace
        typical = np.empty((0, *sites.shape), np.uint8)
        for inputs, targets in _blocks(state.map(examples, count, ahead=_SHUFFLED)):
            for rows in np.array_split(rng.permutation(len(inputs)), max(len(inputs) // step, 1)):
                trainer.step(inputs[rows], lambda out, wanted=targets[rows]: gradient(out, wanted))
            typical = np.concatenate([inputs[:1024], typical[:1024]])
            state.report(trainer.taken / trainer.steps)
        return SiteNetwork(sites, trainer.export(typical, output_scale))


class HistogramTrainer(SiteNetworkTrainer, frozen=True):
    kind = "histogram"
    solid = True
    shake: Annotated[float, within(0, 4)] = 0.7
    moves_all: bool = True  # or only the points in focus
    # Where there is a rehearsal: its share to the end, for movements that only it has enough of.
    rehearse: Annotated[float, within(0, 1)] = 0.0

    def train(self, state: TrainingState) -> HistogramStage:
        state = replace(state, rehearsed=(state.rehearsed[0], max(state.rehearsed[1], self.rehearse)))
        sites = self.place_sites(state)
        count = int(np.clip(state.scaled(self.samples) / 20, 256, 12_000))
        trial = state.map(lambda batch, _: (batch.residuals(), batch.mirrored), count)
        residuals, mirrored = map(np.concatenate, zip(*trial, strict=True))
        scale, lean = float(np.nanmean(abs(residuals))) + 1e-3, label_lean(residuals, mirrored)

        weights = np.full(len(sites.reference), _UNFOCUSED, np.float32)
        weights[self.focused(state.samples.layout)] = 1
        moved = ((weights == 1) | self.moves_all).astype(np.float32)[:, None]

        def examples(batch: Batch, rng: np.random.Generator) -> Examples:
            """The cascade fits its own training objects too well, so starts borrow each other's errors."""
            residuals, shapes = batch.residuals(), batch.estimate.shapes.copy()
            residuals[batch.mirrored] += lean
            borrowed, inputs, targets = np.nan_to_num(residuals), [], []
            for _ in range(self.repeats):
                amounts = rng.standard_normal((BATCH, 1, 1), np.float32) * self.shake
                shake = borrowed[rng.permutation(BATCH)] * amounts
                batch.estimate.shapes[:] = shapes + shake
                inputs.append(sites.describe(batch.estimate))
                targets.append((residuals - shake) * (moved / scale))
            return np.concatenate(inputs), np.concatenate(targets)

        gradient = partial(_distance_gradient, weights)
        return HistogramStage(self.descend(state, sites, examples, gradient, sites.reference.size, scale))


def sites_between(state: TrainingState, between: Array, cell: float, outer: float) -> Sites:
    edges = np.array([-1 - outer, -1, 0, 1, 1 + outer], np.float32) * np.float32(cell * state.size)
    return Sites(state.reference, between, edges, 127 / (0.25 * state.size))


def label_lean(residuals: Floats, mirrored: Array) -> Floats:
    """What a mirror does to the labels' bias. People place points a little to one side, 300-W's to the right.

    Left as it is, that bias is noise to the network, and the model then misses every label by it.
    """
    if not mirrored.any():
        return np.zeros_like(residuals[0])
    plain, flipped = (placed_mean(residuals[rows], 0) for rows in (~mirrored, mirrored))
    lean = np.nan_to_num(plain - flipped)
    # It shrinks to nothing where chance could explain it. Samples share pictures, hence the wide allowance.
    chance = 24 * np.nanmean(residuals**2) / len(residuals)
    return (lean * max(0, 1 - chance / ((lean**2).mean() + 1e-12))).astype(np.float32)


@kernel
def _distance_gradient(weights: Floats, outputs: Floats, targets: Floats) -> Floats:
    """Of the points' distances in the picture, which is the error that is reported, and of those in depth.

    A missing point has none.
    """
    gradient, (count, points, dimensions) = np.zeros_like(outputs), targets.shape
    for i in range(count):
        for p in range(points):
            at = p * dimensions
            dx, dy = outputs[i, at] - targets[i, p, 0], outputs[i, at + 1] - targets[i, p, 1]
            if dx == dx:
                gain = weights[p] / (np.sqrt(dx * dx + dy * dy) + np.float32(0.05))
                gradient[i, at], gradient[i, at + 1] = dx * gain, dy * gain
            if dimensions == 3 and targets[i, p, 2] == targets[i, p, 2]:
                dz = outputs[i, at + 2] - targets[i, p, 2]
                gradient[i, at + 2] = weights[p] * _DEPTH_WEIGHT * dz / (abs(dz) + np.float32(0.2))
    return gradient


def _blocks(examples: Iterator[Examples]) -> Iterator[Examples]:
    for first in examples:
        inputs, targets = zip(*chain([first], islice(examples, _SHUFFLED - 1)), strict=True)
        yield np.concatenate(inputs), np.concatenate(targets)


def _spread_out(reference: Floats, count: int, marked: Array) -> Array:
    """Up to `count` sites as far apart as can be: on points first, and then between two of them.

    They lie closer together on the `marked` points, which have edges to show, than on the others.
    """
    points = len(reference)
    pairs = np.column_stack(np.triu_indices(points) if count > points else [np.arange(points)] * 2)
    places, on_point = reference[pairs].mean(1), pairs[:, 0] == pairs[:, 1]
    appeal = np.where(marked[pairs[:, 0]], 1, 0.4)
    distance, chosen = np.linalg.norm(places - reference.mean(0), axis=1) + 1e3, []
    for k in range(min(count, len(pairs), 3 * points)):
        chosen.append(int(np.argmax(np.where(on_point | (k >= points), distance * appeal, -2))))
        distance = np.minimum(distance, np.linalg.norm(places - places[chosen[-1]], axis=1))
        distance[chosen] = -1
    return pairs[sorted(chosen)].astype(np.int32)
