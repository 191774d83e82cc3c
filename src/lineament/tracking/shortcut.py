"""Fitting a face that has hardly changed, by the cascade's last stages alone.

They start from the shape, size and roll that they got in the last whole fits, and only move along with the
face. From their own result they would drift, since they correct only a part of each error.
"""

from typing import Any, NamedTuple

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.types import Array, Floats, Pixels
from lineament.model.cascade import Cascade
from lineament.stages.stage import ShapeBatch, run_stages
from lineament.tracking.places import MOMENTUM, Place

_CHANGE = 0.03  # sizes by which any point may differ from the whole fit's
_EYE_CHANGE = 0.005  # or an eye's, within that eye: the last stages alone would make a blink too shallow
_FALL = 0.02  # and its score
_SURE = 0.9  # the score of a fit that is worth repeating
_FRAMES = 8  # that it serves at most
_MOST_FITS, _FIRST_WAIT = 6, 5  # whole fits that are averaged, at most and before the first shortcut
_LONGEST_PAUSE = 8


class Shortcut(NamedTuple):
    """What a whole fit left in its last crop."""

    crop: Place  # from the object's centre
    size: tuple[int, int]
    entered: Floats
    ended: Floats
    eyes: Array  # (2, k) of those points
    unit: float  # the object's size in the crop
    score: float
    fits: int = 1  # that it is the mean of

    @classmethod
    def of(
        cls, estimate: ShapeBatch, row: int, eyes: Array, centre: complex, size: float, score: float
    ) -> Shortcut | None:
        if score < _SURE or estimate.entered is None:
            return None
        factor, corner = Place.at(estimate.to_image[row])
        crop, unit = Place(factor, corner - centre), size / abs(factor)
        return cls(crop, estimate.size, estimate.entered[row], estimate.shapes[row], eyes, unit, score)

    def holds(self, shape: Floats, score: float) -> bool:
        """Whether the last stages' result is near enough to the whole fit's to be trusted."""
        furthest, of_eyes = _changes(shape, self.ended, self.eyes)
        return score >= self.score - _FALL and max(furthest / _CHANGE, of_eyes / _EYE_CHANGE) <= self.unit

    def steadied(self, last: Shortcut) -> Shortcut:
        """Averaged with the earlier whole fits, or one frame's noise would stay in all that it serves."""
        # A crop that has turned or grown since would carry the old shape to the wrong place.
        if abs(self.crop.factor / last.crop.factor - 1) > 2 * _CHANGE:
            return self
        fits = min(last.fits + 1, _MOST_FITS)

        def mean(old: Any, new: Any) -> Any:
            return old + (new - old) / fits

        return self._replace(
            crop=Place(*map(mean, last.crop, self.crop, strict=True)),
            entered=mean(last.entered, self.entered),
            ended=mean(last.ended, self.ended),
            fits=fits,
        )


Offer = tuple[Shortcut, complex]  # and where the centre should be now


def take(cascade: Cascade, pixels: Pixels, offers: list[Offer]) -> ShapeBatch:
    frames = [Place(own.crop.factor, own.crop.centre + centre).frame for own, centre in offers]
    shapes, owners = np.array([own.entered for own, _ in offers]), np.zeros(len(offers), np.intp)
    batch = ShapeBatch(
        pixels[None], owners, shapes, np.array(frames, np.float32), offers[0][0].size, mix=cascade.mix
    )
    return run_stages(cascade.last_look, batch)


class Pace:
    """Offers a track's shortcut for a few frames. One that fails costs time, so each failure waits longer."""

    def __init__(self) -> None:
        self._last: Shortcut | None = None
        self._left, self._wait, self._pause = 0, _FIRST_WAIT, 0
        self._centre = self._shift = 0j

    def offer(self) -> Offer | None:
        ready = self._left and not self._wait
        return (self._last, self._centre + MOMENTUM * self._shift) if ready and self._last else None

    def note(self, shortcut: Shortcut | None, centre: complex) -> None:
        """Take in the shortcut of this frame's fit: the one offered if that held, and else a new one."""
        offered, self._shift, self._centre = self.offer(), centre - self._centre, centre
        if offered and shortcut is self._last:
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
def _changes(first: Floats, second: Floats, eyes: Array) -> tuple[float, float]:
    """The furthest that a point has moved, and that one has moved against the rest of its eye."""
    most = within = 0.0
    for p in range(len(first)):
        most = max(most, (first[p, 0] - second[p, 0]) ** 2 + (first[p, 1] - second[p, 1]) ** 2)
    for eye in eyes:
        down = 0.0
        for p in eye:
            down += (first[p, 1] - second[p, 1]) / len(eye)
        for p in eye:
            within = max(within, abs(first[p, 1] - second[p, 1] - down))
    return np.sqrt(most), within
