"""Detectors: from an image to boxes. The trained one scans a pyramid, then verifies its finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lineament.channels.orientation import BINS, orientation_levels
from lineament.channels.resampling import as_images, crop_image
from lineament.compute.threads import shared_map
from lineament.core.errors import require
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels
from lineament.detection.boxes import OUTPUTS, decode, decode_grid, size_prior, size_priors, suppress
from lineament.shapes.geometry import box_frames, box_size, compose, similarity
from lineament.stages.network import Network

SCALE_STEP = 1.5
STRIDE = 4  # pixels between the scan's windows
BORDER = 4  # pixels round a window that its contrast is measured over
_BATCH = 32
_STRIP = 250_000  # pixels, from which a level is cut into strips
_HALO = 8  # rows beyond a strip that its contrast depends on
# A close call, within this many logits of sure, gets four more looks: nearer, further, and turned both ways.
_CLOSE_CALL = 1.5
_VIEWS = similarity(np.array([1.13, 0.89, 0.89, 1.13]) * np.exp([0.15j, -0.15j, 0.15j, -0.15j]))
_MIRRORED_VIEWS = _VIEWS * np.array([[1, 1, 1], [-1, 1, 1]] * 2)[:, None]
_SECOND_LOOK = 1.0  # logits by which a first look may fall short
_MAX_OBJECTS = 500  # of min_size along a square image's side; the scan's memory grows with its square
SOFTNESS = 2.0  # spreads the chances, so that they still rank faces that are all but certain


class Found(NamedTuple):
    boxes: Array  # (n, 4), the likeliest first
    chances: Array  # (n,) that each is an object, which its score cannot exceed
    sure: Array  # (n,); a box that is not sure counts only if the landmarks fit it well

    @classmethod
    def certain(cls, boxes: Array) -> "Found":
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
class Window(Part):
    """A window of `height` x `width` pixels round an object whose box has `size` pixels."""

    kind = "window"
    height: int
    width: int
    size: float

    def __post_init__(self) -> None:
        self.whole("height", 8, 512)
        self.whole("width", 8, 512)
        self.number("size", 8, 64)
        self.expect(
            self.height % STRIDE == self.width % STRIDE == 0, "a size that the stride does not divide"
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height // 2, self.width // 2, BINS

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.height + 2 * BORDER, -(-(self.width + 2 * BORDER) // 16) * 16

    def transforms(self, frames: Array) -> Floats:
        """From a crop's pixels to the image's, for objects in `frames`."""
        linear = frames[..., :2] / self.size
        centre = np.array([self.width - 1, self.height - 1]) / 2 + BORDER
        return np.concatenate(
            [linear, (frames[..., 2] - linear @ centre)[..., None]], axis=-1, dtype=np.float32
        )

    def levels(self, crops: Floats) -> Pixels:
        rows, columns, _ = self.shape
        return orientation_levels(crops)[:, BORDER // 2 :, BORDER // 2 :][:, :rows, :columns].copy()


@dataclass(frozen=True, eq=False, repr=False)
class Scanner(Part):
    """The first pass: a small convolutional network over every position and scale."""

    kind = "scanner"
    window: Window
    network: Network
    aspect: float  # the boxes' usual height over their width
    threshold: float

    def __post_init__(self) -> None:
        _check_network(self, self.window, self.network)
        self.expect(all(len(layer.weights) == 1 for layer in self.network.layers), "layers that cannot slide")
        self.expect(np.prod([layer.stride for layer in self.network.layers]) == STRIDE // 2, "a bad stride")
        self.number("aspect", 1e-3, 1e3)
        self.number("threshold", -100, 100)

    def propose(self, pixels: Pixels, min_size: float, caution: float = 0) -> Array:
        """(n, 5) candidates, each a box and its logit, the likeliest first."""
        window, jobs = self.window, []
        for level, *place in self._pyramid(pixels, min_size):
            rows = (level.shape[1] - window.height) // STRIDE + 1
            jobs += [(level, *place, *strip) for strip in _strips(rows, level.size)]

        def scan(job: tuple[Any, ...]) -> Array:
            """The windows in rows `first` to `end` of a level."""
            level, scale, left, top, first, end = job
            start, stop = first * STRIDE, end * STRIDE + window.height - STRIDE
            above = min(start, _HALO)
            levels = orientation_levels(level[:, start - above : stop + _HALO])
            outputs = self.network(levels[:, above // 2 : (above + stop - start) // 2])
            centre = left + scale * (window.width - 1) / 2, top + scale * (start + (window.height - 1) / 2)
            size = window.size * scale
            threshold = float(self.threshold - caution * max(size_prior(size / max(pixels.shape)), 0))
            return decode_grid(outputs, threshold, centre, STRIDE * scale, size, self.aspect)

        found = shared_map(scan, jobs) if jobs and jobs[0][0].size >= _STRIP else list(map(scan, jobs))
        return suppress(np.concatenate([np.empty((0, 5)), *found]), 0.55)

    def _pyramid(self, pixels: Pixels, min_size: float) -> Iterator[tuple[Floats, float, float, float]]:
        """Levels, each with its scale and the image position of its first pixel.

        A level serves sizes within half a step of the window's. Its margins let an edge cut an object.
        """
        height, width, _ = pixels.shape
        least = (height * width) ** 0.5 / _MAX_OBJECTS
        advice = f"min_size is {min_size:g}; for {width} x {height} pixels give {least + 1:.0f} or more."
        require(min_size >= least, advice)
        window = self.window
        scale = float(min_size) * SCALE_STEP**0.5 / window.size
        margin_x, margin_y = window.width // 2 - STRIDE, window.height // 2 - STRIDE
        source, before, old_left, old_top = pixels, 1.0, 0.0, 0.0
        while window.size * scale <= min(
            1.5 * max(height, width), 2 * min(height, width) * max(self.aspect, 1 / self.aspect)
        ):
            rows = max(int(height / scale / 2 + margin_y + 1) * 2, window.height)
            columns = -(-max(int(width / scale) + 2 * margin_x, window.width) // 16) * 16
            left, top = -margin_x * scale, -margin_y * scale
            x, y, step = (left - old_left) / before, (top - old_top) / before, scale / before
            level, source = _shrunk(source, step, x, y, rows, columns)
            yield level, scale, left, top
            before, old_left, old_top = scale, left, top
            scale *= SCALE_STEP


def _strips(rows: int, pixels: int) -> list[tuple[int, int]]:
    """Ranges of rows for cores to share. They do not depend on the cores, and so neither does any result."""
    count = min(2 ** (pixels // _STRIP).bit_length(), max(rows // 16, 1))
    return [(k * rows // count, (k + 1) * rows // count) for k in range(count)]


def _shrunk(
    source: Pixels, step: float, x: float, y: float, rows: int, columns: int
) -> tuple[Floats, Pixels]:
    """A level, and the same as an image."""

    def strip(span: tuple[int, int]) -> tuple[Floats, Pixels]:
        part = crop_image(source, ((step, 0, x), (0, step, y + step * span[0])), span[1] - span[0], columns)
        return part, as_images(part)

    parts = shared_map(strip, _strips(rows, rows * columns))
    level, image = parts[0] if len(parts) == 1 else (np.hstack(own) for own in zip(*parts, strict=True))
    image.flags.writeable = False
    return level, image[0]


@dataclass(frozen=True, eq=False, repr=False)
class Verifier(Part):
    """The second pass: a larger network on a crop round each candidate."""

    kind = "verifier"
    window: Window
    network: Network

    def __post_init__(self) -> None:
        _check_network(self, self.window, self.network)

    def look(self, pixels: Pixels, frames: Array) -> Floats:
        """(n, OUTPUTS) for the objects in `frames`."""
        transforms = self.window.transforms(frames)

        def batch(first: int) -> Floats:
            crops = crop_image(pixels, transforms[first : first + _BATCH], *self.window.crop_size)
            return self.network(self.window.levels(crops))[:, 0, 0, :OUTPUTS]

        return np.concatenate(shared_map(batch, range(0, len(frames) or 1, _BATCH)))

    def judge(self, pixels: Pixels, candidates: Array, aspect: float, mirror: bool = False) -> Array:
        """The candidates with new boxes and logits: with `mirror`, the mean of two looks."""
        frames = box_frames(candidates[:, :4])
        if not mirror:
            return decode(self.look(pixels, frames), frames, aspect)
        frames = np.concatenate([frames, frames * [-1, 1, 1]])
        both = decode(self.look(pixels, frames), frames, aspect)
        return (both[: len(candidates)] + both[len(candidates) :]) / 2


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
        self.number("smallest", 1 / _MAX_OBJECTS, 1)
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


def _check_network(owner: Part, window: Window, network: Network) -> None:
    owner.expect(isinstance(window, Window) and isinstance(network, Network), "the wrong parts")
    owner.expect(network.output_shape(window.shape) == (1, 1, OUTPUTS), "a network of the wrong shape")
