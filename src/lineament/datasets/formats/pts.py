"""A folder of iBUG .pts files, one for each object, with pixels counted from 1; boxes.csv may add boxes."""

import re
from pathlib import Path

import numpy as np

from lineament.core.errors import require
from lineament.core.types import Array
from lineament.datasets.box_tables import COLUMNS, FLAGS, box_rows, table_rows
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.dataset import Dataset
from lineament.datasets.image_files import existing_images, files_in, folded
from lineament.datasets.output import Output, Writer, distinct_stems
from lineament.datasets.syntax.tables import column_key, csv_lines
from lineament.datasets.syntax.text import point_on, read_lines_and_pairs, rounded
from lineament.shapes.geometry import bounding_box, box_overlap

BOXES = "boxes.csv"
_FILE = "pts"  # the column of boxes.csv that names a row's .pts file, where the image's stem does not


def _points(file: Path) -> Array:
    values: list[float] = []
    count = None
    for origin, line, plain in read_lines_and_pairs(file):
        if plain:
            values += plain
        elif line[0] in "+-.0123456789" or re.match(r"(?i)nan?\s", line):
            values += point_on(line.removesuffix("}"), origin)
        elif stated := re.match(r"(?i)n_points\s*:\s*(\d{1,9})", line):
            count = int(stated[1])
        elif values and line != "}" and line[0] != "#":
            point_on(line, origin)
    found = len(values) // 2
    require(found, f"{file}:1: this file holds no points. Complete or remove it.")
    require(count in (None, found), f"{file}:2: n_points is {count}, but {found} points follow. Correct it.")
    points = np.array(values).reshape(-1, 2)
    if -1 in values:
        points[(points == -1).all(1)] = np.nan
    return points - 1


def read(source: Path, builder: DatasetBuilder) -> None:
    files = {file.name: file for file in files_in(source, {".pts"})}
    home = builder.folders[0]
    rows = [row for file in files_in(home, {".csv"}) if file.name.lower() == BOXES for row in box_rows(file)]
    paired = {row.labels[_FILE]: row for row in rows if _FILE in row.labels}
    loose = [row for row in rows if _FILE not in row.labels]

    # face_2.pts is a further object of face.jpg, unless there is a face_2.jpg, or a face_3.jpg beside it.
    stems = {name: (name[:-4], re.sub(r"_\d{1,3}$", "", name[:-4])) for name in files if name not in paired}
    images = existing_images({stem for both in stems.values() for stem in both}, builder.folders)
    numbered = {shared for own, shared in stems.values() if own != shared and own in images}
    boxes: dict[str, list[Entry]] = {}
    for row in loose:
        boxes.setdefault(folded(Path(row.image.replace("\\", "/")).stem), []).append(row)

    for name in dict.fromkeys([*(name for name in paired if name in files), *files]):
        file = files[name]
        points = _points(file)
        if name in paired:
            row = paired.pop(name)
        else:
            own, shared = stems[name]
            further = shared in images and not (own in images or folded(own) in boxes or shared in numbered)
            stem = shared if further else own
            row = _take_box(boxes.get(folded(stem), []), points) or Entry(stem, "")
            row.image = stem if stem in images else row.image
        row.labels = {key: value for key, value in row.labels.items() if key != _FILE}
        row.origin, row.values = f"{file}:1", points
        builder.add(row)
    if source.is_dir():
        for row in paired.values():
            builder.skip("a row whose .pts file is absent", row.origin)
        for left in boxes.values():
            for row in left:
                builder.add(row)


def _take_box(rows: list[Entry], points: Array) -> Entry | None:
    """Remove and return the row of this image that belongs to these points."""
    if len(rows) == 1 and not rows[0].box:
        return rows.pop()
    if not rows:
        return None
    boxes = np.array([row.box or (0, 0, 0, 0) for row in rows])
    overlap = np.nan_to_num(box_overlap(bounding_box(points)[None] + [-1, -1, 1, 1], boxes)[0])
    return rows.pop(int(overlap.argmax())) if overlap.max() > 0 else None


def _write(data: Dataset, output: Output) -> None:
    names = [f"{stem}.pts" for stem in distinct_stems(a.image for a in data.annotations)]
    for name, annotation in zip(names, data.annotations, strict=True):
        lines = [f"{x} {y}\n" for x, y in rounded(annotation.points.astype(float) + 1)]
        output.write([f"version: 1\nn_points: {len(lines)}\n{{\n", *lines, "}\n"], name)
    cells = [[name] for name in names + [""] * len(data.ignored)]
    output.write(csv_lines(table_rows(data, output, [_FILE], cells, COLUMNS[1:])))


WRITER = Writer(
    _write,
    ("boxes", "ignored", "backgrounds"),
    lambda key, _: column_key(key) not in ("", _FILE, *COLUMNS, *FLAGS),
    index=BOXES,
)
