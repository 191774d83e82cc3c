"""Pose experts: a rough estimate of pose, or of any other label, picks one cascade for each object."""

from dataclasses import dataclass

import numpy as np

from lineament.core.parts import Part
from lineament.core.types import Array
from lineament.shapes import geometry
from lineament.stages.histogram import SiteNetwork
from lineament.stages.stage import ShapeBatch, Stage, run_stages


@dataclass(frozen=True, eq=False, repr=False)
class Expert(Part):
    """Stages for some of the points. They read the crop that they are given, until they cut their own."""

    kind = "expert"
    name: str
    points: Array
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        (count,) = self.array("points", np.int32, None)
        self.expect(count and (np.diff(self.points) > 0).all(), "points that are not in order")
        self.expect(self.stages and all(isinstance(stage, Stage) for stage in self.stages), "no stages")
        self.expect(
            all(stage.reference.shape == (count, 2) for stage in self.stages), "stages for other points"
        )

    def run(self, batch: ShapeBatch) -> None:
        """Fit every object. The other points are marked absent, and carried along for later stages."""
        own, before = run_stages(self.stages, narrowed(batch, self.points)), batch.shapes[:, self.points]
        after = batch.in_crop(own.points())
        batch.shapes[:] = geometry.apply(geometry.fit_similarity(before, after), batch.shapes)
        batch.shapes[:, self.points] = after
        batch.present = np.zeros(batch.shapes.shape[:2], bool)
        batch.present[:, self.points] = True if own.present is None else own.present
        if own.sharpness is not None:
            batch.sharpness = np.zeros(batch.shapes.shape[:2], np.float32)
            batch.sharpness[:, self.points] = own.sharpness


def narrowed(batch: ShapeBatch, points: Array) -> ShapeBatch:
    """A copy that holds only these points."""
    shapes, present, sharpness = (
        None if values is None else values.take(points, axis=1)
        for values in (batch.shapes, batch.present, batch.sharpness)
    )
    assert shapes is not None
    return ShapeBatch(
        batch.images, batch.owners, shapes, batch.to_image.copy(), batch.size, present, sharpness
    )


@dataclass(frozen=True, eq=False, repr=False)
class ExpertStage(Stage):
    kind = "experts"
    label: str
    estimator: SiteNetwork  # gives a logit for each expert
    experts: tuple[Expert, ...]

    def __post_init__(self) -> None:
        self.expect(isinstance(self.estimator, SiteNetwork), "no estimator")
        self.expect(all(isinstance(expert, Expert) for expert in self.experts), "no experts")
        self.expect(self.estimator.outputs == len(self.experts), "an estimator for other experts")
        object.__setattr__(self, "reference", self.estimator.sites.reference)
        for expert in self.experts:
            expert.array("points", np.int32, None, below=len(self.reference))

    def choose(self, batch: ShapeBatch) -> Array:
        """(n,): each object's expert."""
        return self.estimator(batch).argmax(1)

    def apply(self, batch: ShapeBatch) -> None:
        chosen = self.choose(batch)
        present = np.empty(batch.shapes.shape[:2], bool)
        for k in np.unique(chosen):
            rows = np.flatnonzero(chosen == k)
            own = batch.take(rows)
            self.experts[k].run(own)
            batch.shapes[rows], present[rows] = own.shapes, own.present
            if own.sharpness is not None:
                if batch.sharpness is None:
                    batch.sharpness = np.zeros(present.shape, np.float32)
                batch.sharpness[rows] = own.sharpness
        batch.present = present

    def summary(self) -> str:
        experts = ", ".join(f"{expert.name} ({len(expert.points)} points)" for expert in self.experts)
        return f"by {self.label}: {experts}; each has {', '.join(s.kind for s in self.experts[0].stages)}"
