"""Whose faces each detector finds: FairFace by group, and AFLW2000 by yaw."""

import csv

import cv2
import numpy as np

from benchmarks.aflw import BINS, heads
from benchmarks.common import SOURCES, Table
from benchmarks.detection import Contender, contenders
from lineament.core.images import read_rgb

COMPARED = ("Lineament `accurate`", "Lineament `mesh`", "YuNet")


def run() -> list[Table]:
    cv2.setNumThreads(1)
    detectors = {name: own for name, own in contenders().items() if name in COMPARED}
    return [by_group(detectors), by_yaw(detectors)]


def by_group(detectors: dict[str, Contender], validation: bool = False) -> Table:
    """The share of pictures with a result wider than 100 pixels. `train` has 1 in 40 held out."""
    part, root = "train" if validation else "val", SOURCES / "fairface"
    with (root / f"fairface_label_{part}.csv").open() as table:
        races = {root / "fair_face" / row["file"]: row["race"] for row in csv.DictReader(table)}
    files = sorted((root / "fair_face" / part).glob("*.jpg"))[:: 40 if validation else 1]
    images = (np.array(read_rgb(file)) for file in files)
    widths = [[np.diff(own.kept(image)[:, ::2]) for own in detectors.values()] for image in images]
    found = np.array([[(own > 100).any() for own in row] for row in widths])
    groups = np.array([races[file].replace("_", " or ") for file in files])
    chosen = {name: groups == name for name in np.unique(groups)} | {"All": groups != ""}
    return _table("groups", "FairFace", detectors, found, chosen)


def by_yaw(detectors: dict[str, Contender], validation: bool = False) -> Table:
    test = heads(validation)
    found = np.transpose([own.hits(test.images, test.boxes) for own in detectors.values()])
    chosen = {name: test.bins == k for k, name in enumerate(BINS)}
    return _table("yaws", "AFLW2000, degrees of yaw", detectors, found, chosen)


def _table(name: str, title: str, detectors: dict, found: np.ndarray, chosen: dict[str, np.ndarray]) -> Table:
    rows = [
        [key, str(own.sum()), *(f"{share:.1%}" for share in found[own].mean(0))]
        for key, own in chosen.items()
    ]
    return Table(name, [title, "Faces", *detectors], rows)
