"""AFLW2000-3D: heads at every yaw, with 68 points that are fixed to the head."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

from benchmarks.common import SOURCES
from benchmarks.mapped import mapped
from lineament.core.images import read_rgb
from lineament.shapes import geometry

BINS = ("0-30", "30-60", "above 60")


class Heads(NamedTuple):
    images: list[np.ndarray]
    boxes: np.ndarray
    points: np.ndarray  # (n, 68, 3)
    bins: np.ndarray

    def errors(self, found: np.ndarray) -> np.ndarray:
        """Mapped errors, in percent of the square root of the true points' box."""
        truth = self.points[..., :2]
        sizes = np.sqrt(np.ptp(truth, axis=1).prod(1))
        return 100 * np.linalg.norm(mapped(found[..., :2], truth) - truth, axis=-1).mean(1) / sizes

    def by_bin(self, values: np.ndarray) -> list[float]:
        """The mean in each bin of yaw, over the faces that were found; then the mean of those."""
        means = [float(np.nanmean(values[self.bins == k])) for k in range(len(BINS))]
        return [*means, float(np.mean(means))]


@cache
def heads(validation: bool = False) -> Heads:
    """Pictures whose number four divides are for choosing settings, and the others for reporting."""
    files = [
        f
        for f in sorted((SOURCES / "aflw/data/AFLW2000").glob("*.mat"))
        if (int(f.stem[5:]) % 4 == 0) == validation
    ]
    labels = [loadmat(file, variable_names=["pt3d_68", "Pose_Para"]) for file in files]
    points = np.array([own["pt3d_68"].T for own in labels], float) * [1, 1, -1] - [1, 1, 0]
    yaws = abs(np.degrees([own["Pose_Para"][0, 1] for own in labels]))
    boxes = geometry.bounding_box(points)
    boxes[:, 1] -= 0.25 * (boxes[:, 3] - boxes[:, 1])  # the forehead
    images = [np.array(read_rgb(file.with_suffix(".jpg"))) for file in files]
    return Heads(images, boxes, points, np.digitize(yaws, [30, 60]))
