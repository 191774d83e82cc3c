"""Finding every head that may be there. A missed face is a leak, and a false one only a smudge."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from lineament.core.files import PathLike
from lineament.core.types import Array, Pixels
from lineament.detection.detector import SOFTNESS, WindowDetector
from lineament.detection.search import TURNS, check_min_size, search, search_turned
from lineament.model.loading import load
from lineament.model.model import FITTING, Model
from lineament.shapes import geometry

BLUR_MODEL = "mesh"
_SMALLEST = 18  # pixels
# A disc of one box size, a little above the box's centre, takes in hair, ears and chin.
_RAISED = np.array([0, -0.1, 1])
# Logits by which the scanner's threshold and the verifier's are lowered for hints, upright and turned.
_EAGER, _EAGER_TURNED = (1.5, 4.5), (0.4, 1.0)
_FITTED, _OFFERED, _CERTAIN = -2.0, -1.3, 4.4  # logits above the usual bar
_TURNED_HINT, _FITTING_HINT, _UNLIKE = -1.5, 2.0, 3.0  # logits; the last for a size e times another head's
_ALIKE = 0.5  # the logarithm of the sizes' ratio, beyond which a hint is no further head of a group
# Shares of a picture. Large faces are the easy ones, so a doubtful box that would cover more is only a hint.
_DOUBTFUL_AREA = 0.1
# For hints: in any picture, for each sure head but the first, and at most. Hidden faces come in crowds.
_ROOM, _ROOM_A_HEAD, _MOST_ROOM = 0.012, 0.12, 0.3
Lowering = tuple[float, float]


class Evidence(IntEnum):
    HINT = 0  # the detector would not mention it
    DOUBTFUL = 1
    SURE = 2


class Head(NamedTuple):
    centre: complex
    radius: float
    evidence: Evidence = Evidence.SURE
    odds: float = 0  # of a hint, in logits

    @classmethod
    def at(cls, frame: Array, odds: float = 0) -> Head:
        """The head whose face's unit box `frame` takes to the image."""
        return cls(complex(*frame @ _RAISED), float(np.hypot(*frame[:, 0])), odds=odds)

    @property
    def area(self) -> float:
        return np.pi * self.radius**2

    def holds(self, other: Head) -> bool:
        """Whether the other's face, and most of its head, lie inside."""
        return abs(other.centre - self.centre) + 0.75 * other.radius <= self.radius

    def explains(self, other: Head) -> bool:
        """Whether the other is a poorer box on this very head, or round it and its shoulders."""
        return other.evidence < self.evidence == Evidence.SURE and (
            abs(other.centre - self.centre) < 0.6 * other.radius and other.radius > 1.3 * self.radius
        )


@dataclass(frozen=True)
class HeadFinder:
    model: Model
    min_size: float | None

    @classmethod
    def checked(cls, model: Model | PathLike | None, min_size: float | None) -> HeadFinder:
        check_min_size(min_size)
        return cls(model if isinstance(model, Model) else load(model or BLUR_MODEL), min_size)

    def in_picture(self, pixels: Pixels) -> list[Head]:
        least = self.least_size(pixels, 300)
        views = [
            self.view(pixels, least, 0, _EAGER),
            *(self.turned(pixels, least, k, _EAGER_TURNED) for k in range(1, TURNS)),
        ]
        # A picture that lies on its side deserves the same care as one that stands.
        counts = [sum(head.evidence == Evidence.SURE for head in view) for view in views[::2]]
        if turn := 2 * int(np.argmax(counts)):
            views.insert(0, self.view(pixels, least, turn, _EAGER))
        heads = [head for view in views for head in view]
        kept = distinct(head for head in heads if head.evidence > Evidence.HINT)
        return _with_hints(
            kept, [head for head in heads if head.evidence == Evidence.HINT], pixels[..., 0].size
        )

    def in_frame(self, pixels: Pixels, turns: Iterable[int]) -> list[Head]:
        """Without hints, which would flicker all over a video: other frames tell more."""
        least = self.least_size(pixels, 120)
        views = self.view(pixels, least, 0), *(self.turned(pixels, least, turn) for turn in turns)
        return [head for view in views for head in view if head.evidence > Evidence.HINT]

    def least_size(self, pixels: Pixels, parts: int) -> float:
        return self.min_size or max(_SMALLEST, max(pixels.shape) / parts)

    def view(self, pixels: Pixels, least: float, turn: int, lower: Lowering = (0, 0)) -> list[Head]:
        """The heads, the likeliest first, after `turn` eighths of a turn."""
        heads = []
        for head, sure, fits, small in self._search(pixels, least, turn, lower):
            doubtful = Evidence.DOUBTFUL if small and head.odds >= _OFFERED else Evidence.HINT
            heads.append(head if sure or fits else head._replace(evidence=doubtful))
        return heads

    def turned(self, pixels: Pixels, least: float, turn: int, lower: Lowering = (0, 0)) -> list[Head]:
        """Seven more views give seven times the false boxes, so here every box counts for a step less."""
        least, heads = self.min_size or max(1.4 * least, max(pixels.shape) / 150), []
        for head, sure, fits, small in self._search(pixels, least, turn, lower):
            if fits and head.odds >= 0:
                heads.append(head)
            elif sure and small and head.odds >= _CERTAIN:
                heads.append(head._replace(evidence=Evidence.DOUBTFUL))
            else:
                odds = head.odds + _TURNED_HINT + _FITTING_HINT * fits
                heads.append(head._replace(evidence=Evidence.HINT, odds=odds))
        return heads

    def _search(
        self, pixels: Pixels, least: float, turn: int, lower: Lowering
    ) -> Iterator[tuple[Head, bool, bool, bool]]:
        """Each head; whether the detector is sure of it, the points fit, and it is small enough to doubt."""
        detector = self.model.detector
        if isinstance(detector, WindowDetector) and any(lower):
            scanner = replace(detector.scanner, threshold=detector.scanner.threshold - lower[0])
            detector = replace(detector, scanner=scanner, doubtful=detector.doubtful - lower[1])
        if turn:
            boxes, chances, sure, frames = search_turned(detector, pixels, least, turn)
        else:
            (boxes, chances, sure), frames = search(detector, pixels, least, False)
        odds = SOFTNESS * logit(chances) - lower[1]
        likely, fitting = odds >= _FITTED, np.zeros(len(odds), bool)
        starts = geometry.compose(frames[likely], self.model.cascade.from_detector)
        fitting[likely] = [f.score >= FITTING for f in self.model.fit_frames(pixels, starts, boxes[likely])]
        heads = map(Head.at, frames, odds, strict=True)
        for head, own, fits in zip(heads, sure, fitting.tolist(), strict=True):
            yield head, own, fits, head.area <= _DOUBTFUL_AREA * pixels[..., 0].size


def distinct(heads: Iterable[Head]) -> list[Head]:
    """The best evidence first, without the heads that an earlier one holds or explains."""
    kept: list[Head] = []
    for head in sorted(heads, key=lambda head: -head.evidence):
        if _is_new(head, kept):
            kept.append(head)
    return kept


def _is_new(head: Head, kept: list[Head]) -> bool:
    return not any(other.holds(head) or other.explains(head) for other in kept)


def _with_hints(kept: list[Head], hints: list[Head], pixels: int) -> list[Head]:
    """And the hints that there is room for: the likeliest, and those as large as the sure heads, first."""
    radii = np.array([head.radius for head in kept if head.evidence == Evidence.SURE])
    room = pixels * min(_ROOM + _ROOM_A_HEAD * max(len(radii) - 1, 0), _MOST_ROOM)
    unlike = [float(abs(np.log(radii / hint.radius)).min()) if len(radii) else 0 for hint in hints]
    ranked = sorted(zip(hints, unlike, strict=True), key=lambda pair: _UNLIKE * pair[1] - pair[0].odds)
    for hint, gap in ranked:
        if hint.area <= room and gap < _ALIKE and _is_new(hint, kept):
            kept, room = [*kept, hint], room - hint.area
    return kept
