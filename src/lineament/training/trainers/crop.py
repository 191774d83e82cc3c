"""A crop has nothing to learn: it follows from the mean shape."""

from dataclasses import dataclass

from lineament.core.errors import require
from lineament.stages.crop import MAX_SIDE, Crop
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Samples
from lineament.training.settings import setting
from lineament.training.state import Trainer, TrainingState


@dataclass(frozen=True)
class CropTrainer(Trainer):
    kind = "crop"
    size: float = setting(96.0, 8, 512)
    margin: float = setting(0.2, 0, 2)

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
