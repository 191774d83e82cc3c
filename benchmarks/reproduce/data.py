"""The papers' data sets and splits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import DATA, ROOT
from lineament import Dataset, Layout, read_dataset
from lineament.core.images import read_image
from lineament.shapes.geometry import apply, box_frames, fit_similarity, frame_boxes, invert

CACHE = ROOT / "build/reproduce"
LFPW_POINTS = (36, 39, 42, 45, 31, 35, 48, 54, 51, 57)


def with_points(data: Dataset, points: Sequence[int]) -> Dataset:
    """Only these points, which must hold the mirror image of each."""
    points = list(points)
    mirror = tuple(points.index(data.layout.mirror[i]) for i in points)
    layout = Layout(tuple(data.layout.names[i] for i in points), mirror=mirror)
    annotations = tuple(replace(a, points=a.points[points], hidden=None) for a in data.annotations)
    return replace(data, annotations=annotations, layout=layout)


def with_boxes(data: Dataset, boxes: np.ndarray) -> Dataset:
    pairs = zip(data.annotations, boxes.tolist(), strict=True)
    return replace(data, annotations=tuple(replace(a, box=tuple(box)) for a, box in pairs))


def boxes_of(data: Dataset) -> np.ndarray:
    return np.array([a.box for a in data.annotations], float)


def split(data: Dataset, count: int) -> tuple[Dataset, Dataset]:
    """A random `count` objects, and the rest."""
    order = np.random.default_rng(0).permutation(len(data))
    return data.subset(order[:count]), data.subset(order[count:])


@cache
def bioid() -> tuple[Dataset, Dataset]:
    """1,000 images and the rest, without the chin. A face that Viola-Jones misses has the label "missed"."""
    data = with_points(read_dataset(DATA / "bioid"), range(19))
    file = CACHE / "bioid-boxes.npy"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(file, _viola_jones(data))
    boxes = np.load(file)
    missed = np.isnan(boxes[:, 0])
    usual = apply(invert(box_frames(boxes[~missed])), data.points[~missed]).mean(0)
    boxes[missed] = frame_boxes(fit_similarity(usual, data.points[missed]), 1)
    marked = (
        replace(a, labels={"missed": "1"} if lost else {})
        for a, lost in zip(data.annotations, missed, strict=True)
    )
    return split(with_boxes(replace(data, annotations=tuple(marked)), boxes), 1000)


def _viola_jones(data: Dataset) -> np.ndarray:
    """The box that holds each face's nose, or NaN."""
    import cv2

    detector = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_alt2.xml")
    boxes = np.full((len(data), 4), np.nan)
    for box, annotation in zip(boxes, data.annotations, strict=True):
        nose = annotation.points[data.layout.select("nose_tip")]
        for x, y, width, height in detector.detectMultiScale(
            read_image(annotation.image), 1.1, 3, minSize=(70, 70)
        ):
            if x < nose[0] < x + width and y < nose[1] < y + height:
                box[:] = np.array([x, y, x + width, y + height]) - 0.5
    return boxes


@cache
def w300(name: str) -> Dataset:
    return read_dataset(DATA / "300w" / name)


def lfpw(name: str) -> Dataset:
    """The LFPW images of a part of 300-W, with the paper's ten points."""
    data = w300(name)
    own = (i for i, a in enumerate(data.annotations) if a.image.name.startswith("lfpw"))
    return with_points(data.subset(own), LFPW_POINTS)


@cache
def lfw() -> tuple[Dataset, Dataset]:
    """5,000 faces for cross-validation, and the other 830, on which settings were chosen."""
    return split(read_dataset(DATA / "lfw"), 5000)
