"""Which photographs become which pictures."""

import re
from pathlib import Path

import numpy as np

from lineament.compute.threads import ordered_map
from lineament.core.files import replacing
from lineament.core.types import Array
from lineament.model.model import Model
from lineament.shapes.pose import head_poses
from tools.engine.labels import label
from tools.engine.making import Order, make_shards
from tools.engine.shards import face_boxes
from tools.engine.student import student_points
from tools.sources import folder

# Spreads between views, in face heights. They grow with blur, cover and yaw.
_USABLE, _EXACT = 0.014, 0.0105
_STEADY, _SURE = 0.011, 0.6  # the student's spread and score


def taught_shards(work: Path) -> None:
    """FairFace as the teacher labels it. Only exact labels can carry the photograph onto a turned head."""
    photos = sorted(folder("FairFace").glob("*.jpg"))
    points, spread, mirror = label("fairface", photos, work / "labels")
    exact = (spread < _EXACT).astype(int)
    orders = [
        Order(i, photos[i], points[i], 1, exact[i], 3 * exact[i]) for i in np.flatnonzero(spread < _USABLE)
    ]
    make_shards("taught", orders, ["FairFace"], mirror, work)


def learned_shards(student: Model, work: Path) -> None:
    """The rest of FairFace, which holds its real profiles, and Pointing'04, where the student is steady."""
    fair = sorted(folder("FairFace").glob("*.jpg"))
    taught, spread, mirror = label("fairface", fair, work / "labels")
    rest, usual = np.flatnonzero(~(spread < _USABLE)), np.nanmedian(face_boxes(taught), 0)
    posed = sorted(folder("Pointing'04").glob("Person*/*.jpg"))
    photos, numbers = [fair[i] for i in rest] + posed, [*rest, *range(len(fair), len(fair) + len(posed))]
    if not (file := work / "labels/student.npz").exists():
        boxes = [usual] * len(rest) + [_pointing_box(photo) for photo in posed]
        found = ordered_map(lambda job: student_points(student, *job), zip(photos, boxes, strict=True))
        with replacing(file) as scratch:
            np.savez(scratch, *map(np.array, zip(*found, strict=True)))
    points, spread, scores = np.load(file).values()
    yaws = head_poses(points, student.layout)[:, 0]
    kept = (spread < _STEADY) & (scores > _SURE) & (abs(yaws) < 100)
    # People were told where to look. A positive pan faces the picture's left.
    pans = np.array([int(re.findall(r"[+-]\d+", photo.stem)[1]) for photo in posed])
    kept[len(rest) :] &= abs(yaws[len(rest) :] + pans) < 35
    # A half profile shows the side of the head, and so makes the best full ones.
    turned = 2 * ((spread < 0.007) & (abs(yaws) > 20) & (abs(yaws) < 65) & (np.array(numbers) < len(fair)))
    orders = [Order(numbers[i], photos[i], points[i], 1, 0, turned[i]) for i in np.flatnonzero(kept)]
    make_shards("learned", orders, ["Pointing'04", *student.about["landmarks"]["sources"]], mirror, work)


def _pointing_box(photo: Path) -> Array:
    x, y, width, height = map(float, photo.with_suffix(".txt").read_text().split()[-4:])
    return np.array([x, y, x, y]) + np.array([-1, -1, 1, 1]) * (width + height) / 4
