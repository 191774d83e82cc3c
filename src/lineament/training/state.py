"""The state of training: the stages trained so far, and the samples as those stages leave them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from lineament.compute.threads import ordered_map
from lineament.core.parts import Part, walk
from lineament.core.types import Floats
from lineament.stages.crop import Crop
from lineament.stages.histogram import SiteNetwork
from lineament.stages.stage import ShapeBatch, Stage, run_stages
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import BATCH, Batch, Samples
from lineament.training.settings import Settings

_HANDOVER = 0.45, 0.75  # the part of a stage's training in which the rehearsal's share falls


@dataclass
class TrainingState:
    samples: Samples
    seed: int
    stages: list[Stage] = field(default_factory=list)
    report: Callable[[float], None] = lambda fraction: None  # how far the current stage has come
    effort: float = 1.0  # multiplies every number of samples
    rehearsal: Samples | None = None  # more, but less exact, and so learned from first
    inherited: Sequence[Part] = ()  # to go on from: a part for each stage, then for the confidence
    pace: float = 1.0  # multiplies the rate of networks that go on from those
    rehearsed: tuple[float, float] = (0.88, 0.08)  # its share at first, and at last
    _reached: dict[int, tuple[int, ShapeBatch]] = field(default_factory=dict)

    @property
    def reference(self) -> Floats:
        """The mean shape in the current crop."""
        return next(stage for stage in reversed(self.stages) if isinstance(stage, Crop)).reference

    @property
    def size(self) -> float:
        """The object's size in the current crop's pixels; before any crop, in the unit box."""
        return (self.samples.sources.mean.size, *self._sizes())[-1]

    def _sizes(self) -> list[float]:
        zooms = [stage.zoom for stage in self.stages if isinstance(stage, Crop)]
        return (self.samples.sources.mean.size / np.cumprod(zooms)).tolist()

    @property
    def forerunner(self) -> SiteNetwork | None:
        """The network that the one now in training goes on from."""
        parts = walk(tuple(self.inherited[len(self.stages) :][:1]))
        return next((part for part in parts if isinstance(part, SiteNetwork)), None)

    def rng(self, *key: int) -> np.random.Generator:
        """Random numbers that depend on the seed, the stage and `key`, and not on threads or on resuming."""
        return np.random.default_rng([self.seed, len(self.stages), len(key), *key])

    def scaled(self, count: int) -> int:
        """A number of samples that suits 3,000 objects, adjusted to the number that there are."""
        more = len(self.samples.sources) / 3000
        return int(count * self.effort * max(min(more**0.8, 1.5 * more**0.5), 0.05))

    def batch(self, index: int, progress: float = 1) -> Batch:
        """Batch number `index`, after the stages so far. Fresh samples differ from stage to stage."""
        fresh = self.samples.settings.fresh
        rng = self.rng(0, index) if fresh else np.random.default_rng([self.seed, index])
        rehearse = self.rehearsal and fresh and rng.random() < np.interp(progress, _HANDOVER, self.rehearsed)
        samples = self.rehearsal if rehearse and self.rehearsal else self.samples
        batch = samples.draw(index, rng, max(self._sizes(), default=np.inf) if fresh else np.inf)
        done, everyone = 0, np.arange(BATCH)
        if index in self._reached:
            images, (done, saved) = batch.estimate.images, self._reached[index]
            batch.estimate = saved.take(everyone)
            batch.estimate.images = images
        run_stages(self.stages[done:], batch.estimate)
        if not fresh:
            saved = batch.estimate.take(everyone)
            saved.images = saved.images[:0].copy()  # lets go of the pictures
            self._reached[index] = len(self.stages), saved
        return batch

    def map[Result](
        self, work: Callable[[Batch, np.random.Generator], Result], count: int, ahead: int = 0
    ) -> Iterator[Result]:
        """work(batch, rng) for enough batches to hold `count` samples, on every core, in order."""
        batches = -(-count // BATCH)
        return ordered_map(lambda i: work(self.batch(i, i / batches), self.rng(1, i)), range(batches), ahead)


class Trainer(Settings, frozen=True):
    """The settings of one stage of a recipe."""

    kind: ClassVar[str]
    solid: ClassVar[bool] = False  # whether it can train on points with a depth

    def check(self, earlier: list[Trainer], samples: Samples) -> None:
        """Refuse impossible settings, before any stage is trained."""

    def resolution(self, mean: MeanShape) -> float:
        """The object size, in pixels, at which the stage crops; 0 if it does not."""
        return 0

    def effort(self) -> float:
        """Roughly the seconds that it takes on 3,000 objects, to share out the progress bar."""
        return 0

    def train(self, state: TrainingState) -> Stage:
        raise NotImplementedError
