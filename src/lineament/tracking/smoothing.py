"""Smoothing that adapts to speed: a point is averaged while it moves less than its noise, else followed.

As in the 1-euro filter (Casiez et al., 2012), each point has a low-pass filter that motion opens. Here motion
is measured against the point's own noise, so one setting suits a sharp eyelid, a vague jaw and any model.
A smoothed point lies between its last position and its new measurement, and so never overshoots.
"""

import math

import numpy as np

from lineament.compute.kernels import clamp, kernel
from lineament.core.types import Floats

_REST = 0.35  # seconds over which a point at rest is averaged
# Noise is the usual length of a point's second difference, in which steady motion cancels, in object sizes.
# Its upper limit keeps a spell of shaking from passing for noise, and then hiding a blink.
_LEAST_NOISE, _FIRST_NOISE, _MOST_NOISE = 0.001, 0.006, 0.01
_LEARNING = 1.08  # a frame's step towards the median
_JUMP, _CREEP = 2.2, 1.0  # the sudden and the lasting offset, in noises, that open the filter half way
_TREND = 0.3  # a frame's share in the lasting offset


class Smoother:
    """One object's (n, 2) points or (n, 1) depths. A missing point stays missing, and returns unsmoothed."""

    def __init__(self, points: Floats) -> None:
        self._history = np.array([points, points, points, np.zeros_like(points)], np.float32)
        self._noise = np.full(len(points), _FIRST_NOISE, np.float32)

    def update(self, points: Floats, size: float, seconds: float) -> Floats:
        """Take in the measurement made `seconds` after the last, of an object `size` pixels large."""
        _update(points, size, -math.expm1(-seconds / _REST), self._history, self._noise)
        return self._history[0].copy()


@kernel
def _update(points: Floats, size: float, least_gain: float, history: Floats, noise: Floats) -> None:
    smooth, last, before, trend = history[0], history[1], history[2], history[3]
    for p in range(len(points)):
        jump = creep = bend = 0.0
        for axis in range(points.shape[1]):
            offset = points[p, axis] - smooth[p, axis]
            trend[p, axis] += _TREND * (offset - trend[p, axis])
            jump += offset**2
            creep += trend[p, axis] ** 2
            bend += (points[p, axis] - 2 * last[p, axis] + before[p, axis]) ** 2
        variance = (noise[p] * size) ** 2
        motion = (jump / _JUMP**2 + creep / _CREEP**2) / variance
        gain = 1 - (1 - least_gain) / (1 + motion**2)
        step = _LEARNING if bend > variance else 1 / _LEARNING
        noise[p] = clamp(noise[p] * step, _LEAST_NOISE, _MOST_NOISE)
        for axis in range(points.shape[1]):
            if np.isnan(gain):
                smooth[p, axis], trend[p, axis] = points[p, axis], 0
            else:
                smooth[p, axis] += gain * (points[p, axis] - smooth[p, axis])
                # What has been caught up with is no longer a sign of motion.
                trend[p, axis] *= 1 - gain
            before[p, axis], last[p, axis] = last[p, axis], points[p, axis]
