"""The search of every position and scale, for candidates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineament.channels.orientation import orientation_levels
from lineament.channels.resampling import as_images, crop_image
from lineament.compute.threads import shared_map
from lineament.core.errors import require
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels
from lineament.detection.boxes import decode_grid, size_prior, suppress
from lineament.detection.windows import STRIDE, Window, check_network
from lineament.stages.network import Network

SCALE_STEP = 1.5
_STRIP = 250_000  # pixels, from which a level is cut into strips
_HALO = 8  # rows beyond a strip that its contrast depends on
MAX_OBJECTS = 500  # of min_size along a square image's side; the scan's memory grows with its square


class Level(NamedTuple):
    grey: Floats  # (1, rows, columns)
    scale: float  # the image's pixels in one of its own
    left: float  # where its first pixel lies in the image
    top: float


@dataclass(frozen=True, eq=False, repr=False)
class Scanner(Part):
    """The first pass: a small convolutional network over every position and scale."""

    kind = "scanner"
    window: Window
    network: Network
    aspect: float  # the boxes' usual height over their width
    threshold: float

    def __post_init__(self) -> None:
        check_network(self, self.window, self.network)
        self.expect(all(len(layer.weights) == 1 for layer in self.network.layers), "layers that cannot slide")
        self.expect(np.prod([layer.stride for layer in self.network.layers]) == STRIDE // 2, "a bad stride")
        self.number("aspect", 1e-3, 1e3)
        self.number("threshold", -100, 100)

    def propose(self, pixels: Pixels, min_size: float, caution: float = 0) -> Array:
        """(n, 5) candidates, each a box and its logit, the likeliest first."""
        window, levels = self.window, list(self._pyramid(pixels, min_size))

        def scan(job: tuple[Level, tuple[int, int]]) -> Array:
            """The windows in some rows of a level."""
            (grey, scale, left, top), (first, end) = job
            start, stop = first * STRIDE, end * STRIDE + window.height - STRIDE
            above = min(start, _HALO)
            inputs = orientation_levels(grey[:, start - above : stop + _HALO])
            outputs = self.network(inputs[:, above // 2 : (above + stop - start) // 2])
            centre = left + scale * (window.width - 1) / 2, top + scale * (start + (window.height - 1) / 2)
            size = window.size * scale
            threshold = float(self.threshold - caution * max(size_prior(size / max(pixels.shape)), 0))
            return decode_grid(outputs, threshold, centre, STRIDE * scale, size, self.aspect)

        jobs = [
            (level, strip)
            for level in levels
            for strip in _strips((level.grey.shape[1] - window.height) // STRIDE + 1, level.grey.size)
        ]
        # Waking another core would take as long as a small picture's levels do.
        found = shared_map(scan, jobs) if len(jobs) > len(levels) else list(map(scan, jobs))
        return suppress(np.concatenate([np.empty((0, 5)), *found]), 0.55)

    def _pyramid(self, pixels: Pixels, min_size: float) -> Iterator[Level]:
        """A level serves sizes within half a step of the window's. Its margins let an edge cut an object."""
        height, width, _ = pixels.shape
        least = (height * width) ** 0.5 / MAX_OBJECTS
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
            yield Level(level, scale, left, top)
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

    level, image = np.empty((1, rows, columns), np.float32), np.empty((rows, columns, 1), np.uint8)

    def strip(span: tuple[int, int]) -> None:
        first, end = span
        part = crop_image(source, ((step, 0, x), (0, step, y + step * first)), end - first, columns)
        level[:, first:end], image[first:end] = part, as_images(part)[0]

    shared_map(strip, _strips(rows, rows * columns))
    image.flags.writeable = False
    return level, image
