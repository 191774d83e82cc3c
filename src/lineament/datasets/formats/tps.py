"""TPS, of tpsDig and geomorph. y counts up from the bottom row, and a negative pair is missing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.dataset import Dataset
from lineament.datasets.output import Output, Writer, objects_by_image
from lineament.datasets.syntax.text import pair, read_lines_and_pairs, rounded, shown

MARK = r"(?mi)^[ \t]*LM3?[ \t]*="
# LM=0 alone is how tpsUtil lists an image that nobody has digitised yet.
_BACKGROUND = "no object"


@dataclass
class _Block:
    """The points under an LM= or POINTS= line."""

    origin: str
    count: str
    values: list[float] = field(default_factory=list)

    def points(self) -> Array:
        found = len(self.values) // 2
        if self.count.lstrip("0") != str(found).lstrip("0"):
            raise LineamentError(
                f"{self.origin}: the count is {shown(self.count)}, but {found} points follow. "
                "Correct it, and write -1 -1 for a missing point."
            )
        points = np.array(self.values, np.float32).reshape(-1, 2)
        if not min(self.values, default=0) >= 0:
            points[(points < 0).all(1)] = np.nan
        return points


def _flip(points: Array, size: Array) -> Array:
    """Between rows counted from the bottom and from the top, either way."""
    return points * np.array([1, -1]) + (size - 1) * np.array([0, 1])


def _records(file: Path) -> Iterator[tuple[list[_Block], dict[str, str]]]:
    blocks: list[_Block] = []
    keys: dict[str, str] = {}
    for origin, line, values in read_lines_and_pairs(file):
        if "=" not in line:
            if blocks and not line.startswith("#"):
                blocks[-1].values += values or pair(line, origin)
            continue
        key, _, value = (part.strip() for part in line.partition("="))
        key = key.lower()
        require(
            key != "lm3", f"{origin}: these points are three-dimensional. Give points in images, with LM=."
        )
        if key == "lm":
            if blocks:
                yield blocks, keys
            blocks, keys = [_Block(origin, value)], {}
        elif key in ("points", "image") and not blocks:
            raise LineamentError(f"{origin}: a record starts with LM=. Move this line under its points.")
        elif key == "points":
            blocks.append(_Block(origin, value))
        elif key not in ("curves", "outlines") and value:
            require(
                key != "image" or key not in keys, f"{origin}: a second IMAGE= in one record. Add its LM=."
            )
            keys[key] = value
    if blocks:
        yield blocks, keys


def read(file: Path, builder: DatasetBuilder) -> None:
    builder.to_pixels = _flip
    for blocks, keys in _records(file):
        points, *curves = (block.points() for block in blocks)
        image, origin = keys.pop("image", keys.get("id", "")), blocks[0].origin
        if len(points):
            builder.add(Entry(image, origin, points, labels=keys, curves=tuple(curves)))
        elif keys.get("comment") == _BACKGROUND:
            builder.list_image(image, origin)
        else:
            builder.skip("a record without landmarks", origin)


def _lines(data: Dataset, output: Output) -> Iterator[str]:
    taken = {a.labels.get("id") for a in data.annotations}
    free = (name for name in map(str, count()) if name not in taken)
    lost = 0
    for image, objects in objects_by_image(data).items():
        if not objects:
            yield f"LM=0\nIMAGE={output.name(image)}\nID={next(free)}\nCOMMENT={_BACKGROUND}\n"
            continue
        size = np.array(output.needed_size(image))
        for a, _ in objects:
            for i, part in enumerate((a.points, *a.curves)):
                points = _flip(part, size)
                lost += int((points < 0).all(1).sum())
                if i == 1:
                    yield f"CURVES={len(a.curves)}\n"
                yield f"{'POINTS' if i else 'LM'}={len(points)}\n"
                yield from (f"{x} {y}\n" for x, y in rounded(np.nan_to_num(points, nan=-1)))
            keys = {"image": output.name(image), "id": a.labels.get("id") or next(free), **a.labels}
            yield from (f"{key.upper()}={value}\n" for key, value in keys.items())
    if lost:
        output.notes.append(
            f"Dropped {lost} points beyond the lower left corner, which TPS takes for missing."
        )


WRITER = Writer(
    lambda data, output: output.write(_lines(data, output)),
    ("curves",),
    lambda key, _: key in ("id", "scale", "comment", "variables"),
)
