"""The annotation formats: one module each, and one line in the table."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lineament.datasets.builder import DatasetBuilder
from lineament.datasets.conventions import CANVAS, PIXELS, Convention
from lineament.datasets.formats import (
    coco,
    csv,
    cvat,
    deeplabcut,
    dlib,
    imagej,
    label_studio,
    labelme,
    lfw,
    pts,
    tps,
    yolo,
)
from lineament.datasets.output import Writer


@dataclass(frozen=True)
class Format:
    title: str
    suffixes: tuple[str, ...]  # the first is the one to write
    mark: str  # a pattern that tells its text from that of later formats with the same suffix
    read: Callable[[Path, DatasetBuilder], None]
    writer: Writer | None = None
    convention: Convention = PIXELS
    file_per_image: bool = False


_YAML, _TABLE = (".yaml", ".yml"), (".csv", ".tsv", ".txt")

FORMATS = {
    "pts": Format("a .pts folder", (".pts",), "", pts.read, pts.WRITER, file_per_image=True),
    "labelme": Format("LabelMe", (".json",), labelme.MARK, labelme.read, None, CANVAS, file_per_image=True),
    "label-studio": Format(
        "Label Studio JSON", (".json",), label_studio.MARK, label_studio.read, None, label_studio.CONVENTION
    ),
    "coco": Format("COCO keypoints", (".json",), coco.MARK, coco.read, coco.WRITER),
    "dlib": Format("dlib XML", (".xml",), dlib.MARK, dlib.read, dlib.WRITER, dlib.CONVENTION),
    "cvat": Format("CVAT XML", (".xml",), cvat.MARK, cvat.read, None, CANVAS),
    "tps": Format("TPS", (".tps", ".txt"), tps.MARK, tps.read, tps.WRITER, tps.CONVENTION),
    "yolo": Format("YOLO pose", _YAML, yolo.MARK, yolo.read, yolo.WRITER, yolo.CONVENTION),
    "lfw": Format("Dantone's LFW file", (".txt",), lfw.MARK, lfw.read),
    "deeplabcut": Format("DeepLabCut CSV", _TABLE, deeplabcut.MARK, deeplabcut.read, deeplabcut.WRITER),
    "deeplabcut-project": Format(
        "a DeepLabCut project", _YAML, deeplabcut.PROJECT_MARK, deeplabcut.read_project
    ),
    "imagej": Format("ImageJ's results", _TABLE, imagej.MARK, imagej.read, None, imagej.CONVENTION),
    "csv": Format("CSV", _TABLE, "", csv.read, csv.WRITER),
}
WRITERS = {name: format.writer for name, format in FORMATS.items() if format.writer}
