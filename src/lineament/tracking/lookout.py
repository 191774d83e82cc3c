"""When and where to search for new objects: at once where the picture stirs, and everywhere now and then."""

from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.types import Array, Floats, Pixels
from lineament.detection.scanner import SCALE_STEP
from lineament.tracking.places import Place

_EVERY = 10  # frames between searches of all that has changed
_EVERYWHERE = 3  # of which every third takes in the whole picture, and the smallest objects, which cost most
_CHANGE, _STIR = 12, 20  # grey levels
_FEWEST = 3  # cells that must change; the smallest object has about four
# In sizes: how far a tracked head reaches, and its body to each side.
_HEAD, _BODY = 0.9, 1.6
# Searches in between are paid for from savings, in whole pictures, which bounds the cost of a busy scene.
_INCOME, _MOST_SAVED, _FEE = 0.04, 2.0, 0.2
_LAST, _SEARCHED, _UNREST = range(3)


class Region(NamedTuple):
    box: tuple[int, int, int, int]
    min_size: float


class Lookout:
    """Watches a grid of cells, each half as wide as the smallest object."""

    def __init__(self) -> None:
        self._cells = np.empty((3, 0, 0), np.float32)
        self._waited, self._rounds, self._saved = 0, 0, _MOST_SAVED

    def region(
        self, pixels: Pixels, min_size: float, taken: list[Place], patience: int | None, parts: bool
    ) -> Region | None:
        """What to search in this frame. With a `patience`, everything after that many frames.

        `parts` tells whether the detector can search less than the whole.
        """
        height, width, _ = pixels.shape
        side = int(max(min_size / 2, max(height, width) / 128, 4))
        if self._cells.shape != (shape := (3, height // side, width // side)):
            self._cells, patience = np.zeros(shape, np.float32), 1
            _watch(pixels, side, np.empty((0, 3)), self._cells)
            self._cells[_UNREST] = 0
        heads = np.array([(p.centre.real, p.centre.imag, p.size) for p in taken], float, ndmin=2)
        changed, stirred = _watch(pixels, side, heads, self._cells).tolist()
        self._waited, self._saved = self._waited + 1, min(self._saved + _INCOME, _MOST_SAVED)
        whole = Region((0, 0, width, height), min_size)

        def region_round(
            least: float, count: int, left: int, top: int, right: int, bottom: int
        ) -> Region | None:
            margin = 2 * side + max(right - left, bottom - top) // 4
            part = (
                max(left - margin, 0),
                max(top - margin, 0),
                min(right + margin, width),
                min(bottom + margin, height),
            )
            return None if count < _FEWEST else Region(part, least) if parts else whole

        if self._waited >= (patience or _EVERY):
            self._waited, self._cells[_SEARCHED] = 0, self._cells[_LAST]
            self._rounds = 0 if patience or not parts else (self._rounds + 1) % _EVERYWHERE
            return region_round(SCALE_STEP * min_size, *changed) if self._rounds else whole
        if part := region_round(min_size, *stirred):
            left, top, right, bottom = part.box
            cost = _FEE + (right - left) * (bottom - top) / (width * height)
            if cost <= self._saved:
                self._saved -= cost
                return part
        return None


@kernel
def _watch(pixels: Pixels, side: int, heads: Array, cells: Floats) -> Array:
    """(2, 5): the number and box of the cells that differ from the last search, and of those that stir.

    A cell stirs if it changes far more than it lately has, so leaves and flicker soon count no longer.
    """
    height, width, depth = pixels.shape
    found = np.zeros((2, 5), np.intp)
    found[:, 1], found[:, 2] = width, height
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            x, y, total = column * side, row * side, 0
            for i in range(1, 6, 2):
                for j in range(1, 6, 2):
                    total += pixels[y + i * side // 6, x + j * side // 6, depth // 2]
            level = total / 9
            step, unrest = abs(level - cells[_LAST, row, column]), cells[_UNREST, row, column]
            cells[_LAST, row, column], cells[_UNREST, row, column] = level, unrest + 0.1 * (step - unrest)
            differs, stirs = abs(level - cells[_SEARCHED, row, column]) > _CHANGE, step > _STIR + 3 * unrest
            for k in range(heads.size // 3 if differs or stirs else 0):
                across, down = x + side / 2 - heads[k, 0], y + side / 2 - heads[k, 1]
                if across**2 + down**2 < (_HEAD * heads[k, 2]) ** 2:
                    differs = stirs = False
                stirs &= down < _HEAD * heads[k, 2] / 2 or abs(across) > _BODY * heads[k, 2]
            for kind, counts in enumerate((differs, stirs)):
                if counts:
                    own = found[kind]
                    own[0], own[1], own[2] = own[0] + 1, min(own[1], x), min(own[2], y)
                    own[3], own[4] = max(own[3], x + side), max(own[4], y + side)
    return found
