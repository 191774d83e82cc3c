"""Running a detector over an image: the size limit, other rotations, and other people's detectors."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from lineament.channels.resampling import as_images, crop_image
from lineament.core.errors import require
from lineament.core.types import Array, Pixels
from lineament.detection.boxes import suppress
from lineament.detection.detector import Detector, Found
from lineament.detection.given import as_boxes, check_boxes
from lineament.shapes import geometry

TURNS = 8  # which leaves a roll of at most 22.5 degrees


@dataclass(frozen=True, eq=False, repr=False)
class ExternalDetector(Detector):
    """Any function from an RGB array to boxes."""

    kind = "external"
    function: Callable[[Pixels], ArrayLike]

    def find(self, pixels: Pixels, min_size: float) -> Found:
        height, width, depth = pixels.shape
        found = self.function(pixels if depth == 3 else pixels.repeat(3, axis=2))
        boxes = as_boxes([] if found is None else found)
        # Detectors do report specks and boxes beyond the edge, but a reversed box is in another convention.
        sides, inside = boxes[:, 2:] - boxes[:, :2], [width - 1, height - 1]
        unseen = ((boxes[:, 2:] < 0) | (boxes[:, :2] > inside) | (sides <= 1)).any(1)
        useless = (unseen | (sides.mean(1) < 0.8 * min_size)) & (sides >= 0).all(1)
        return Found.certain(check_boxes(boxes[~useless], width, height))

    def default_min_size(self, width: int, height: int) -> float:
        return 0


def check_min_size(min_size: float | None) -> None:
    valid = min_size is None or (isinstance(min_size, Real) and min_size >= 12)
    require(valid, f"min_size is {min_size!r}; give 12 pixels or more.")


def search(
    detector: Detector, pixels: Pixels, min_size: float | None, all_rotations: bool
) -> tuple[Found, Array]:
    """What the detector finds, the likeliest first, and the frames in which to fit it."""
    if min_size is None:
        min_size = detector.default_min_size(pixels.shape[1], pixels.shape[0])
    found = detector.find(pixels, min_size)
    frames = geometry.box_frames(found.boxes)
    if not all_rotations:
        return found, frames
    turned = [search_turned(detector, pixels, min_size, k) for k in range(1, TURNS)]
    boxes, chances, sure, frames = map(np.concatenate, zip((*found, frames), *turned, strict=True))
    sure[len(found.sure) :] = False  # only a good fit confirms what is found in a turned copy
    order = np.argsort(-chances, kind="stable")
    return Found(boxes[order], chances[order], sure[order]), frames[order]


def search_turned(detector: Detector, pixels: Pixels, min_size: float, turn: int) -> tuple[Array, ...]:
    """Search a turned copy, no larger than `min_size` needs."""
    angle = turn * 2 * np.pi / TURNS
    height, width, _ = pixels.shape
    scale, cos, sin = max(1, min_size / 40), abs(np.cos(angle)), abs(np.sin(angle))
    rows = int((width * sin + height * cos) / scale) + 1
    columns = (int((width * cos + height * sin) / scale) // 16 + 1) * 16
    factor = scale * np.exp(1j * angle)
    to_image = geometry.similarity(factor, complex(width, height) / 2 - factor * complex(columns, rows) / 2)
    boxes, chances, sure = detector.find(
        as_images(crop_image(pixels, to_image, rows, columns))[0], min_size / scale
    )
    frames = geometry.compose(to_image, geometry.box_frames(boxes))
    half = (boxes[:, 2:] - boxes[:, :2]) * scale / 2
    half = half[:, ::-1] if sin > 0.9 else half
    boxes = np.concatenate([frames[..., 2] - half, frames[..., 2] + half], axis=1)
    return boxes, chances, sure, frames


def distinct(boxes: Array) -> Array:
    """Of boxes that are sorted best first, the positions of one for each place."""
    return -suppress(np.column_stack([boxes, -np.arange(len(boxes))]), 0.3)[:, 4].astype(int)
