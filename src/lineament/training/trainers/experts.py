"""Training pose experts: an estimator of the label, and the same stages on each expert's own samples."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import softmax

from lineament.core.layouts import Layout
from lineament.core.types import Array, Floats
from lineament.stages.crop import Crop
from lineament.stages.experts import Expert, ExpertStage, narrowed
from lineament.stages.histogram import SiteNetwork
from lineament.stages.stage import Stage, run_stages
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Batch, Samples
from lineament.training.data.subsets import Subset, SubsetSettings, subsets
from lineament.training.state import Trainer, TrainingState
from lineament.training.trainers.framing import CROPS
from lineament.training.trainers.histogram import (
    Cell,
    Examples,
    LocalWidth,
    SampleCount,
    SiteCount,
    SiteNetworkTrainer,
    Width,
)


class EstimatorTrainer(SiteNetworkTrainer, frozen=True):
    kind = "estimator"
    sites: SiteCount = 16
    cell: Cell = 0.12
    local: LocalWidth = 16
    hidden: tuple[Width, ...] = (64,)
    samples: SampleCount = 30_000
    repeats: Literal[1] = 1

    def learn(self, state: TrainingState, own: list[Subset]) -> SiteNetwork:
        """Cross-entropy. An object counts equally for each expert that holds it."""
        sites, wanted = self.place_sites(state), np.zeros((len(state.samples.sources.points), len(own)))
        for k, subset in enumerate(own):
            wanted[subset.objects, k] = 1
        wanted /= np.maximum(wanted.sum(1, keepdims=True), 1)

        def examples(batch: Batch, _: np.random.Generator) -> Examples:
            return sites.describe(batch.estimate), wanted[batch.objects]

        return self.descend(state, sites, examples, lambda out, shares: softmax(out, 1) - shares, len(own))


class ExpertTrainer(Trainer, frozen=True):
    """See docs/papers.md."""

    kind = "experts"
    label: str = "pose"
    mirror: bool = False
    experts: tuple[SubsetSettings, ...] = ()
    estimator: EstimatorTrainer = EstimatorTrainer()
    stages: tuple[Trainer, ...] = ()

    def check(self, earlier: list[Trainer], samples: Samples) -> None:
        earlier = [_Made(t.train(TrainingState(samples, 0))) if t.kind in CROPS else t for t in earlier]
        for subset in subsets(samples, self.label, self.experts):
            own = _of_points(_of_objects(samples, subset.objects, self.mirror), subset.points)
            for position, stage in enumerate(self.stages):
                stage.check([*earlier, *self.stages[:position]], own)

    def resolution(self, mean: MeanShape) -> float:
        return max(stage.resolution(mean) for stage in self.stages)

    def effort(self) -> float:
        return self.estimator.effort() + 1.3 * sum(stage.effort() for stage in self.stages)

    def train(self, state: TrainingState) -> ExpertStage:
        own, experts = subsets(state.samples, self.label, self.experts), []
        labelled = np.unique(np.concatenate([subset.objects for subset in own]))
        estimator = self.estimator.learn(_limited(state, labelled, self.mirror), own)

        def report(done: int, part: float) -> None:
            state.report((done + part) / (len(own) * len(self.stages)))

        for k, subset in enumerate(own):
            whole = _limited(state, subset.objects, self.mirror)
            inner = _ExpertState(
                _of_points(whole.samples, subset.points),
                state.seed,
                list(state.stages),
                effort=state.effort,
                whole=whole,
                points=subset.points,
            )
            for done, stage in enumerate(self.stages, k * len(self.stages)):
                inner.report = partial(report, done)
                inner.stages.append(stage.train(inner))
            experts.append(Expert(subset.name, subset.points, tuple(inner.stages[len(state.stages) :])))
        return ExpertStage(self.label, estimator, tuple(experts))


class _Made(Trainer, frozen=True):
    """A crop round all the points, which keeps its size for an expert that has only some."""

    kind = "crop"
    crop: Stage

    def train(self, state: TrainingState) -> Stage:
        return self.crop


@dataclass(kw_only=True)
class _ExpertState(TrainingState):
    """It begins with the stages of `whole`, which move all the points, and goes on with only `points`."""

    whole: TrainingState
    points: Array

    @property
    def reference(self) -> Floats:
        cropped = any(isinstance(stage, Crop) for stage in self.stages[len(self.whole.stages) :])
        return super().reference if cropped else self.whole.reference[self.points]

    def batch(self, index: int, progress: float = 1) -> Batch:
        # Another seed for each stage keeps samples fresh, although the stages of `whole` do not change.
        seed = self.seed + self.samples.settings.fresh * len(self.stages)
        batch = replace(self.whole, seed=seed).batch(index, progress)
        batch.estimate, batch.truth = narrowed(batch.estimate, self.points), batch.truth[:, self.points]
        run_stages(self.stages[len(self.whole.stages) :], batch.estimate)
        return batch


def _of_objects(samples: Samples, objects: Array, mirror: bool) -> Samples:
    """A mirror may change the label, as it does yaw, so it is used only where the recipe allows it."""
    layout = samples.layout if mirror else replace(samples.layout, mirror=None)
    return Samples(samples.sources.subset(objects), layout, samples.settings)


def _of_points(samples: Samples, points: Array) -> Samples:
    sources, layout = samples.sources, Layout(tuple(samples.layout.names[i] for i in points))
    sources = replace(sources, points=sources.points[:, points], mean=MeanShape(sources.mean.points[points]))
    return Samples(sources, layout, samples.settings)


def _limited(state: TrainingState, objects: Array, mirror: bool) -> TrainingState:
    """The same training state, for only these objects."""
    samples = _of_objects(state.samples, objects, mirror)
    state = replace(state, samples=samples, report=lambda _: None, inherited=(), _reached={})
    if isinstance(state, _ExpertState):
        state.whole = _limited(state.whole, objects, mirror)
    return state
