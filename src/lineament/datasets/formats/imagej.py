"""ImageJ's results table: a row for each point, whose Label starts with the image's title.

The point tools count from pixel centres.
"""

import re
from pathlib import Path
from typing import NamedTuple

from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.conventions import Convention
from lineament.datasets.syntax.tables import Table, column_key

_CELL = r'(?=(?:.*[,;\t])?[" ]*(?:{})[" ]*(?:[,;\t]|$))'.format  # the row has such a cell
# Its own columns, or a Label with nothing but a row number before it; and no other column that names images.
MARK = (
    rf"(?mi)\A(?:.*\n){{0,9}}?(?!.*(?:image|img|photo|picture|file|path|source)){_CELL('x')}{_CELL('y')}"
    rf'(?:[" ,;\t]*(?:label|area|mean)\b|{_CELL("label")}{_CELL("area|mean|slice|counter")})'
)
CONVENTION = Convention(stored=True)
_SUMMARY = ("Mean", "SD", "Min", "Max")
_PLACE_AS_NAME = re.compile(r"[\d-]+")  # what the ROI Manager calls a selection that has no name


class _Point(NamedTuple):
    origin: str
    place: list[float]
    name: str
    counter: str


def read(file: Path, builder: DatasetBuilder) -> None:
    table = Table(file, lambda row: {"x", "y"} <= set(map(column_key, row)), "X and Y")
    column = {column_key(title): i for i, title in enumerate(table.header)}
    require(
        "label" in column,
        f"{table.origin}: this ImageJ table names no images. "
        "Tick 'Display label' under Analyze > Set Measurements, and measure again.",
    )
    extents = [column[key] for key in ("area", "length") if key in column]
    pictures: dict[str, list[_Point]] = {}
    for origin, row in table:
        if row[column["label"]] in _SUMMARY or not any(c.isdigit() for cell in row for c in cell):
            continue
        if any(value > 0 for value in table.numbers([row[i] for i in extents], origin)):
            builder.skip("a line or an area", origin)
            continue
        image, name = _image_and_name(row[column["label"]], "slice" in column, origin)
        point = table.numbers([row[column["x"]], row[column["y"]]], origin)
        counter = row[column["counter"]] if "counter" in column else ""
        pictures.setdefault(image, []).append(_Point(origin, point, name, counter))

    # Order alone tells points apart, unless each has a name, or a counter, of its own.
    names = [[point.name for point in points] for points in pictures.values()]
    counters = [[point.counter for point in points] for points in pictures.values()]
    named = next((own for own in (names, counters) if _tell_apart(own)), None)
    for i, (image, points) in enumerate(pictures.items()):
        if not named and len(set(counters[i])) > 1:
            raise LineamentError(
                f"{points[0].origin}: several counters have several points, so it is unclear which form "
                "an object. Use one counter, or one for each landmark."
            )
        values = [value for point in points for value in point.place]
        builder.add(Entry(image, points[0].origin, values, names=named[i] if named else None))


def _image_and_name(label: str, in_stack: bool, origin: str) -> tuple[str, str]:
    """A label is the window's title, the selection's name if it has one, and in a stack the slice's label."""
    title, *rest = label.split(":")
    files = [part for part in (title, *rest) if Path(part).suffix.lower() in IMAGE_SUFFIXES]
    if in_stack and rest and not files[1:] and files == [title]:
        raise LineamentError(
            f"{origin}: these points are in slices of one file. Open single images, or a sequence of them."
        )
    image = files[-1] if files else rest[-1] if in_stack and rest else title
    return image, next((part for part in rest if part != image and not _PLACE_AS_NAME.fullmatch(part)), "")


def _tell_apart(names: list[list[str]]) -> bool:
    distinct = all(all(own) and len(set(own)) == len(own) for own in names)
    return distinct and any(len(own) > 1 for own in names)
