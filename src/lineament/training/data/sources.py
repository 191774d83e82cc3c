"""Sources: each training object cut out once, so that memory does not depend on the photographs' size."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lineament.channels.resampling import LUMA, Mix, as_images, crop_image
from lineament.compute.threads import ordered_map
from lineament.core.images import read_image
from lineament.core.types import Array, Floats, Pixels
from lineament.datasets.dataset import Dataset
from lineament.shapes import geometry
from lineament.shapes.metrics import placed_mean
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.patch_file import PatchFile

MEMORY = 2**30  # of patches; more go to a temporary file
MARGIN = 0.55
_ELSEWHERE, _ELSEWHERE_BYTES = 3000, 2**30 // 3  # of patches without an object
_BLANK = 16


@dataclass(frozen=True, eq=False)
class Sources:
    """Grey patches in which the objects stand upright at `size` pixels."""

    patches: Any  # (m, H, W, 1) pixels: an array, or anything with a shape that gives rows as one does
    objects: Array  # (n,): the patches in use
    empty: Array  # the patches that show no object
    points: Floats  # (m, points, 2 or 3), in a patch's pixels
    frames: Floats  # (m, kinds of box, 2, 3), from the unit box to a patch
    labels: tuple[Mapping[str, str], ...]
    mean: MeanShape
    size: float
    weights: Array | None = None  # (m,): how often each is drawn, if not equally
    mix: Mix = LUMA  # that the patches were made with

    def __len__(self) -> int:
        return len(self.objects)

    def subset(self, objects: Array) -> Sources:
        return replace(self, objects=objects)

    def narrowed(self, points: Array) -> Sources:
        """With only these points."""
        shapes, mean = (centre_depths(own.take(points, -2)) for own in (self.points, self.mean.points))
        return replace(self, points=shapes, mean=MeanShape(mean, self.mean.size))

    def pictures(self, rows: Array) -> Pixels:
        pictures = np.asarray(self.patches[rows])
        pictures.flags.writeable = False
        return pictures


def centre_depths(points: Array) -> Array:
    """A picture shows only differences in depth, so the mean of each object's is taken away."""
    if points.shape[-1] == 3:
        points = points.copy()
        points[..., 2] -= np.nan_to_num(placed_mean(points[..., 2], -1))[..., None]
    return points


def cut_sources(
    data: Dataset,
    boxes: Array,
    mean: MeanShape,
    size: float,
    seed: int,
    margin: float = MARGIN,
    aligned: bool = False,
    mix: Mix = LUMA,
) -> Sources:
    """`boxes` is (objects, kinds of box, 4). Each photograph is decoded once and let go.

    If `aligned`, starts stray from the object itself, since earlier stages have found its place and angle.
    """
    by_image, points = data.by_image(), centre_depths(data.points)
    box_frames = geometry.box_frames(boxes.reshape(-1, 4)).reshape(len(data), -1, 2, 3)
    own_frames = mean.frames(points, box_frames[:, 0])
    box_frames = own_frames[:, None] if aligned else box_frames
    # The first crop is cut round the box, so the margin must reach as far as boxes usually stray.
    starts = geometry.apply(geometry.compose(geometry.invert(own_frames)[:, None], box_frames), mean.points)
    stray = abs(geometry.bounding_box(starts) - geometry.bounding_box(mean.points)).max(-1) / mean.size
    margin = max(margin, MARGIN + np.clip(np.quantile(stray, 0.9) - 0.2, 0, 0.6))
    reference, height, width = mean.framed(size, margin)
    scale = size / mean.size
    from_patch = geometry.similarity(1 / scale, geometry.as_complex(mean.points[0] - reference[0] / scale))
    to_image = geometry.compose(own_frames, from_patch)

    empties = min(_ELSEWHERE, _ELSEWHERE_BYTES // (height * width) + _BLANK)
    images = [*by_image, *data.backgrounds[:empties]]
    share = empties / (len(by_image) + 4 * (len(images) - len(by_image)))

    def cut(job: tuple[int, Path]) -> tuple[list[int], Pixels]:
        rng, members = np.random.default_rng([seed, job[0]]), by_image.get(job[1], [])
        pixels = read_image(job[1])
        count = int(min(share * (1 if members else 4), 8) + rng.random())
        elsewhere = geometry.compose(_frames_elsewhere(pixels, own_frames[members], count, rng), from_patch)
        return members, as_images(
            crop_image(pixels, np.concatenate([to_image[members], elsewhere]), height, width, mix)
        )

    shape = len(data) + 2 * empties, height, width, 1
    # Rows that are never written take no memory.
    patches: Any = (
        np.empty(shape, np.uint8) if (len(data) + empties) * height * width <= MEMORY else PatchFile(shape)
    )
    # Blank and noisy patches come first: where objects fill their pictures, there are no others.
    used = len(data) + _BLANK
    noise = np.random.default_rng(seed).normal(0, 1, (_BLANK, height, width, 1))
    patches[range(len(data), used)] = (
        (128 + noise.T * (1.3 ** np.arange(_BLANK) - 1)).T.clip(0, 255).astype(np.uint8)
    )
    for members, cuts in ordered_map(cut, enumerate(images)):
        patches[members], rest = cuts[: len(members)], cuts[len(members) :][: shape[0] - used]
        patches[range(used, used + len(rest))] = rest
        used += len(rest)
    to_patch = geometry.invert(to_image)
    return Sources(
        patches,
        np.arange(len(data)),
        np.arange(len(data), used),
        geometry.apply(to_patch, points).astype(np.float32),
        geometry.compose(to_patch[:, None], box_frames).astype(np.float32),
        tuple(annotation.labels for annotation in data.annotations),
        mean,
        size,
        mix=mix,
    )


def _frames_elsewhere(pixels: Pixels, taken: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` random frames that no labelled object fits."""
    height, width, _ = pixels.shape
    sizes = min(height, width) * rng.uniform(0.12, 0.7, 4 * count)
    centres = rng.uniform(0.1, 0.9, (4 * count, 2)) * [width, height]
    frames = geometry.similarity(sizes, geometry.as_complex(centres))
    overlaps = geometry.box_overlap(geometry.frame_boxes(frames, 1), geometry.frame_boxes(taken, 1))
    return frames[(overlaps < 0.15).all(1)][:count]
