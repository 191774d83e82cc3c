"""The correlation filter cascade: each level searches round the last one's peak, and they are averaged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineament.channels.channel import Channel
from lineament.channels.registry import find_channel
from lineament.channels.spectra import Band
from lineament.compute.kernels import inner, kernel
from lineament.compute.vectors import convert, full, load, load_until_end, total
from lineament.core.parts import Part
from lineament.core.types import Array, Floats
from lineament.stages.constraint import Constraint
from lineament.stages.crop import MAX_SIDE
from lineament.stages.stage import ShapeBatch, Stage


@dataclass(frozen=True, eq=False, repr=False)
class Level(Part):
    """A filter for each point, as int8 spectra with a scale for each frequency. Lengths are in cells."""

    kind = "level"
    solver: str
    size: int  # of the filter that was learnt, in pixels
    side: int  # of the patch that it is applied to
    cycles: int
    taper: float
    reach: int  # how far from the patch's middle a peak may lie
    scans: bool  # whether the patch is the whole crop, which all the points share
    weights: Array  # (frequencies, points, 2, channels)
    scales: Floats  # (frequencies, points)

    def __post_init__(self) -> None:
        self.whole("side", 3, MAX_SIDE + 1)
        self.whole("cycles", 1, self.side // 2)
        self.number("taper", 0, 4)
        self.whole("reach", 1, self.side // 2)
        self.expect(self.side % 2 and type(self.scans) is bool, "an impossible patch")
        _, points, _, channels = self.array("weights", np.int8, len(self.band), None, 2, None)
        self.array("scales", np.float32, len(self.band), points)
        self.expect(self.side**2 * points * (4 if self.scans else 4 + channels) < 2**28, "huge patches")

    @cached_property
    def band(self) -> Band:
        return Band(self.side, self.cycles, self.taper)

    @cached_property
    def _padded(self) -> Array:
        """Whole vectors of weights. Their zeros cancel whatever is read past a point's channels."""
        return np.pad(self.weights, [(0, 0)] * 3 + [(0, -self.weights.shape[3] % 8)])

    def search(self, channel: Channel, maps: Floats, centres: Floats) -> tuple[Floats, Floats]:
        """Each point's peak in one object's (1, rows, columns, channels) maps, and its curvature."""
        if self.scans:
            centres = middle_of(maps)
        spectra, middles = channel.describe(maps, centres, np.zeros(len(centres), np.intp), self.band)
        stride = 0 if self.scans else maps.shape[3]
        spectra = _filter(spectra, stride, self._padded, self.scales)
        # A parabola fits a peak well once a wave is sampled at three places or more.
        fine = 1 if self.side >= 3 * self.cycles else 2
        offsets, curvatures = _peaks(self.band.synthesise(spectra, self.reach * fine, 1 / fine))
        return middles + offsets / fine, curvatures * fine**2


def middle_of(maps: Floats) -> Floats:
    return np.array([[maps.shape[2] // 2, maps.shape[1] // 2]], np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class FilterStage(Stage):
    kind = "filters"
    reference: Floats
    channels: str
    cell: int  # pixels
    variance: float  # of the target, in pixels
    levels: tuple[Level, ...]
    constraint: Constraint | None

    def __post_init__(self) -> None:
        points, _ = self.array("reference", np.float32, None, 2)
        self.whole("cell", min(self.channel.cells), 2)
        self.number("variance", 1e-3, 1e4)
        self.expect(self.levels and all(isinstance(level, Level) for level in self.levels), "no levels")
        shape = (points, 2, self.channel.depth)
        self.expect(
            all(level.weights.shape[1:] == shape for level in self.levels), "filters of another shape"
        )
        fits = isinstance(self.constraint, Constraint) and len(self.constraint.mean) == points
        self.expect(self.constraint is None or fits, "a constraint for other points")

    @property
    def channel(self) -> Channel:
        return find_channel(self.kind, self.channels)

    def apply(self, batch: ShapeBatch) -> None:
        batch.sharpness = np.empty(batch.shapes.shape[:2], np.float32)
        for i, shape in enumerate(batch.shapes):
            peaks, sharpness = self.trace(self.describe(batch.crops[i]), shape)
            shape[:], batch.sharpness[i] = peaks.mean(0), sharpness.mean(0)

    def describe(self, crop: Floats) -> Floats:
        return self.channel.prepare(crop[None], self.cell)

    def trace(self, maps: Floats, start: Floats) -> tuple[Floats, Floats]:
        """(levels, points, 2) peaks in the crop, and their sharpness, which is 1 for the target's own."""
        peaks = np.empty((len(self.levels), *start.shape), np.float32)
        sharpness, shape = np.empty(peaks.shape[:2], np.float32), start
        for k, level in enumerate(self.levels):
            found, curvatures = level.search(self.channel, maps, shape / np.float32(self.cell))
            shape, sharpness[k] = found * self.cell, curvatures * (self.variance / self.cell**2)
            if self.constraint is not None:
                shape = start + self.constraint(shape - start, sharpness[k])
            peaks[k] = shape
        return peaks, sharpness

    def summary(self) -> str:
        levels = ", ".join(f"{level.solver} {level.size}" for level in self.levels)
        constrained = "" if self.constraint is None else "; shape constraint"
        return f"{self.channel.depth} {self.channels} channels; {levels}{constrained}"


@kernel
def _filter(spectra: Floats, stride: int, weights: Array, scales: Floats) -> Floats:
    """The sum over channels in equation 2. A point's channels begin at its number times `stride`."""
    frequencies, points, _, depth = weights.shape
    out, length = np.empty((frequencies, 2, points), np.float32), spectra.shape[2]
    for f in range(frequencies):
        for p in range(points):
            real = imaginary = full(np.float32(0), 8)
            source, at = 2 * f * length + p * stride, 2 * (f * points + p) * depth
            for c in range(0, depth, 8):
                a, b = load_until_end(spectra, source + c, 8), load_until_end(spectra, source + length + c, 8)
                u = convert(load(weights, at + c, 8), np.float32)
                v = convert(load(weights, at + depth + c, 8), np.float32)
                real, imaginary = real + (a * u - b * v), imaginary + (a * v + b * u)
            out[f, 0, p], out[f, 1, p] = total(real) * scales[f, p], total(imaginary) * scales[f, p]
    return out


@kernel
def _peaks(responses: Floats) -> tuple[Floats, Floats]:
    """Of (side, side, points) responses, each maximum's offset from the middle, and its mean curvature."""
    side, _, points = responses.shape
    best, where = np.full(points, -np.inf, np.float32), np.full(points, side * side // 2, np.int32)
    for y in range(1, side - 1):
        for x in range(1, side - 1):
            for p in range(points):
                if responses[y, x, p] > best[p]:
                    best[p], where[p] = responses[y, x, p], y * side + x
    offsets, curvatures = np.empty((points, 2), np.float32), np.empty(points, np.float32)
    for p in range(points):
        y, x = where[p] // side, where[p] % side
        dx, across = _vertex(responses[y, x - 1, p], responses[y, x, p], responses[y, x + 1, p])
        dy, down = _vertex(responses[y - 1, x, p], responses[y, x, p], responses[y + 1, x, p])
        offsets[p, 0], offsets[p, 1] = x + dx - side // 2, y + dy - side // 2
        curvatures[p] = (across + down) / 2
    return offsets, curvatures


@inner
def _vertex(before: float, at: float, after: float) -> tuple[float, float]:
    """Where the parabola through three values is highest, within one step, and its curvature."""
    curvature = 2 * at - before - after
    if not curvature > 1e-12:
        return 0.0, 0.0
    return min(max((after - before) / (2 * curvature), -1.0), 1.0), curvature
