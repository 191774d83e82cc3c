"""Running a detector over an image: the default size limit, other rotations, and other people's detectors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lineament.basics import geometry
from lineament.basics.errors import require
from lineament.basics.types import Array, Pixels
from lineament.channels.crop import as_images, crop_image
from lineament.model.boxes import suppress
from lineament.model.detector import Detector, Found
from lineament.model.face import Face
from lineament.model.inputs import as_boxes, box_fault

_TURNS = 8  # which leaves a roll of at most 22.5 degrees
_MAX_OBJECTS = 500  # of min_size along a square image's side; the scan's memory grows with its square


@dataclass(frozen=True, eq=False, repr=False)
class ExternalDetector(Detector):
    """Any function from an RGB array to boxes."""

    kind = "external"
    function: Callable[[Pixels], ArrayLike]

    def find(self, pixels: Pixels, min_size: float) -> Found:
        height, width, depth = pixels.shape
        found = self.function(pixels if depth == 3 else pixels.repeat(3, axis=2))
        boxes = as_boxes([] if found is None else found)
        usable = np.array([not box_fault(box, width, height) for box in boxes.tolist()], bool)
        boxes = boxes[usable & (geometry.box_size(boxes) >= 0.8 * min_size)]
        return Found(boxes, np.ones(len(boxes), bool))


def search(
    detector: Detector, pixels: Pixels, min_size: float | None, all_rotations: bool
) -> tuple[Array, Array, Array]:
    """The boxes, the frames in which to fit them, and which of them the detector is sure of."""
    height, width, _ = pixels.shape
    if min_size is None:
        min_size = max(32, height / 50, width / 50)
    least = (height * width) ** 0.5 / _MAX_OBJECTS
    require(
        min_size >= least,
        f"min_size is {min_size:g}; for {width} x {height} pixels give {least + 1:.0f} or more.",
    )
    boxes, sure = detector.find(pixels, min_size)
    results = [(boxes, geometry.box_frames(boxes), sure)]
    if all_rotations:
        results += [
            _search_turned(detector, pixels, min_size, k * 2 * np.pi / _TURNS) for k in range(1, _TURNS)
        ]
        boxes, frames, sure = map(np.concatenate, zip(*results, strict=True))
        return boxes, frames, sure
    return results[0]


def _search_turned(
    detector: Detector, pixels: Pixels, min_size: float, angle: float
) -> tuple[Array, Array, Array]:
    """Search a turned copy, no larger than `min_size` needs. Only a good fit confirms what is found there."""
    height, width, _ = pixels.shape
    scale, cos, sin = max(1, min_size / 40), abs(np.cos(angle)), abs(np.sin(angle))
    rows = int((width * sin + height * cos) / scale) + 1
    columns = (int((width * cos + height * sin) / scale) // 16 + 1) * 16
    factor = scale * np.exp(1j * angle)
    to_image = geometry.similarity(factor, complex(width, height) / 2 - factor * complex(columns, rows) / 2)
    boxes, _ = detector.find(as_images(crop_image(pixels, to_image, rows, columns))[0], min_size / scale)
    frames = geometry.compose(to_image, geometry.box_frames(boxes))
    half = (boxes[:, 2:] - boxes[:, :2]) * scale / 2
    half = half[:, ::-1] if sin > 0.9 else half
    return (
        np.concatenate([frames[..., 2] - half, frames[..., 2] + half], axis=1),
        frames,
        np.zeros(len(boxes), bool),
    )


def distinct(faces: list[Face]) -> list[Face]:
    """Of faces that are sorted best first, one for each place."""
    ranked = np.array([(*face.box, -rank) for rank, face in enumerate(faces)], float).reshape(-1, 5)
    return [faces[int(-rank)] for rank in suppress(ranked, 0.3)[:, 4]]
