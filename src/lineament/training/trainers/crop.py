"""A crop has nothing to learn: it follows from the mean shape."""

from dataclasses import dataclass

from lineament.basics.errors import require
from lineament.stages.crop import MAX_SIDE, Crop
from lineament.training.course import Course, Trainer
from lineament.training.mean_shape import MeanShape
from lineament.training.samples import Samples
from lineament.training.settings import setting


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

    def train(self, course: Course) -> Crop:
        return Crop(*course.samples.sources.mean.framed(self.size, self.margin), course.size / self.size)
