"""The scenes from the research data, which only the research detector may learn from."""

from pathlib import Path
from zlib import crc32

import numpy as np

from lineament.core.images import IMAGE_SUFFIXES
from lineament.datasets.box_tables import read_boxes
from lineament.datasets.dataset import Dataset
from lineament.datasets.image_files import files_in
from lineament.datasets.io import read_dataset
from lineament.training.detection.patches import Scene


def research_scenes(folder: Path) -> tuple[list[Scene], list[Scene]]:
    """Scenes to train on, and an eighth of the photographs and backgrounds to choose thresholds on."""
    crowds = [
        Scene(image, found.boxes, found.ignore, weight=8)
        for image, found in read_boxes(folder / "scenes/train/boxes.csv").items()
    ]
    empty = np.empty((0, 4))
    crowds += [
        Scene(image, empty, np.zeros(0, bool), weight=5)
        for image in files_in(folder / "backgrounds/train", IMAGE_SUFFIXES)
    ]
    held_out = [scene for scene in crowds if crc32(scene.image.name.encode()) % 8 == 0]
    portraits, lfw = read_dataset(folder / "300w/train"), read_dataset(folder / "lfw")
    boxes = np.array([annotation.box for annotation in portraits.annotations])
    scenes = [scene for scene in crowds if scene not in held_out]
    for data, found, weight in ((portraits, boxes, 3), (lfw, _boxes_like(portraits, boxes, lfw), 1)):
        pairs = zip(data.annotations, found, strict=True)
        scenes += [
            Scene(a.image, box[None], np.zeros(1, bool), complete=False, weight=weight) for a, box in pairs
        ]
    return scenes, held_out


def _boxes_like(known: Dataset, boxes: np.ndarray, other: Dataset) -> np.ndarray:
    """Boxes for `other` in the convention of `boxes`, by least squares on the points that both sets name."""

    def normalised(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centre = points.mean(1)
        size = points.std(1).sum(1, keepdims=True)
        inputs = (points - centre[:, None]).reshape(len(points), -1) / size
        return np.hstack([inputs, np.ones_like(size)]), np.tile(centre, 2), size

    inputs, centre, size = normalised(
        known.points[:, [known.layout.select(name) for name in other.layout.names]]
    )
    # The ridge keeps the two sets' slightly different ways of placing a point from mattering.
    weights = np.linalg.solve(
        inputs.T @ inputs + 30 * np.eye(inputs.shape[1]), inputs.T @ ((boxes - centre) / size)
    )
    inputs, centre, size = normalised(other.points)
    return inputs @ weights * size + centre
