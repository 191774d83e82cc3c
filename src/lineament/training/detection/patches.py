"""What a detector learns from: small patches of objects, and of the things that it mistakes for them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineament.channels.resampling import as_images, crop_image
from lineament.core.images import read_image
from lineament.core.types import Array, Pixels
from lineament.detection.windows import Window
from lineament.shapes import geometry

SMALLEST = 20  # pixels; a smaller object has too little detail to learn from
_LONGEST = 800  # pixels of a scene that are kept, unless its objects would get too small


@dataclass(frozen=True, eq=False)
class Scene:
    image: Path
    boxes: Array  # (n, 4)
    ignore: Array  # (n,): these count neither as an object nor as background
    complete: bool = True  # whether every object in the image has a box
    weight: float = 1.0  # of its objects among all, and of its mistakes


class Picture(NamedTuple):
    """A scene in memory, grey and no larger than needed."""

    pixels: Pixels
    boxes: Array
    scene: Scene

    @classmethod
    def of(cls, scene: Scene) -> Picture:
        pixels = read_image(scene.image)
        height, width, _ = pixels.shape
        smallest = geometry.box_size(scene.boxes[~scene.ignore]).min(initial=np.inf)
        longer = max(height, width)
        scale = max(1, min(longer / _LONGEST, smallest / 48), longer / (2 * _LONGEST))
        grey = crop_image(
            pixels, np.eye(2, 3) * scale, int(height / scale) or 1, -(-int(width / scale + 0.5) // 16) * 16
        )
        return cls(as_images(grey)[0], scene.boxes / scale, scene)


class Cutter:
    """Cuts patches that are twice as large as the objects, at a little more than any network's resolution."""

    def __init__(self, aspect: float, mirror: bool) -> None:
        self.aspect, self.mirror = aspect, mirror
        self.window = window_round(aspect, 40, 32)
        self.frame = geometry.invert(self.window.transforms(np.eye(2, 3)))  # from the unit box to a patch

    def cut(self, pixels: Pixels, frames: Array) -> Pixels:
        return as_images(crop_image(pixels, self.window.transforms(frames), *self.window.crop_size))

    def objects(
        self, picture: Picture, copies: float, roll: float, rng: np.random.Generator
    ) -> tuple[Pixels, Array]:
        """About `copies` patches of each object, turned and stretched, and the log of each one's aspect."""
        boxes = picture.boxes[~picture.scene.ignore & (geometry.box_size(picture.boxes) >= SMALLEST)]
        boxes = boxes.repeat((copies * picture.scene.weight + rng.random(len(boxes))).astype(int), axis=0)
        # A sixth are spread evenly and far out, where a normal distribution leaves too few.
        near, far = rng.standard_normal(len(boxes)).clip(-2.4, 2.4), rng.uniform(-4, 4, len(boxes))
        angles = np.radians(roll) * np.where(rng.random(len(boxes)) < 1 / 6, far, near)
        turns, stretch = geometry.similarity(np.exp(1j * angles)), rng.normal(0, 0.05, len(boxes))
        turns[..., :2] *= np.exp(np.outer(stretch, [1, -1]))[:, None]
        aspects = np.log((boxes[:, 3] - boxes[:, 1]) / (boxes[:, 2] - boxes[:, 0])) + 2 * stretch
        return self.cut(picture.pixels, geometry.compose(geometry.box_frames(boxes), turns)), aspects

    def mistakes(
        self, picture: Picture, propose: Callable[[Pixels], Array], rng: np.random.Generator
    ) -> Pixels:
        """Patches of the wrong ones among propose(image), on a copy that is turned and scaled at random.

        The copy turns a few thousand photographs into as many new backgrounds as training needs.
        """
        height, width, _ = picture.pixels.shape
        angle = rng.normal(0, 0.2) + (rng.integers(4) * np.pi / 2 if rng.random() < 0.3 else 0)
        to_image = geometry.similarity(np.exp(rng.uniform(-0.4, 0.2) + 1j * angle))
        to_image[:, 0] *= np.exp(rng.normal(0, 0.1)) * rng.choice([-1, 1])
        columns, rows = np.minimum(abs(np.linalg.inv(to_image[:, :2])).round() @ [width, height], 720).astype(
            int
        )
        columns, rows = max(columns // 16, 1) * 16, max(rows, 2)
        spare = np.maximum(np.array([width, height]) - abs(to_image[:, :2]) @ [columns, rows], 0)
        to_image[:, 2] = (
            [width / 2, height / 2]
            + spare * rng.uniform(-0.5, 0.5, 2)
            - to_image[:, :2] @ [columns / 2, rows / 2]
        )
        copy = as_images(crop_image(picture.pixels, to_image, rows, columns))[0]
        found = propose(copy)[:, :4]
        frames = geometry.compose(geometry.invert(to_image), geometry.box_frames(picture.boxes))
        true = geometry.frame_boxes(frames, self.aspect)
        wrong = (geometry.box_overlap(found, true) < np.where(picture.scene.ignore, 0.1, 0.22)).all(1)
        if not picture.scene.complete:
            # Elsewhere there may be objects without a box, so only parts of the known ones are certain.
            centres = geometry.box_centre(found)[:, None]
            wrong &= ((centres > true[:, :2]) & (centres < true[:, 2:])).all(-1).any(-1)
        return self.cut(copy, geometry.box_frames(found[wrong]))


def window_round(aspect: float, size: int, context: int) -> Window:
    """A window for a box of that aspect and size, which is about `context` pixels wider and higher."""
    width = 2 * size / (1 + aspect)
    height, width = (max(round((side + context) / 4), 4) * 4 for side in (width * aspect, width))
    return Window(height, width, size)


def usual_aspect(boxes: Array) -> float:
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    return float(np.clip(np.median(sides[:, 1] / sides[:, 0]), 1 / 8, 8))
