"""TPS, of tpsDig and geomorph. y counts up from the bottom row as stored, and a negative pair is missing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.conventions import Convention
from lineament.datasets.dataset import Dataset
from lineament.datasets.output import Output, Writer, distinct_stems
from lineament.datasets.syntax.text import PLAIN, point_on, read_text, rounded, shown

MARK = r"(?mi)^[ \t]*LM3?[ \t]*="
CONVENTION = Convention(upward=True, stored=True)
# A line with its end, and the plain points that follow it.
_LINES = {
    width: re.compile(rf"(.*)\n?((?:{PLAIN}(?:[ \t]{PLAIN}){{{width - 1}}}[ \t]*+\n){{0,4096}}+)")
    for width in (2, 3)
}
_SOLID = re.compile(r"3(?<=[Ll][Mm]3)(?<!\S...)[ \t]*=")  # LM3=, led by its 3 to be found quickly


@dataclass(slots=True)
class _Block:
    """The points under an LM= or POINTS= line."""

    origin: str
    count: str
    width: int
    values: list[float] = field(default_factory=list)

    def checked(self) -> list[float]:
        found = len(self.values) // self.width
        if self.count.lstrip("0") != str(found).lstrip("0"):
            raise LineamentError(
                f"{self.origin}: the count is {shown(self.count)}, but {found} points follow. "
                "Correct it, and write -1 -1 for a missing point."
            )
        values, width = self.values, self.width
        for i in range(0, len(values), width) if found and not min(values) >= 0 else ():
            if values[i] < 0 and values[i + 1] < 0:
                values[i : i + width] = [np.nan] * width
        return values


def _records(file: Path) -> Iterator[tuple[list[_Block], dict[str, str]]]:
    text = read_text(file)
    width = 3 if _SOLID.search(text) else 2
    blocks: list[_Block] = []
    keys: dict[str, str] = {}
    prefix, number = f"{file}:", 0
    for match in _LINES[width].finditer(text):
        line, plain = match.groups()
        number += 1
        key, is_key, value = line.partition("=")
        key, value = key.strip().lower(), value.strip()
        if not is_key or key.startswith("#"):
            if blocks and key and key[0] != "#":
                blocks[-1].values += point_on(line.strip(), f"{prefix}{number}", width)
        elif key in ("lm", "lm3"):
            if width == 3 and key == "lm" and value.strip("0"):
                raise LineamentError(
                    f"{prefix}{number}: this record has no z, unlike others. Give LM3= in all."
                )
            if blocks:
                yield blocks, keys
            blocks, keys = [_Block(f"{prefix}{number}", value, width)], {}
        elif key in ("points", "image") and not blocks:
            raise LineamentError(
                f"{prefix}{number}: a record starts with LM=. Move this line under its points."
            )
        elif key == "points":
            blocks.append(_Block(f"{prefix}{number}", value, width))
        elif key == "image" and value and key in keys:
            raise LineamentError(f"{prefix}{number}: a second IMAGE= in one record. Add its LM=.")
        elif key not in ("curves", "outlines") and value:
            keys[key] = value
        if plain:
            number += plain.count("\n")
            if blocks:
                blocks[-1].values += map(float, plain.split())
    if blocks:
        yield blocks, keys


def read(file: Path, builder: DatasetBuilder) -> None:
    for blocks, keys in _records(file):
        first = blocks[0]
        builder.dimensions = 3 if first.width == 3 else 2
        entry = Entry(_image(keys), first.origin, first.checked(), None, keys)
        if len(blocks) > 1:
            entry.curves = tuple(np.array(b.checked(), np.float32).reshape(-1, b.width) for b in blocks[1:])
        if first.values:
            builder.add(entry)
        else:
            builder.skip("a record without landmarks", first.origin)


def _image(keys: dict[str, str]) -> str:
    return keys.pop("image", keys.get("id", ""))


def specimens(file: Path) -> Iterator[Entry]:
    """Each record's image and keys, digitised or not: tpsUtil lists the images to come with LM=0."""
    return (Entry(_image(keys), blocks[0].origin, labels=keys) for blocks, keys in _records(file))


def _lines(data: Dataset, output: Output) -> Iterator[str]:
    if not data.annotations:
        output.notes.append("The TPS file is empty, since there is no object.")
    given = {a.labels["id"] for a in data.annotations if a.labels.get("id")}
    stems = distinct_stems((a.image for a in data.annotations if not a.labels.get("id")), taken=given)[::-1]
    # tpsDig knows only -1. It opens no solids, in which geomorph would take any negative z for missing too.
    flat, lost, missing = data.layout.dimensions == 2, 0, 0
    gap = "-1" if flat else "NA"
    for a in (output.counted(a, CONVENTION) for a in data.annotations):
        for i, points in enumerate((a.points, *a.curves)):
            lost += int((points[:, :2] < 0).all(1).sum())
            missing += int(np.isnan(points[:, 0]).sum()) * flat
            if i == 1:
                yield f"CURVES={len(a.curves)}\n"
            yield f"{'POINTS' if i else 'LM' if flat else 'LM3'}={len(points)}\n"
            yield from (" ".join(map(str, point)).replace("nan", gap) + "\n" for point in rounded(points))
        keys = {"image": output.name(a.image), "id": "", **a.labels}
        keys["id"] = keys["id"] or stems.pop()
        if "scale" in keys:
            keys["scale"] = keys["scale"].replace(",", ".")
        # geomorph reads a key from the first line that has the word anywhere, as IMAGE=SLIDE.jpg has ID.
        order = reversed(keys) if re.search("ID|SCALE", keys["image"] + keys["id"]) else keys
        yield from (f"{key.upper()}={keys[key]}\n" for key in order)
    if lost:
        output.notes.append(
            f"Dropped {lost} points beyond the lower left corner, which TPS takes for missing."
        )
    if missing:
        output.notes.append(f"{missing} missing points are -1 -1, which geomorph reads with negNA = TRUE.")


WRITER = Writer(
    lambda data, output: output.write(_lines(data, output)),
    ("curves", "z"),
    lambda key, _: key in ("id", "scale", "comment", "variables"),
)
