"""MediaPipe's mesh, irises included, for faces whose boxes are known."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import MEDIAPIPE_PYTHON, SCRATCH
from lineament.shapes import geometry

SIDE = 320  # of the crops that it gets, twice as large as the boxes


def mediapipe_meshes(images: Sequence[np.ndarray], boxes: np.ndarray) -> tuple[np.ndarray, float]:
    """(n, 478, 3) points, NaN where it finds no face; and its seconds a face."""
    to_image = geometry.compose(
        geometry.box_frames(boxes), geometry.similarity(2 / SIDE, -(1 + 1j) * (1 - 1 / SIDE))
    )
    corners = geometry.apply(to_image, np.array([[-0.5, -0.5], [SIDE - 0.5] * 2])) + 0.5
    files = SCRATCH / "crops.npy", SCRATCH / "meshes.npy"
    np.save(
        files[0],
        [_crop(Image.fromarray(image), box.ravel()) for image, box in zip(images, corners, strict=True)],
    )
    command = [MEDIAPIPE_PYTHON, Path(__file__).with_name("mediapipe_faces.py"), *files]
    seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
    files[0].unlink()
    meshes = geometry.apply(to_image, np.load(files[1]))
    # A mesh on a neighbour, or on a part of the face, is a miss and not a large error.
    for mesh, box in zip(meshes, boxes, strict=True):
        if not geometry.box_hits(geometry.bounding_box(mesh[None]), box[None]).any():
            mesh[:] = np.nan
    return meshes, seconds


def _crop(picture: Image.Image, box: np.ndarray) -> np.ndarray:
    whole = np.concatenate([np.floor(box[:2]), np.ceil(box[2:])])
    inside = (box - np.tile(whole[:2], 2)).tolist()
    return np.array(picture.crop(whole.tolist()).resize((SIDE, SIDE), Image.Resampling.BICUBIC, inside))
