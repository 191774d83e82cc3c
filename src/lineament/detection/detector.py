"""Detectors: from an image to boxes. The trained one scans a pyramid, then verifies its finds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineament.core.parts import Part
from lineament.core.types import Array, Pixels
from lineament.detection.boxes import size_priors, suppress
from lineament.detection.scanner import MAX_OBJECTS, Scanner
from lineament.detection.windows import Verifier
from lineament.shapes.geometry import box_frames, box_size, compose, similarity

# A close call, within this many logits of sure, gets four more looks: nearer, further, and turned both ways.
_CLOSE_CALL = 1.5
_VIEWS = similarity(np.array([1.13, 0.89, 0.89, 1.13]) * np.exp([0.15j, -0.15j, 0.15j, -0.15j]))
_MIRRORED_VIEWS = _VIEWS * np.array([[1, 1, 1], [-1, 1, 1]] * 2)[:, None]
_SECOND_LOOK = 1.0  # logits by which a first look may fall short
SOFTNESS = 2.0  # spreads the chances, so that they still rank faces that are all but certain


class Found(NamedTuple):
    boxes: Array  # (n, 4), the likeliest first
    chances: Array  # (n,) that each is an object, which its score cannot exceed
    sure: Array  # (n,); a box that is not sure counts only if the landmarks fit it well

    @classmethod
    def certain(cls, boxes: Array) -> Found:
        return cls(boxes, np.ones(len(boxes)), np.ones(len(boxes), bool))


class Detector(Part):
    def find(self, pixels: Pixels, min_size: float) -> Found:
        raise NotImplementedError

    def default_min_size(self, width: int, height: int) -> float:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class WholeImage(Detector):
    """For pictures that each show one specimen."""

    kind = "whole-image"

    def default_min_size(self, width: int, height: int) -> float:
        return 12

    def find(self, pixels: Pixels, min_size: float) -> Found:
        height, width, _ = pixels.shape
        boxes = np.array([[-0.5, -0.5, width - 0.5, height - 0.5]])[: int((width + height) / 2 >= min_size)]
        return Found.certain(boxes)


@dataclass(frozen=True, eq=False, repr=False)
class WindowDetector(Detector):
    kind = "window-detector"
    scanner: Scanner
    verifier: Verifier
    symmetric: bool  # whether the object's mirror image is such an object too
    doubtful: float  # the logit from which a box is offered to the landmarks
    sure: float  # the logit from which it counts whatever they say
    smallest: float = 1 / 50  # of the image's longer side: the default min_size
    caution: float = 0.0  # the weight of `size_prior` in the logits

    def __post_init__(self) -> None:
        self.expect(
            isinstance(self.scanner, Scanner) and isinstance(self.verifier, Verifier), "the wrong parts"
        )
        self.number("doubtful", -100, 100)
        self.number("sure", -100, 100)
        self.number("smallest", 1 / MAX_OBJECTS, 1)
        self.number("caution", 0, 100)

    def default_min_size(self, width: int, height: int) -> float:
        return max(32, max(width, height) * self.smallest)

    def find(self, pixels: Pixels, min_size: float) -> Found:
        scored = self.score(pixels, min_size)
        chances = 1 / (1 + np.exp((self.doubtful - scored[:, 4]) / SOFTNESS))
        return Found(scored[:, :4], chances, self.evidence(pixels, scored) >= self.sure)

    def score(self, pixels: Pixels, min_size: float) -> Array:
        """(n, 5) boxes and logits. Those that pass a first look are judged again from their better box."""
        found = self._judge(pixels, self.scanner.propose(pixels, min_size, self.caution), False)
        found = suppress(found[found[:, 4] > self.doubtful - _SECOND_LOOK], 0.5)
        found = self._judge(pixels, found, self.symmetric)
        found = suppress(found[(box_size(found) >= 0.8 * min_size) & (found[:, 4] >= self.doubtful)], 0.3)
        close = abs(self.evidence(pixels, found) - self.sure) < _CLOSE_CALL
        if close.any():
            views = _MIRRORED_VIEWS if self.symmetric else _VIEWS
            frames = compose(box_frames(found[close, :4])[:, None], views).reshape(-1, 2, 3)
            further = self.verifier.look(pixels, frames)[:, 0].reshape(-1, len(views)).mean(1)
            further = further + self._priors(pixels, found[close])
            found[close, 4] += (further - found[close, 4]) * 2 / 3
            found = suppress(found[found[:, 4] >= self.doubtful], 0.3)
        return found

    def _judge(self, pixels: Pixels, candidates: Array, mirror: bool) -> Array:
        if not len(candidates):
            return candidates
        found = self.verifier.judge(pixels, candidates, self.scanner.aspect, mirror)
        found[:, 4] += self._priors(pixels, found)
        return found

    def evidence(self, pixels: Pixels, found: Array) -> Array:
        """The logits without what size adds, which may win a box a fit but does not make it sure."""
        return found[:, 4] - np.maximum(self._priors(pixels, found), 0)

    def _priors(self, pixels: Pixels, found: Array) -> Array:
        return self.caution * size_priors(found, max(pixels.shape))
