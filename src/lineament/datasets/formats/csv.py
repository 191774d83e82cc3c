"""A table with an image column and an x and a y column for each point. An empty cell is missing."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.datasets.box_tables import COLUMNS, FLAGS, row_entries, table_rows
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.output import Output, Writer
from lineament.datasets.syntax.tables import Table, column_key, csv_lines, is_set
from lineament.datasets.syntax.text import natural_order, rounded, shown

_IMAGE = re.compile(r"(image|img|photo|picture|file|path|source)(file)?(name|path)?s?")
_BOX = ("box_x1", "box_y1", "box_x2", "box_y2")
_CORNERS = [
    *(tuple(prefix + corner for corner in COLUMNS[1:]) for prefix in ("box", "bbox")),
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
]
_EXTENTS = [(f"{p}x", f"{p}y", p + w, p + h) for p in ("box", "bbox") for w, h in ("wh", ("width", "height"))]
_POINT = (
    "point",
    "landmark",
    "keypoint",
    "bodypart",
    "part",
    "name",
    "label",
)  # in a table of one point a row
_MARK = re.compile(r"(?i)(.+?)[_. -]?(hidden|v|vis|visible|visibility)")
_COORDINATES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<name>.+)[_. :-](?P<axis>[xyXY])",  # nose_x
        r"(?P<axis>[xyXY])[_. :-](?P<name>.+)",  # x_nose
        r"(?P<axis>[xyXY])(?P<name>\d*)",  # x1
        r"(?P<name>.*\d)(?P<axis>[xyXY])",  # p1x
        r"(?P<name>.*[a-z])(?P<axis>[XY])",  # noseX
    )
]


def _coordinate(title: str) -> tuple[str, str] | None:
    """The point's name and the axis, if the title plainly names them."""
    title = re.sub(r"(?i) ?[(\[](px|pixels?)[)\]]$", "", title)
    found = next(filter(None, (pattern.fullmatch(title) for pattern in _COORDINATES)), None)
    return (found["name"].strip(), found["axis"].lower()) if found and not title.endswith("_hidden") else None


def _axes(header: Sequence[str], box: Sequence[int] = ()) -> dict[str, dict[str, list[int]]]:
    """The columns of each point, by axis."""
    points: dict[str, dict[str, list[int]]] = {}
    titles = {title.lower() for title in header}
    for i, title in enumerate(header):
        found = _coordinate(title)
        # "nosex" is a coordinate beside "nosey"; "sex" alone is not.
        if (
            not found
            and title[-1:] in tuple("xyXY")
            and {title[:-1].lower() + axis for axis in "xy"} <= titles
        ):
            found = title[:-1], title[-1].lower()
        if found and i not in box:
            points.setdefault(found[0], {"x": [], "y": []})[found[1]].append(i)
    return points


def _box_columns(table: Table, keys: list[str]) -> tuple[list[int], bool]:
    """The box's columns, and whether the last two are its width and height."""
    names = _axes(table.header).keys()
    # x1, y1, x2, y2 are a box only beside points that are named in another way.
    plain = [COLUMNS[1:]] if len(names) > 2 and not {"0", "3"} & names else []
    columns = next((c for c in (*_CORNERS, *_EXTENTS, *plain) if set(c) <= set(keys)), ())
    return [keys.index(key) for key in columns], columns in _EXTENTS


def _point_columns(table: Table, box: Sequence[int]) -> dict[str, tuple[int, int]]:
    points: dict[str, tuple[int, int]] = {}
    for name, axes in _axes(table.header, box).items():
        xs, ys = axes["x"], axes["y"]
        if len(xs) != len(ys) or (name and len(xs) > 1):
            title = shown(table.header[(xs + ys)[0]])
            raise LineamentError(f"{table.origin}: {title} needs one x and one y column. Correct the header.")
        for columns in zip(xs, ys, strict=True):
            points[name or str(len(points))] = columns
    # Programs that sort their columns put x10 before x2.
    if all(name.isdecimal() and table.header[x][0] in "xX" for name, (x, _) in points.items()):
        return {name: points[name] for name in sorted(points, key=natural_order)}
    return points


def _image_column(table: Table, keys: list[str], taken: set[int]) -> int:
    free = [i for i in range(len(keys)) if i not in taken]
    require(free, f"{table.origin}: there is no image column. Add one with each image's file name.")
    first = table.peek()
    looks = {i for i in free if i < len(first) and Path(first[i]).suffix.lower() in IMAGE_SUFFIXES}
    named = {i for i in free if _IMAGE.fullmatch(keys[i])}
    return min(named & looks or looks or named or free)


def read(file: Path, builder: DatasetBuilder) -> None:
    table = Table(
        file,
        lambda row: any(a["x"] and a["y"] for a in _axes(row).values()),
        "columns such as image, nose_x, nose_y",
    )
    keys = [column_key(title) for title in table.header]
    box, by_extent = _box_columns(table, keys)
    points = _point_columns(table, box)
    require(
        points and (file.name.lower() != "boxes.csv" or list(points) != ["1", "2"]),
        f"{file} holds boxes, but no points. If it belongs to .pts files, name their folder.",
    )
    position = {name: i for i, name in enumerate(points)}
    marks = {
        i: (position[found[1]], found[2].lower() == "hidden")
        for i, title in enumerate(table.header)
        if (found := _MARK.fullmatch(title)) and found[1] in points
    }
    coordinates = [i for columns in points.values() for i in columns]
    image = _image_column(table, keys, {*box, *coordinates, *marks})
    one_a_row = len(points) == 1 and keys[coordinates[0]] == "x"
    naming = [keys.index(key) for key in _POINT if one_a_row and key in keys and key != keys[image]][:1]
    gathered: dict[str, tuple[Entry, list[str], list[float]]] = {}
    for entry, row in row_entries(table, image, box, {*coordinates, *marks, *naming}):
        values = entry.values = table.numbers([row[i] for i in coordinates], entry.origin)
        hidden = entry.hidden = [False] * len(points)
        for i, (point, means_hidden) in marks.items():
            if means_hidden:
                hidden[point] = is_set(row[i])
            elif row[i].lower() in ("0", "0.0", "0,0", "false"):
                values[2 * point : 2 * point + 2] = np.nan, np.nan
        if entry.box and by_extent:
            x, y, width, height = entry.box
            entry.box = x, y, x + width, y + height
        if naming:
            _, names, all_values = gathered.setdefault(entry.image, (entry, [], []))
            names.append(row[naming[0]])
            all_values += values
        else:
            builder.add(entry)
    for entry, names, values in gathered.values():
        entry.names, entry.values, entry.hidden = names, values, ()
        builder.add(entry)
    builder.names = () if naming else list(points)


def _write(data: Dataset, output: Output) -> None:
    objects = (*data.annotations, *data.ignored)
    names = data.layout.names
    marked = any(a.hidden is not None for a in objects)
    titles = [f"{name}_{axis}" for name in names for axis in "xy"] + [
        f"{name}_hidden" for name in names
    ] * marked

    def cells(a: Annotation) -> list[float]:
        hidden = np.zeros(len(names)) if a.hidden is None else a.hidden
        return rounded(a.points.ravel()) + (hidden.astype(int).tolist() if marked else [])

    box = _BOX if any(a.box is not None for a in objects) else ()
    output.write(csv_lines(table_rows(data, output, titles, map(cells, objects), box)))


def _is_free(key: str, _: str) -> bool:
    """Whether a column of this name would be read back as a label."""
    reserved = ("", "image", *FLAGS, *map(column_key, _BOX))
    return column_key(key) not in reserved and not _coordinate(key) and not key.endswith("_hidden")


WRITER = Writer(_write, ("names", "boxes", "hidden", "ignored"), _is_free)
