"""Reading annotations in each format, beside the cost of merely parsing the same files.

Objects have 5 points, and an image has 10 of them, which keeps the run short.
"""

import csv
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from benchmarks.common import Table
from lineament import read_dataset

COUNTS = 10_000, 100_000
POINTS, IN_AN_IMAGE = 5, 10
_SHAPE = np.random.default_rng(0).uniform(10, 90, (POINTS, 2)).round(2).tolist()
_OBJECTS = range(IN_AN_IMAGE)
Files = Iterator[tuple[str, str]]  # names and contents


def _each(template: str, separator: str = "") -> str:
    return separator.join(template.format(i=i, x=x, y=y) for i, (x, y) in enumerate(_SHAPE))


def _one_file(name: str, head: str, record: str, tail: str = "") -> Callable[[list[str]], Files]:
    """`record` is the text for one image, with @ for its stem."""
    return lambda stems: iter([(name, head + "".join(record.replace("@", stem) for stem in stems) + tail)])


def _pts(stems: list[str]) -> Files:
    text = f"version: 1\nn_points: {POINTS}\n{{\n" + _each("{x} {y}\n") + "}\n"
    return ((f"{stem}_{k}.pts", text) for stem in stems for k in _OBJECTS)


def _coco(stems: list[str]) -> Files:
    marks = [value for point in _SHAPE for value in (*point, 2)]
    one = json.dumps({"image_id": "@", "category_id": 1, "keypoints": marks, "bbox": [5, 5, 90, 90]})
    images = [
        {"id": i, "file_name": f"{stem}.png", "width": 100, "height": 100} for i, stem in enumerate(stems)
    ]
    objects = ",".join(one.replace('"@"', str(i)) for i in range(len(stems)) for _ in _OBJECTS)
    yield "labels.json", f'{{"images": {json.dumps(images)}, "annotations": [{objects}]}}'


def _labelme(stems: list[str]) -> Files:
    shapes = [
        {"label": f"p{i}", "points": [point], "group_id": k, "shape_type": "point"}
        for k in _OBJECTS
        for i, point in enumerate(_SHAPE)
    ]
    text = json.dumps({"imagePath": "@.png", "shapes": shapes})
    return ((f"{stem}.json", text.replace("@", stem)) for stem in stems)


def _yolo(stems: list[str]) -> Files:
    yield "data.yaml", f"train: images\nkpt_shape: [{POINTS},3]\n"
    line = "0 0.5 0.5 0.9 0.9" + "".join(f" {x / 100:.4f} {y / 100:.4f} 2" for x, y in _SHAPE) + "\n"
    yield from ((f"labels/{stem}.txt", line * IN_AN_IMAGE) for stem in stems)


def _words(file: Path) -> Any:
    return [float(word) for word in file.read_text().split() if word[0].isdigit()]


def _cells(file: Path) -> Any:
    with file.open(newline="") as lines:
        return [[float(cell) for cell in row if cell[0].isdigit()] for row in csv.reader(lines)]


def _json(file: Path) -> Any:
    return json.loads(file.read_text())


class Case(NamedTuple):
    files: Callable[[list[str]], Files]
    parse: Callable[[Path], Any]


_ROWS = ("@.png" + _each(",{x},{y}") + "\n") * IN_AN_IMAGE
_BOX = "<box top='5' left='5' width='90' height='90'>" + _each("<part name='{i}' x='{x:.0f}' y='{y:.0f}'/>\n")
_LFW = f"@.png 5 5 90 90 0 {POINTS}" + _each(" {x} {y}") + "\n"
_SKELETON = '<skeleton label="s">' + _each('<points label="p{i}" outside="0" points="{x},{y}"/>\n')
CASES = {
    ".pts folder": Case(_pts, _words),
    "dlib XML": Case(
        _one_file(
            "x.xml", "<dataset>", f"<image file='@.png'>{f'{_BOX}</box>' * IN_AN_IMAGE}</image>", "</dataset>"
        ),
        ElementTree.parse,
    ),
    "COCO": Case(_coco, _json),
    "CSV": Case(_one_file("x.csv", "image" + _each(",p{i}_x,p{i}_y") + "\n", _ROWS), _cells),
    "TPS": Case(
        _one_file("x.tps", "", (f"LM={POINTS}\n" + _each("{x} {y}\n") + "IMAGE=@.png\n") * IN_AN_IMAGE),
        _words,
    ),
    "YOLO pose": Case(_yolo, _words),
    "CVAT XML": Case(
        _one_file(
            "x.xml",
            "<annotations>",
            f"<image name='@.png'>{f'{_SKELETON}</skeleton>' * IN_AN_IMAGE}</image>",
            "</annotations>",
        ),
        ElementTree.parse,
    ),
    "LabelMe": Case(_labelme, _json),
    "DeepLabCut": Case(
        _one_file(
            "x.csv",
            f"scorer{',me' * 2 * POINTS}\nbodyparts{_each(',p{i},p{i}')}\ncoords{',x,y' * POINTS}\n",
            _ROWS,
        ),
        _cells,
    ),
    "LFW": Case(
        _one_file(
            "x.txt",
            "# image_name face_bbox_x\n",
            _LFW * IN_AN_IMAGE,
        ),
        _words,
    ),
}


def _images_in(root: Path, count: int) -> list[str]:
    """Blank images for `count` objects, as links to one file; and their stems."""
    (root / "images").mkdir(parents=True)
    Image.new("L", (100, 100)).save(root / "blank.png")
    stems = [f"image{i:06}" for i in range(count // IN_AN_IMAGE)]
    for stem in stems:
        os.link(root / "blank.png", root / "images" / f"{stem}.png")
    return stems


def _seconds(root: Path, stems: list[str], case: Case, parse: bool) -> tuple[float, float]:
    """Processor time to read the data set, and to `parse` its files."""
    (root / "labels").mkdir(exist_ok=True)
    files, last = [], ""
    for i, (name, text) in enumerate(case.files(stems)):
        files.append(root / name)
        # A link is far quicker to make than a file, but a file can have only so many.
        if text == last and i % 1000:
            os.link(files[-2], files[-1])
        else:
            files[-1].write_text(last := text)
    start = time.process_time()
    count = len(read_dataset(root))
    middle = time.process_time()
    for file in files if parse else ():
        case.parse(file)
    end = time.process_time()
    assert count == len(stems) * IN_AN_IMAGE
    for file in files:
        file.unlink()
    return middle - start, end - middle


def run() -> list[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        sets = [(root := Path(scratch, str(count)), _images_in(root, count)) for count in COUNTS]
        for name, case in CASES.items():
            few, parsing = _seconds(*sets[0], case, parse=True)
            many, _ = _seconds(*sets[1], case, parse=False)
            rows.append([name, f"{parsing:.3f}", f"{few:.2f}", f"{few / parsing:.1f}", f"{many:.2f}"])
    small, large = (f"{count:,} objects (s)" for count in COUNTS)
    header = ["Format", f"Parsing {small}", f"Reading {small}", "Ratio", f"Reading {large}"]
    return [Table("readers", header, rows)]
