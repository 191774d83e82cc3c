"""Shards: the engine's pictures on disk, a thousand photographs' worth in each, with their labels."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

import numpy as np

from lineament.core.errors import require
from lineament.core.files import replacing
from lineament.core.types import Array, Floats, Pixels
from lineament.shapes.geometry import bounding_box
from tools.engine.studio import SIDE, Shot


def write_shard(file: Path, shots: Sequence[Shot], photos: Sequence[int], sources: Iterable[str]) -> None:
    """`photos` numbers each shot's photograph. The labels come last: a shard without them is unfinished."""
    pictures, points, *others = map(np.array, zip(*shots, strict=True))
    with replacing(file.with_suffix(".npy")) as scratch:
        np.save(scratch, pictures[..., None])
    labels = dict(zip(Shot._fields[2:], others, strict=True))
    with replacing(file) as scratch:
        centred = (points - [SIDE / 2, SIDE / 2, 0]).astype(np.float16)
        np.savez(scratch, points=centred, photo=photos, sources=sorted(sources), **labels)


class Shards:
    """Reads like one (n, SIDE, SIDE, 1) array of grey pictures, but keeps them on disk."""

    def __init__(self, folder: Path, pattern: str = "*") -> None:
        self._files = sorted(folder.glob(f"{pattern}.npz"))
        require(self._files, f"There are no shards in {folder}. Run: python -m tools.engine")
        self._pictures = [np.load(file.with_suffix(".npy"), "r") for file in self._files]
        self._firsts = np.cumsum([0, *map(len, self._pictures)])
        self.shape = int(self._firsts[-1]), SIDE, SIDE, 1

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array) -> Pixels:
        shards = np.searchsorted(self._firsts, rows, "right") - 1
        return np.array(
            [self._pictures[s][i] for s, i in zip(shards, rows - self._firsts[shards], strict=True)]
        )

    def followed_by(self, pictures: Pixels) -> Shards:
        """With more pictures at the end, which have no labels."""
        longer = copy(self)
        longer._pictures, longer._firsts = (
            [*self._pictures, pictures],
            np.append(self._firsts, len(self) + len(pictures)),
        )
        longer.shape = len(self) + len(pictures), *self.shape[1:]
        return longer

    def column(self, name: str) -> Array:
        """A field of Shot, or `photo`, for every picture."""
        return np.concatenate([np.load(file)[name] for file in self._files])

    @property
    def sources(self) -> set[str]:
        """The names, in tools/sources.py, of all that these pictures and labels were made from."""
        return set(self.column("sources").tolist())

    @cached_property
    def points(self) -> Floats:
        return self.column("points") + np.float32([SIDE / 2, SIDE / 2, 0])

    @property
    def boxes(self) -> Array:
        return face_boxes(self.points)

    def held_out(self) -> Array:
        """Booleans for the pictures of every fortieth photograph, which nothing trains on."""
        return self.column("photo") % 40 == 0


def face_boxes(points: Floats) -> Array:
    """From the hairline to the chin, as detectors draw them; the mesh ends a little lower."""
    boxes = bounding_box(points[..., :2])
    boxes[..., 1] -= 0.08 * (boxes[..., 3] - boxes[..., 1])
    return boxes
