"""The crop of the correlation filter paper: a square round the enlarged box."""

from dataclasses import dataclass

import numpy as np

from lineament.core.errors import require
from lineament.stages.crop import MAX_SIDE, Crop
from lineament.training.data.mean_shape import MeanShape
from lineament.training.settings import setting
from lineament.training.state import Trainer, TrainingState

CROPS = ("crop", "box")  # the kinds of trainer that make a Crop, for which they need no samples
_BORDER = 0.12  # of the side; nearer to the edge, a cosine window leaves nothing of a point


@dataclass(frozen=True)
class BoxTrainer(Trainer):
    """The box grows further if the mean shape would reach the border, as a jaw line does."""

    kind = "box"
    side: int = setting(128, 16, MAX_SIDE)
    enlarge: float = setting(0.2, 0, 2)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.side % 16 == 0, f"side is {self.side}; use a multiple of 16.")

    def resolution(self, mean: MeanShape) -> float:
        extent = max(1 + self.enlarge, float(abs(mean.points).max()) / (0.5 - _BORDER))
        return mean.size * self.side / extent

    def train(self, state: TrainingState) -> Crop:
        mean = state.samples.sources.mean
        size = self.resolution(mean)
        reference = mean.points * (size / mean.size) + (self.side - 1) / 2
        return Crop(reference.astype(np.float32), self.side, self.side, state.size / size)
