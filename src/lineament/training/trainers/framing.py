"""Crops have nothing to learn: they follow from the mean shape."""

from typing import Annotated

import numpy as np

from lineament.core.errors import require
from lineament.stages.crop import MAX_SIDE, Crop
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Samples
from lineament.training.settings import within
from lineament.training.state import Trainer, TrainingState

CROPS = ("crop", "box")  # the kinds of trainer that make a Crop, for which they need no samples
_BORDER = 0.12  # of the side; nearer to the edge, a cosine window leaves nothing of a point


class CropTrainer(Trainer, frozen=True):
    kind = "crop"
    solid = True
    size: Annotated[float, within(8, 512)] = 96.0
    margin: Annotated[float, within(0, 2)] = 0.2

    def check(self, earlier: list[Trainer], samples: Samples) -> None:
        _, height, width = samples.sources.mean.framed(self.size, self.margin)
        require(
            max(height, width) <= MAX_SIDE,
            f"The crop is {width} x {height}; keep it within {MAX_SIDE} pixels.",
        )

    def resolution(self, mean: MeanShape) -> float:
        return self.size

    def train(self, state: TrainingState) -> Crop:
        return Crop(*state.samples.sources.mean.framed(self.size, self.margin), state.size / self.size)


class BoxTrainer(Trainer, frozen=True):
    """The filter paper's square round the enlarged box. It grows if the mean shape would reach its border."""

    kind = "box"
    side: Annotated[int, within(16, MAX_SIDE)] = 128
    enlarge: Annotated[float, within(0, 2)] = 0.2

    def __post_init__(self) -> None:
        require(self.side % 16 == 0, f"side is {self.side}; use a multiple of 16.")

    def resolution(self, mean: MeanShape) -> float:
        extent = max(1 + self.enlarge, float(abs(mean.points).max()) / (0.5 - _BORDER))
        return mean.size * self.side / extent

    def train(self, state: TrainingState) -> Crop:
        mean = state.samples.sources.mean
        size = self.resolution(mean)
        reference = mean.points * (size / mean.size) + (self.side - 1) / 2
        return Crop(reference.astype(np.float32), self.side, self.side, state.size / size)
