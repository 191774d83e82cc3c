"""Rebuild the 3-D mean face from 2-D labels: python -m benchmarks.mean_face DATA/300w/train

This is Tomasi and Kanade's factorisation. Views of one rigid shape span three dimensions, which gives the
shape up to a linear map; that map follows from every camera having square pixels. Each face is also used
mirrored, which makes the shape symmetric.
"""

import sys

import numpy as np

from lineament.core.face_names import MEAN_FACE_FILE
from lineament.core.layouts import FACE_68
from lineament.datasets.io import read_dataset
from lineament.shapes.geometry import apply, fit_similarity

# The nose and the eye corners. The jaw line slides over the cheek as a head turns, and with it among these
# the face comes out far too deep.
RIGID = [*range(27, 37), 39, 42, 45]


def factorise(points):
    """The (68, 3) shape, with the outer eye corners 1 apart, from (N, 68, 2) labels."""
    mirror = list(FACE_68.mirror)
    points = np.concatenate([points, points[:, mirror] * [-1, 1]])
    # Equal sizes give every face an equal say.
    flat = points[0]
    for _ in range(5):
        views = apply(fit_similarity(points[:, RIGID], flat[RIGID]), points)
        flat = views.mean(0) + views.mean(0)[mirror] * [-1, 1]
        flat = (flat - flat[RIGID].mean(0)) / (flat[45, 0] - flat[36, 0])
    rows = views.mT.reshape(-1, 68)

    basis = np.linalg.svd(rows[:, RIGID], full_matrices=False)[2][:3].T
    cameras = rows[:, RIGID] @ basis
    cameras = cameras @ _square_pixels(cameras[::2], cameras[1::2])
    # The average camera says which way is frontal.
    across, down = (axis / np.linalg.norm(axis) for axis in (cameras[::2].mean(0), cameras[1::2].mean(0)))
    cameras = cameras @ np.stack([across, down, np.cross(across, down)], 1)

    shape = np.linalg.lstsq(cameras, rows)[0].T
    # Views from afar cannot tell a face from its hollow mask; the nose points at the camera.
    shape[:, 2] *= -np.sign(shape[30, 2])
    return shape / (shape[45, 0] - shape[36, 0])


def _square_pixels(a, b):
    """The G under which each camera's rows aG and bG come nearest to being orthogonal and equally long."""

    def products(u, v):
        return (u[:, :, None] * v[:, None] + v[:, :, None] * u[:, None]).reshape(-1, 9)

    # Both conditions are linear in G G'. Fixing the mean length rules out the solution 0.
    conditions = np.concatenate([products(a, a) - products(b, b), 2 * products(a, b)])
    lengths = (products(a, a) + products(b, b)).mean(0)
    normal = conditions.T @ conditions
    metric = np.linalg.solve(normal + 1e-12 * np.trace(normal) * np.eye(9), lengths)
    return np.linalg.cholesky(metric.reshape(3, 3))


if __name__ == "__main__":
    shape = factorise(read_dataset(sys.argv[1]).points.astype(float)).round(4) + 0.0
    lines = [f"{name},{x},{y},{z}\n" for name, (x, y, z) in zip(FACE_68.names, shape, strict=True)]
    credit = "# name,x,y,z. Made by benchmarks/mean_face.py from the labels of 300-W (Sagonas et al.).\n"
    MEAN_FACE_FILE.write_text(credit + "".join(lines), encoding="utf-8")
