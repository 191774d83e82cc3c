"""Training only the cascade of a recipe, on faces that are cut out once for all the rows of a table."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.reproduce.data import boxes_of
from lineament import Dataset
from lineament.core.images import read_image
from lineament.model.cascade import Cascade
from lineament.model.summary import channel_shares
from lineament.shapes.geometry import apply, box_frames, invert
from lineament.shapes.metrics import point_errors
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Samples
from lineament.training.data.sources import cut_sources
from lineament.training.recipe import read_recipe
from lineament.training.state import TrainingState

_SOURCE = 90  # pixels across a face that is cut out, which is more than any row's crop shows


class Lab:
    def __init__(self, train: Dataset, test: Dataset) -> None:
        self.layout, self.test, boxes = train.layout, test, boxes_of(train)
        mean = MeanShape.of(apply(invert(box_frames(boxes)), train.points), train.layout.mirror)
        self.sources = cut_sources(train, boxes[:, None], mean, _SOURCE, 0)
        self.images = [read_image(a.image)[None] for a in test.annotations]
        self.frames = box_frames(boxes_of(test))

    def train(self, recipe: Mapping[str, Any], after: Cascade | None = None) -> Cascade:
        """The recipe's stages. Those that `after` has already are not trained again."""
        plan, _ = read_recipe(recipe)
        state = TrainingState(
            Samples(self.sources, self.layout, plan.samples), 0, list(after.stages if after else ())
        )
        with threadpool_limits(1):
            for trainer in plan.stages[len(state.stages) :]:
                state.stages.append(trainer.train(state))
        others = state.samples.true_shapes(plan.starts - 1, state.rng())
        starts = np.concatenate([self.sources.mean.points[None], others])
        return Cascade(starts, 1.0, np.eye(2, 3, dtype=np.float32), tuple(state.stages))

    def measure(self, cascade: Cascade) -> dict[str, Any]:
        """(faces, points) errors, processor seconds for a face, and each channel's share of fern features."""
        owner, found = np.zeros(1, np.intp), []
        with threadpool_limits(1):
            cascade.run(self.images[0], owner, self.frames[:1])
            start = time.process_time()
            for image, frame in zip(self.images, self.frames, strict=True):
                found.append(cascade.run(image, owner, frame[None]).points()[0])
            seconds = (time.process_time() - start) / len(found)
        return {"errors": self.errors(np.array(found)), "prediction": seconds, **channel_shares(cascade)}

    def run(self, recipe: Mapping[str, Any], after: Cascade | None = None) -> dict[str, Any]:
        start = time.process_time()
        cascade = self.train(recipe, after)
        return {"training": time.process_time() - start} | self.measure(cascade)

    def errors(self, points: np.ndarray) -> np.ndarray:
        return point_errors(points, self.test.points, self.layout, "eye_centres")
