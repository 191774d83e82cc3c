"""boxes.csv: a row for each box, with the columns image, x1, y1, x2, y2 and any others."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike
from lineament.core.types import Array, Floats
from lineament.datasets.builder import Entry
from lineament.datasets.dataset import Dataset
from lineament.datasets.image_files import find_images
from lineament.datasets.output import Output
from lineament.datasets.syntax.tables import Table, column_key, is_set
from lineament.datasets.syntax.text import rounded

COLUMNS = ("image", "x1", "y1", "x2", "y2")
FLAGS = ("ignore", "background", "unconfirmed")
OTHER_UNIT = re.compile(r"(?i)[(\[]?([mcuµμn]m|microns?|inch(es)?|%|percent|pct)[)\]]?")
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average):?")  # a spreadsheet's last row


@dataclass(frozen=True, eq=False)
class ImageBoxes:
    boxes: Floats  # (m, 4): x1, y1, x2, y2
    ignore: Array  # (m,) booleans: the box counts neither as an object nor as background


def read_boxes(path: PathLike) -> dict[Path, ImageBoxes]:
    """Each image's boxes, in the file's order. A row with empty coordinates lists an image without any."""
    rows = list(box_rows(Path(path)))
    files = find_images({entry.image for entry in rows}, [Path(path).parent])
    images: dict[Path, list[Entry]] = {files[entry.image]: [] for entry in rows}
    for entry in rows:
        if entry.box:
            images[files[entry.image]].append(entry)
    return {
        image: ImageBoxes(
            np.array([e.box for e in entries], np.float32).reshape(-1, 4),
            np.array([e.ignore for e in entries], bool),
        )
        for image, entries in images.items()
    }


def box_rows(file: Path) -> Iterator[Entry]:
    table = Table(file, lambda row: set(COLUMNS) <= set(map(column_key, row)), ", ".join(COLUMNS))
    keys = [column_key(title) for title in table.header]
    image, *box = (keys.index(column) for column in COLUMNS)
    return (entry for entry, _ in row_entries(table, image, box))


def row_entries(
    table: Table, image: int, box: Sequence[int], taken: Collection[int] = ()
) -> Iterator[tuple[Entry, list[str]]]:
    """Each row as an entry without points. The columns that are not `taken` give its flags and labels."""
    others = {
        i: title
        for i, title in enumerate(table.header)
        if title and i not in (image, *box) and i not in taken
    }
    flags = {column_key(others[i]): i for i in others if column_key(others[i]) in FLAGS}
    for origin, row in table:
        is_units = not row[image] and not any(character.isdigit() for cell in row for character in cell)
        for unit in filter(OTHER_UNIT.fullmatch, (row[i] for i in (*box, *taken) if is_units)):
            raise LineamentError(f"{origin}: the coordinates are in {unit}. Give pixels.")
        if is_units or _SUMMARY.fullmatch(row[image] or row[0]):
            continue
        require(row[image], f"{origin}: this row names no image. Add its file name.")
        corners = table.numbers([row[i] for i in box], origin)
        known = [value for value in corners if value == value]
        require(len(known) in (0, 4), f"{origin}: the box lacks a value. Give all four or none.")
        labels = {title: row[i] for i, title in others.items() if row[i] and i not in flags.values()}
        entry = Entry(row[image], origin, (), known or None, labels)
        entry.ignore, entry.background, entry.unconfirmed = (
            f in flags and is_set(row[flags[f]]) for f in FLAGS
        )
        yield entry, row


def table_rows(
    data: Dataset,
    output: Output,
    titles: Sequence[str],
    cells: Iterable[Sequence[str | float]],
    box: Sequence[str],
) -> Iterator[Sequence[str | float]]:
    """What `row_entries` reads: a header, then rows with `cells` for each annotation and each ignored one."""
    objects = (*data.annotations, *data.ignored)
    labels = list(dict.fromkeys(key for a in objects for key in a.labels))
    flags = [
        flag
        for flag, used in zip(FLAGS, (data.ignored, data.backgrounds, data.unconfirmed), strict=True)
        if used
    ]
    yield ["image", *box, *titles, *labels, *flags]
    for i, (a, own) in enumerate(zip(objects, cells, strict=True)):
        corners = [""] * len(box) if a.box is None else rounded(a.box)
        marks = [int(flag == "ignore" and i >= len(data)) for flag in flags]
        yield [output.name(a.image), *corners, *own, *(a.labels.get(key, "") for key in labels), *marks]
    for image in data.backgrounds:
        blanks = [""] * (len(box) + len(titles) + len(labels))
        stated = {"background": 1, "unconfirmed": int(image in data.unconfirmed)}
        yield [output.name(image), *blanks, *(stated.get(flag, 0) for flag in flags)]
