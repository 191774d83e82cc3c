"""Confidence: how likely it is that a fit, and each of its points, is right."""

from dataclasses import dataclass

import numpy as np

from lineament.core.parts import Part
from lineament.core.types import Floats
from lineament.stages.histogram import SiteNetwork
from lineament.stages.stage import ShapeBatch


@dataclass(frozen=True, eq=False, repr=False)
class Confidence(Part):
    """Probabilities that the error is within the failure threshold, calibrated on held-out objects."""

    kind = "confidence"
    classifier: SiteNetwork  # gives a logit for each point, then one for the whole
    calibration: Floats  # (2, 3): for points and for the whole, the weights of the logit, sharpness and 1

    def __post_init__(self) -> None:
        self.expect(isinstance(self.classifier, SiteNetwork), "no classifier")
        self.expect(
            self.classifier.outputs == len(self.classifier.sites.reference) + 1, "outputs for other points"
        )
        self.array("calibration", np.float32, 2, 3)
        # Halved, since the logistic function of x is (1 + tanh(x / 2)) / 2, which cannot overflow.
        object.__setattr__(
            self, "_terms", tuple(self.calibration.repeat([self.classifier.outputs - 1, 1], 0).T / 2)
        )

    def __call__(self, batch: ShapeBatch) -> Floats:
        """(n, points + 1)."""
        of_logit, of_sharpness, constant = self._terms  # type: ignore[attr-defined]
        halves = self.classifier(batch) * of_logit + constant
        if batch.sharpness is not None:
            halves += sharpness(batch) * of_sharpness
        return np.tanh(halves) * 0.5 + 0.5


def sharpness(batch: ShapeBatch) -> Floats:
    """(n, points + 1): how sharp each point's correlation peak is, then their mean; zero without filters."""
    peaks = np.zeros(batch.shapes.shape[:2], np.float32) if batch.sharpness is None else batch.sharpness
    return np.concatenate([peaks, peaks.mean(axis=1, keepdims=True)], axis=1)
