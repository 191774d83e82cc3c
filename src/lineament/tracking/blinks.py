"""Blinks: brief dips of both eyes' aspect ratios below what is usual for this person at this time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.ndimage import uniform_filter1d
lazy from scipy.signal import find_peaks, peak_widths

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array

_DEPTH = 0.2  # of the open eye's ratio, by which it must fall and rise again
_NOISES = 5  # standard deviations of the open eye's ratio, by which it must do so too
_SURELY = 0.5  # the depth that is enough whatever the noise
_LONGEST = 0.8  # seconds at half depth; more is a look down, or eyes that rest
_AROUND = 5  # seconds either side that show how wide the eye usually is
_NARROWEST = 0.15  # ratio of an open eye. Without it, shut eyes would become the norm, and their noise blinks
_GAP = 0.25  # seconds without a measurement, in which a blink can hide


class Blink(NamedTuple):
    """Its start and end are the seconds at which the lids pass half its depth."""

    start: float
    end: float
    depth: float  # the share of the open eye's ratio that is lost

    @property
    def duration(self) -> float:
        return self.end - self.start


def find_blinks(times: ArrayLike, ratios: ArrayLike) -> list[Blink]:
    """One face's blinks, from (n,) rising seconds and (n, 2) or (n,) eye ratios; NaN where unknown."""
    try:
        seconds, eyes = np.asarray(times, float), np.asarray(ratios, float)
    except (TypeError, ValueError) as error:
        raise LineamentError(f"Times and ratios are arrays of numbers: {error}.") from error
    valid = seconds.ndim == 1 and eyes.shape in (seconds.shape, (len(seconds), 2))
    require(valid, f"Give (n,) times and (n, 2) or (n,) ratios, not {seconds.shape} and {eyes.shape}.")
    eyes = eyes[:, None] if eyes.ndim == 1 else eyes
    known = np.isfinite(eyes).all(1) & np.isfinite(seconds)
    seconds, eyes = seconds[known], eyes[known]
    return [blink for part in stretches(seconds) for blink in _dips(seconds[part], eyes[part])]


def usual_step(times: Array) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def breaks(times: Array) -> Array:
    """For each step, whether it is a gap, or a jump back as in recordings that were joined."""
    steps = np.diff(times)
    return (steps > max(_GAP, 2.5 * usual_step(times))) | (steps < 0)


def stretches(times: Array) -> list[Array]:
    """The indices of each run of times without a break, if it is long enough to hold a dip."""
    parts = np.split(np.arange(len(times)), np.flatnonzero(breaks(times)) + 1)
    return [part for part in parts if len(part) > 2 and times[part[-1]] > times[part[0]]]


def peaks(times: Array, values: Array, least: float, reach: float) -> Iterator[tuple[float, float, float]]:
    """Start, end and height of what rises by `least` above all within `reach` seconds on both sides."""
    step = usual_step(times)
    values = uniform_filter1d(values, max(round(1 / 40 / step), 1))  # a fast camera's frames are noisy
    # Of two equal tops on one peak, each would count in full. A slight slope leaves no two equal.
    values = values + np.linspace(0, 1e-9, len(values))
    tops, found = find_peaks(values, prominence=least, wlen=2 * max(reach / step, 2) + 1)
    bases = found["prominences"], found["left_bases"], found["right_bases"]
    starts, ends = (
        np.interp(x, np.arange(len(times)), times) for x in peak_widths(values, tops, 0.5, bases)[2:]
    )
    return zip(starts.tolist(), ends.tolist(), bases[0].tolist(), strict=True)


def _dips(times: Array, eyes: Array) -> list[Blink]:
    marks = np.arange(times[0], times[-1] + 1)
    nearby = [
        eyes[a : max(b, a + 1)] for a, b in np.searchsorted(times[:-1], marks[:, None] + [-_AROUND, _AROUND])
    ]
    low, usual, high = np.stack([np.percentile(own, [70, 80, 95], axis=0) for own in nearby], 1)
    usual = usual.clip(_NARROWEST)
    # The eye that is less shut decides, so a wink is no blink.
    opened = np.max([eye / np.interp(times, marks, own) for eye, own in zip(eyes.T, usual.T, strict=True)], 0)
    # Only the widest eyes show the noise, since blinks are among the rest. Normal noise has 1.12 of it there.
    least = (_NOISES * ((high - low) / usual).min(1) / 1.12).clip(_DEPTH, _SURELY)
    return [
        Blink(start, end, min(depth, 1))
        for start, end, depth in peaks(times, (1 - opened).clip(0), _DEPTH, 2 * _LONGEST)
        if end - start <= _LONGEST and depth >= np.interp(start, marks, least)
    ]
