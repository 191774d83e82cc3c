"""Fitting a face that has hardly changed, by the cascade's last stages alone.

They start where they did in the last whole fit, and never from their own result, so no error can build up.
"""

from typing import Any, NamedTuple

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.types import Floats, Pixels
from lineament.model.cascade import Cascade
from lineament.stages.stage import ShapeBatch, run_stages
from lineament.tracking.places import Place

_CHANGE = 0.025  # sizes by which any point may differ from the whole fit's
_FALL = 0.02  # and its score
_SURE = 0.9  # the score of a fit that is worth repeating
_FRAMES = 8  # that it serves at most
_MOST_FITS = 6  # that are averaged; a new track waits for as many
_LONGEST_PAUSE = 8


class Shortcut(NamedTuple):
    """What a whole fit left in its last crop."""

    crop: Place  # within the object's place
    size: tuple[int, int]
    entered: Floats
    ended: Floats
    score: float
    fits: int = 1  # that it is the mean of

    @classmethod
    def of(cls, estimate: ShapeBatch, row: int, place: Place, score: float) -> "Shortcut | None":
        if score < _SURE or estimate.entered is None:
            return None
        crop = Place.at(estimate.to_image[row]).within(place)
        return cls(crop, estimate.size, estimate.entered[row], estimate.shapes[row], score)

    def holds(self, shape: Floats, score: float) -> bool:
        """Whether the last stages' result is near enough to the whole fit's to be trusted."""
        return score >= self.score - _FALL and _furthest(shape, self.ended) * self.crop.size <= _CHANGE

    def steadied(self, last: "Shortcut") -> "Shortcut":
        """Averaged with the earlier whole fits, or one frame's noise would stay in all that it serves."""
        fits = min(last.fits + 1, _MOST_FITS)

        def mean(old: Any, new: Any) -> Any:
            return old + (new - old) / fits

        shapes = mean(last.entered, self.entered), mean(last.ended, self.ended)
        return Shortcut(Place(*map(mean, last.crop, self.crop)), self.size, *shapes, self.score, fits)


def take(cascade: Cascade, pixels: Pixels, shortcuts: list[Shortcut], places: list[Place]) -> ShapeBatch:
    frames = [place.holding(own.crop).frame for own, place in zip(shortcuts, places, strict=True)]
    shapes, owners = np.array([own.entered for own in shortcuts]), np.zeros(len(places), np.intp)
    batch = ShapeBatch(pixels[None], owners, shapes, np.array(frames, np.float32), shortcuts[0].size)
    return run_stages(cascade.last_look, batch)


class Pace:
    """Offers a track's shortcut for a few frames. One that fails costs time, so each failure waits longer."""

    def __init__(self) -> None:
        self._last: Shortcut | None = None
        self._left, self._wait, self._pause = 0, _MOST_FITS + 1, 0

    def offer(self) -> Shortcut | None:
        return self._last if self._left and not self._wait else None

    def note(self, shortcut: Shortcut | None) -> None:
        """Take in the shortcut of this frame's fit: the one offered if that held, and else a new one."""
        if (offered := self.offer()) and shortcut is offered:
            self._left, self._pause = self._left - 1, 0
            return
        if offered:
            self._wait, self._pause = self._pause, min(2 * self._pause + 1, _LONGEST_PAUSE)
        else:
            self._wait = max(self._wait - 1, 0)
        if shortcut and self._last and self._last.holds(shortcut.ended, shortcut.score):
            shortcut = shortcut.steadied(self._last)
        self._last, self._left = shortcut, _FRAMES


@kernel
def _furthest(first: Floats, second: Floats) -> float:
    most = 0.0
    for p in range(len(first)):
        most = max(most, (first[p, 0] - second[p, 0]) ** 2 + (first[p, 1] - second[p, 1]) ** 2)
    return np.sqrt(most)
