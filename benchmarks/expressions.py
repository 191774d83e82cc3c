"""Closed eyes, smiles, yawns and gaze, from `mesh` and from MediaPipe's points under the same weights."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

import lineament
from benchmarks.common import DATA, SOURCES, Table
from benchmarks.mesh import both
from lineament.core.images import read_rgb
from lineament.shapes.expressions import expressions, gaze
from lineament.shapes.pose import head_poses

Labelled = list[tuple[Path, bool]]


def _folders(yes: str, no: str, step: int = 1) -> Labelled:
    files = [sorted((SOURCES / name).glob("*.jpg")) for name in (yes, no)]
    return [(file, True) for file in files[0]] + [(file, False) for file in files[1][::step]]


def _smiles() -> Labelled:
    folder = SOURCES / "genki/genki4k"
    return list(
        zip(sorted(folder.glob("files/*.jpg")), np.loadtxt(folder / "labels.txt")[:, 0] > 0, strict=True)
    )


TASKS: dict[str, tuple[Callable[[], Labelled], tuple[str, ...]]] = {
    "Closed eyes": (
        lambda: _folders("cew/closed_eyes_dataset", "cew/regular_faces", 5),
        ("eyeBlinkLeft", "eyeBlinkRight"),
    ),
    "Smiles": (_smiles, ("mouthSmileLeft", "mouthSmileRight")),
    "Yawns": (lambda: _folders("yawns/dataset_noisy/yawn", "yawns/dataset_noisy/no-yawn"), ("jawOpen",)),
}


def run() -> list[Table]:
    layout, rows = lineament.load("mesh").layout, []
    for task, (labelled, names) in TASKS.items():
        files, labels = zip(*part(labelled(), validation=False), strict=True)
        cells = []
        for points in both(*boxed(files)).values():
            known = np.isfinite(points[:, 0, 0])
            values = [np.mean([expressions(own, layout)[name] for name in names]) for own in points[known]]
            cells.append(f"{auc(np.array(values), np.array(labels)[known]):.3f} ({known.mean():.0%})")
        rows.append([task, str(len(files)), *cells])
    return [
        Table("expressions", ["AUC (faces found)", "Pictures", "`mesh`", "MediaPipe's points"], rows),
        gazes(),
    ]


def part(labelled: Labelled, validation: bool) -> Labelled:
    """Every fourth picture is for choosing settings."""
    return [item for i, item in enumerate(labelled) if (i % 4 == 0) == validation]


def boxed(files: tuple[Path, ...]) -> tuple[list[np.ndarray], np.ndarray]:
    """The pictures, each with the box of its largest face, or else of all of it."""
    model, images = lineament.load("mesh"), [np.array(read_rgb(file)) for file in files]
    found = ([face.box for face in model.detect(image)] or [(0, 0, *image.shape[1::-1])] for image in images)
    return images, np.array([max(boxes, key=lambda box: box[3] - box[1]) for boxes in found], float)


def auc(values: np.ndarray, labels: np.ndarray) -> float:
    return mannwhitneyu(values[labels], values[~labels]).statistic / (labels.sum() * (~labels).sum())


def gazes() -> Table:
    """Most people in 300-W's portraits look at the camera, however their heads are turned."""
    data, layout = lineament.read_dataset(DATA / "300w/common"), lineament.load("mesh").layout
    images, rows = [np.array(read_rgb(own.image)) for own in data.annotations], []
    for name, points in both(images, np.array([own.box for own in data.annotations])).items():
        points = points[np.isfinite(points[:, 0, 0])]
        heads, eyes = head_poses(points, layout)[:, 0], np.array([gaze(own, layout).yaw for own in points])
        turned = abs(heads) > 10
        medians = np.median(abs(heads[turned])), np.median(abs(eyes[turned])), np.median(abs(eyes[~turned]))
        rows.append([name, str(turned.sum()), *(f"{value:.1f}" for value in medians)])
    header = [
        "Median degrees of yaw",
        "Heads turned over 10",
        "Those heads",
        "Their gaze",
        "Gaze of the others",
    ]
    return Table("gaze", header, rows)
