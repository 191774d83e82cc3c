"""Finding every head that may be there. A missed face is a leak, and a false one only a smudge."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lineament.core.files import PathLike
from lineament.core.types import Array, Pixels
from lineament.detection.detector import Detector, WindowDetector
from lineament.detection.search import TURNS, check_min_size, search, search_turned
from lineament.model.loading import load
from lineament.model.model import FITTING, Model
from lineament.shapes import geometry

DEFAULT_MODEL = "mesh"
_SMALLEST = 18  # pixels
# A disc of one box size, a little above the box's centre, takes in hair, ears and chin.
_RAISED = np.array([0, -0.1, 1])
_LOWER_SCAN, _LOWER_BAR = 2.0, 4.5  # logits by which the detector's thresholds are lowered, for hints
_CERTAIN = 0.9  # a chance
_OFFERED = 0.87  # the chance, under the lower bar, of a box that falls a little short of the usual one
# Shares of a picture. Large faces are the easy ones, so a doubtful box that would cover more is only a hint.
_DOUBTFUL_AREA, _HINTED_AREA = 0.15, 0.025


class Evidence(IntEnum):
    HINT = 0  # the detector would not mention it
    DOUBTFUL = 1
    SURE = 2


class Head(NamedTuple):
    centre: complex
    radius: float
    evidence: Evidence = Evidence.SURE

    @classmethod
    def at(cls, frame: Array, evidence: Evidence = Evidence.SURE) -> "Head":
        """The head whose face's unit box `frame` takes to the image."""
        return cls(complex(*frame @ _RAISED), float(np.hypot(*frame[:, 0])), evidence)

    @property
    def area(self) -> float:
        return np.pi * self.radius**2

    def holds(self, other: "Head") -> bool:
        """Whether the other's face, and most of its head, lie inside."""
        return abs(other.centre - self.centre) + 0.75 * other.radius <= self.radius

    def explains(self, other: "Head") -> bool:
        """Whether the other is a poorer box on this very head, or round it and its shoulders."""
        return other.evidence < self.evidence == Evidence.SURE and (
            abs(other.centre - self.centre) < 0.6 * other.radius and other.radius > 1.3 * self.radius
        )


@dataclass(frozen=True)
class HeadFinder:
    model: Model
    min_size: float | None

    @classmethod
    def checked(cls, model: Model | PathLike | None, min_size: float | None) -> "HeadFinder":
        check_min_size(min_size)
        return cls(model if isinstance(model, Model) else load(model or DEFAULT_MODEL), min_size)

    def in_picture(self, pixels: Pixels) -> list[Head]:
        least, eager = self.least_size(pixels, 300), _eager(self.model.detector)
        views = [
            self.view(pixels, least, 0, eager),
            *(self.turned(pixels, least, k) for k in range(1, TURNS)),
        ]
        # A picture that lies on its side deserves the same care as one that stands.
        counts = [sum(head.evidence == Evidence.SURE for head in view) for view in views[::2]]
        if turn := 2 * int(np.argmax(counts)):
            views.insert(0, self.view(pixels, least, turn, eager))
        kept, room = [], _HINTED_AREA * pixels[..., 0].size
        for head in distinct(head for view in views for head in view):
            if head.evidence > Evidence.HINT or head.area <= room:
                kept.append(head)
                room -= head.area * (head.evidence == Evidence.HINT)
        return kept

    def in_frame(self, pixels: Pixels, turns: Iterable[int]) -> list[Head]:
        """Without hints, which would flicker all over a video: other frames tell more."""
        least = self.least_size(pixels, 120)
        heads = [head for head in self.view(pixels, least, 0) if head.evidence > Evidence.HINT]
        return heads + [head for turn in turns for head in self.turned(pixels, least, turn)]

    def least_size(self, pixels: Pixels, parts: int) -> float:
        return self.min_size or max(_SMALLEST, max(pixels.shape) / parts)

    def view(self, pixels: Pixels, least: float, turn: int, eager: Detector | None = None) -> list[Head]:
        """The heads, the likeliest first, after `turn` eighths of a turn."""
        frames, chances, sure, fitting = self._search(eager or self.model.detector, pixels, least, turn)
        heads = list(map(Head.at, frames))
        for i in np.flatnonzero(~(sure | fitting)):
            offered = chances[i] >= _OFFERED or not eager
            doubtful = offered and heads[i].area <= _DOUBTFUL_AREA * pixels[..., 0].size
            heads[i] = heads[i]._replace(evidence=Evidence.DOUBTFUL if doubtful else Evidence.HINT)
        return heads

    def turned(self, pixels: Pixels, least: float, turn: int) -> list[Head]:
        """Seven more views give seven times the false boxes, so here every box counts for a step less."""
        least = self.min_size or max(1.4 * least, max(pixels.shape) / 150)
        frames, chances, sure, fitting = self._search(self.model.detector, pixels, least, turn)
        heads = [Head.at(frame, Evidence(1 + fits)) for frame, fits in zip(frames, fitting, strict=True)]
        small = np.array([head.area for head in heads]) <= _DOUBTFUL_AREA * pixels[..., 0].size
        return [heads[i] for i in np.flatnonzero(fitting | (sure & small & (chances >= _CERTAIN)))]

    def _search(self, detector: Detector, pixels: Pixels, least: float, turn: int) -> tuple[Array, ...]:
        """Each box's frame and chance, whether the detector is sure of it, and whether the points fit it."""
        if turn:
            boxes, chances, sure, frames = search_turned(detector, pixels, least, turn)
        else:
            (boxes, chances, sure), frames = search(detector, pixels, least, False)
        starts = geometry.compose(frames, self.model.cascade.from_detector)
        fitting = [face.score >= FITTING for face in self.model.fit_frames(pixels, starts, boxes)]
        return frames, chances, sure, np.array(fitting, bool)


def distinct(heads: Iterable[Head]) -> list[Head]:
    """The best evidence first, without the heads that an earlier one holds or explains."""
    kept: list[Head] = []
    for head in sorted(heads, key=lambda head: -head.evidence):
        if not any(other.holds(head) or other.explains(head) for other in kept):
            kept.append(head)
    return kept


def _eager(detector: Detector) -> Detector:
    """A copy that also offers hints."""
    if not isinstance(detector, WindowDetector):
        return detector
    scanner = replace(detector.scanner, threshold=detector.scanner.threshold - _LOWER_SCAN)
    return replace(detector, scanner=scanner, doubtful=detector.doubtful - _LOWER_BAR)
