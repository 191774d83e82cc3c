"""A table with an image column, and x, y and maybe z columns for each point. An empty cell is missing."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.datasets.box_tables import COLUMNS, FLAGS, OTHER_UNIT, row_entries, table_rows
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
_EXTENTS = [
    (f"{prefix}x", f"{prefix}y", prefix + width, prefix + height)
    for prefix in ("box", "bbox", "face", "rect", "roi")
    for width, height in ("wh", ("width", "height"))
]
# These are a box only beside points that are named in another way.
_PLAIN_CORNERS, _PLAIN_EXTENTS = COLUMNS[1:], [("x", "y", "w", "h"), ("x", "y", "width", "height")]
_SIZES = [(p + w, p + h) for p in ("image", "img", "original") for w, h in ("wh", ("width", "height"))]
# In a table of one point a row, the columns that name the point, and those that tell objects apart.
_POINT = ("point", "landmark", "keypoint", "bodypart", "part", "node", "lm", "name", "label")
_OBJECT = ("object", "objectid", "instance", "individual", "animal", "specimen")
_MARK = re.compile(r"(?i)(.*?)[_. -]?(hidden|occluded|v|vis|visible|visibility)")
_NO = ("0", "0.0", "0,0", "-1", "false", "no")
_UNIT = re.compile(r"(.+?)[ _]?[(\[_]([^\W\d_]+|%)[)\]]?")
_COORDINATES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<name>.+)[_. :-](?P<axis>[xyzXYZ])",  # nose_x
        r"(?P<axis>[xyzXYZ])[_. :-](?P<name>.+)",  # x_nose
        r"(?P<axis>[xyzXYZ])(?P<name>\d*)",  # x1
        r"(?P<name>.*\d)(?P<axis>[xyzXYZ])",  # p1x
        r"(?P<name>.*[a-z])(?P<axis>[XYZ])",  # noseX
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
            and title[-1:] in tuple("xyzXYZ")
            and {title[:-1].lower() + axis for axis in "xy"} <= titles
        ):
            found = title[:-1], title[-1].lower()
        if found and i not in box:
            points.setdefault(found[0], {"x": [], "y": [], "z": []})[found[1]].append(i)
    return {name: axes for name, axes in points.items() if axes["x"] or axes["y"]}


def _box_columns(table: Table, keys: list[str]) -> tuple[list[int], bool]:
    """The box's columns, and whether the last two are its width and height."""
    used = {keys[i] for axes in _axes(table.header).values() for i in axes["x"]}
    numbered = {key for key in used if re.fullmatch(r"x\d+", key)}
    plain = [_PLAIN_CORNERS] * (numbered == {"x1", "x2"} != used)
    plain += _PLAIN_EXTENTS * (keys.count("x") == 1 and len(used) > 1)
    columns = next((c for c in (*_CORNERS, *_EXTENTS, *plain) if set(c) <= set(keys)), ())
    return [keys.index(key) for key in columns], columns in (*_EXTENTS, *_PLAIN_EXTENTS)


def _point_columns(table: Table, box: Sequence[int]) -> dict[str, tuple[int, ...]]:
    points: dict[str, tuple[int, ...]] = {}
    found = _axes(table.header, box)
    solid = any(axes["z"] for axes in found.values())
    for name, axes in found.items():
        each = [axes[axis] for axis in "xyz"[: 2 + solid]]
        if len(set(map(len, each))) > 1 or (name and len(each[0]) > 1):
            title, wanted = (
                shown(table.header[(each[0] + each[1])[0]]),
                "one x, one y and one z" if solid else "one x and one y",
            )
            raise LineamentError(f"{table.origin}: {title} needs {wanted} column. Correct the header.")
        for columns in zip(*each, strict=True):
            points[name or str(len(points))] = columns
    # Programs that sort their columns put x10 before x2.
    if all(name.isdecimal() and table.header[columns[0]][0] in "xX" for name, columns in points.items()):
        return {name: points[name] for name in sorted(points, key=natural_order)}
    return points


def _without_unit(title: str) -> tuple[str, str]:
    found = _UNIT.fullmatch(title)
    return (found[1], found[2]) if found and OTHER_UNIT.fullmatch(found[2]) else (title, "")


def _is_header(row: list[str]) -> bool:
    return any(a["x"] and a["y"] for a in _axes([_without_unit(title)[0] for title in row]).values())


def _image_column(table: Table, keys: list[str], taken: set[int]) -> int:
    free = [i for i in range(len(keys)) if i not in taken]
    require(free, f"{table.origin}: there is no image column. Add one with each image's file name.")
    first = table.peek()
    looks = {i for i in free if i < len(first) and Path(first[i]).suffix.lower() in IMAGE_SUFFIXES}
    named = {i for i in free if _IMAGE.fullmatch(keys[i])}
    return min(named & looks or looks or named or free)


def read(file: Path, builder: DatasetBuilder) -> None:
    table = Table(file, _is_header, "columns such as image, nose_x, nose_y")
    if not any(axes["x"] and not OTHER_UNIT.fullmatch(name) for name, axes in _axes(table.header).items()):
        for title, unit in map(_without_unit, table.header):
            require(
                not (unit and _coordinate(title)),
                f"{table.origin}: the coordinates are in {unit}. Give pixels.",
            )
    keys = [column_key(title) for title in table.header]
    box, by_extent = _box_columns(table, keys)
    points = _point_columns(table, box)
    require(
        points and (file.name.lower() != "boxes.csv" or list(points) != ["1", "2"]),
        f"{file} holds boxes, but no points. If it belongs to .pts files, name their folder.",
    )
    coordinates = [i for columns in points.values() for i in columns]
    width = builder.dimensions = 3 if len(coordinates) == 3 * len(points) else 2
    bare = len(points) == 1 and keys[coordinates[0]] in ("x", "xpx", "xpixel", "xpixels")
    position = {name: i for i, name in enumerate(points)} | ({"": 0} if bare else {})
    marks = {
        i: (position[found[1]], found[2].lower() in ("hidden", "occluded"))
        for i, title in enumerate(table.header)
        if (found := _MARK.fullmatch(title)) and found[1] in position
    }
    size = next(([keys.index(key) for key in pair] for pair in _SIZES if set(pair) <= set(keys)), [])
    image = _image_column(table, keys, {*box, *coordinates, *marks, *size})
    naming, objects = (
        [keys.index(key) for key in wanted if bare and key in keys and key != keys[image]][:1]
        for wanted in (_POINT, _OBJECT)
    )
    gathered: dict[tuple[str, ...], list[Entry]] = {}
    for entry, row in row_entries(table, image, box, {*coordinates, *marks, *naming}):
        values = entry.values = table.numbers([row[i] for i in coordinates], entry.origin)
        hidden = entry.hidden = [False] * len(points)
        for i, (point, means_hidden) in marks.items():
            if means_hidden:
                hidden[point] = is_set(row[i])
            elif row[i].lower() in _NO:
                values[width * point : width * (point + 1)] = [np.nan] * width
        if entry.box and by_extent:
            x, y, across, down = entry.box
            entry.box = x, y, x + across, y + down
        if size:
            across, down = table.numbers([row[i] for i in size], entry.origin)
            builder.state_size(entry.image, across, down, entry.origin)
        if bare and not entry.background:
            entry.names = [row[i] for i in naming] or None
            gathered.setdefault((entry.image, *(row[i] for i in objects)), []).append(entry)
        else:
            builder.add(entry)
    _add_gathered(list(gathered.values()), builder)
    builder.names = () if naming else list(points)


def _add_gathered(groups: list[list[Entry]], builder: DatasetBuilder) -> None:
    """Rows that have one point each: an object's points if they have names, or else objects."""
    regular = len(groups) > 2 and len(set(map(len, groups))) == 1
    for rows in groups:
        first = rows[0]
        if first.names:
            first.names = [name for row in rows for name in row.names or ()]
            first.values, first.hidden = [v for r in rows for v in r.values], [r.hidden[0] for r in rows]
        elif regular and len(rows) > 1:
            raise LineamentError(
                f"{first.origin}: each image has {len(rows)} rows, which could be one object's points or "
                "as many objects. Add a column 'landmark' that names the points, or 'object' that numbers "
                "the objects."
            )
        for entry in rows[:1] if first.names else rows:
            builder.add(entry)


def _write(data: Dataset, output: Output) -> None:
    objects = (*data.annotations, *data.ignored)
    names = data.layout.names
    marked = any(a.hidden is not None for a in objects)
    titles = [f"{name}_{axis}" for name in names for axis in "xyz"[: data.layout.dimensions]] + [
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


WRITER = Writer(_write, ("names", "boxes", "hidden", "ignored", "backgrounds", "z"), _is_free)
