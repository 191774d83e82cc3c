"""Training point stages, by ridge regression.

A network learns each label's slip by heart when there are few. One linear map for each point cannot, and so
puts the point where the labels put it on average.
"""

from dataclasses import replace
from functools import reduce
from typing import Annotated

import numpy as np
from msgspec import structs

from lineament.channels.orientation import HISTOGRAMS
from lineament.core.types import Array
from lineament.stages.histogram import PointStage
from lineament.training.data.samples import BATCH, Batch, Samples
from lineament.training.settings import within
from lineament.training.solvers.descent import CENTRE, SPREAD, NetworkTrainer, Plan
from lineament.training.state import Trainer, TrainingState
from lineament.training.trainers.histogram import Cell, SampleCount, sites_between

_FOLDS, _SHIFTS = 4, 16  # parts of the objects that check each other, and examples from each sample
_CONSTANT = 100.0  # an input so large that the penalty leaves its weight free


class PointTrainer(Trainer, frozen=True):
    kind = "points"
    solid = True
    cell: Cell = 0.006
    outer: Annotated[float, within(0.5, 4)] = 2.0
    samples: SampleCount = 16_000
    penalty: Annotated[float, within(0.001, 1000)] = 10.0

    def effort(self) -> float:
        return self.samples * 3e-4

    def train(self, state: TrainingState) -> PointStage:
        # The stage averages over the objects, so altered pictures would only blur what it looks for.
        plain = structs.replace(state.samples.settings, alter=False, fresh=True, balance=0.0)
        state = replace(
            state,
            samples=Samples(state.samples.sources, state.samples.layout, plain),
            rehearsal=None,
            _reached={},
        )
        count = len(state.reference)
        sites = sites_between(
            state, np.arange(count, dtype=np.int32).repeat(2).reshape(-1, 2), self.cell, self.outer
        )

        def moments(batch: Batch, rng: np.random.Generator) -> Array:
            """(folds, points, k, k) sums of products of histograms, a constant, and the way to the label."""
            labels, shapes, rows = batch.estimate.in_crop(batch.truth), batch.estimate.shapes, []
            for _ in range(_SHIFTS):
                ways = rng.normal(0, self.cell * state.size, (BATCH, count, 2))
                shapes[..., :2] = np.nan_to_num(labels[..., :2]) - ways
                levels = sites.describe(batch.estimate)[:, :, 0, :HISTOGRAMS] / SPREAD - CENTRE / SPREAD
                rows.append(np.dstack([levels, np.full((BATCH, count), _CONSTANT), ways]))
            table = (np.array(rows, np.float32) * np.isfinite(labels[..., :1])).transpose(2, 1, 0, 3)
            parts = (table[:, batch.objects % _FOLDS == fold] for fold in range(_FOLDS))
            return np.array(
                [own.mT @ own for own in (p.reshape(count, -1, p.shape[-1]) for p in parts)], float
            )

        total = reduce(np.add, state.map(moments, max(state.scaled(self.samples), 256)))
        weights = _ridge(total, self.penalty)
        solver = NetworkTrainer(sites.shape, [Plan(2, (1, 1), local=True)], 1, 0, 0, state.rng())
        [layer] = solver.layers
        layer.weights[:] = 0
        layer.weights[:, :HISTOGRAMS], layer.bias[:] = weights[:, :-1], weights[:, -1] * _CONSTANT
        return PointStage(sites, solver.export(np.zeros((1, *sites.shape), np.uint8)))


def _ridge(moments: Array, penalty: float) -> Array:
    """(points, inputs, 2). Each fold tells how far the answers of the others' fit are to be trusted.

    Along a smooth edge, or on a point that shows nothing, that trust is nil and the point stays.
    """
    inputs, cross = moments[..., :-2, :-2], moments[..., :-2, -2:]
    examples = inputs[..., -1:, -1:].sum(0) / _CONSTANT**2 + 1
    others = inputs.sum(0) - inputs + penalty * examples * np.eye(inputs.shape[-1])
    fits = np.linalg.solve(others, cross.sum(0) - cross)
    spread = (fits.mT @ inputs @ fits).sum(0) + 1e-6 * examples * np.eye(2)
    return fits.mean(0) @ np.linalg.solve(spread, (fits.mT @ cross).sum(0))
