"""Samples: altered pictures of the sources, each with a start such as a detector would give."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

import numpy as np

from lineament.channels.resampling import as_images, crop
from lineament.core.errors import require
from lineament.core.face_names import ANCHORS
from lineament.core.layouts import Layout
from lineament.core.types import Array, Floats, Pixels
from lineament.shapes import geometry
from lineament.shapes.anatomy import aspect_ratios
from lineament.stages.stage import ShapeBatch
from lineament.training.data.bends import Bends, follow_bends
from lineament.training.data.lighting import cover, cut_off, relight
from lineament.training.data.sources import Sources
from lineament.training.settings import Settings, within

BATCH = 32
_TRIM = 0.12  # of the sources' margin, so that a moved picture still lies inside its source
_ROOM = 1.7  # of a picture's detail over a crop's, since a small box enlarges it and each warp blurs


class SampleSettings(Settings, frozen=True):
    """Lengths are in object sizes and angles in degrees. See docs/training.md."""

    alter: bool = True
    fresh: bool = True
    views: Annotated[int, within(1, 16)] = 3
    start: Literal["mean", "others"] = "mean"
    shift: Annotated[float, within(0, 1)] = 0.1
    zoom: tuple[Annotated[float, within(0.2, 5)], ...] = (0.78, 1.32)
    roll: Annotated[float, within(0, 180)] = 18.0
    stretch: Annotated[float, within(0, 0.3)] = 0.05
    ripple: Annotated[float, within(0, 0.05)] = 0.007
    turn: Annotated[float, within(0, 0.1)] = 0.04
    cover: Annotated[float, within(0, 1)] = 0.3
    lighting: Annotated[float, within(0, 2)] = 0.8
    balance: Annotated[float, within(0, 4)] = 0.8

    def __post_init__(self) -> None:
        require(len(self.zoom) == 2, f"zoom is {list(self.zoom)}; give its least and its greatest value.")


@dataclass
class Batch:
    estimate: ShapeBatch
    truth: Floats  # (n, points, 2 or 3) in the pixels of estimate.images; NaN where missing
    objects: Array  # (n,) the source of each
    mirrored: Array  # (n,) booleans
    frames: Array  # (n, 2, 3): where each started
    size: float  # of the objects, roughly, in the pixels of estimate.images

    def residuals(self) -> Floats:
        """What the shapes still have to move, in crop pixels."""
        return self.estimate.in_crop(self.truth) - self.estimate.shapes


class Samples:
    def __init__(self, sources: Sources, layout: Layout, settings: SampleSettings) -> None:
        self.sources, self.layout, self.settings = sources, layout, settings
        self._chances = _chances(sources, layout, settings.balance)
        self._canvas = cache(self._new_canvas)

    def _new_canvas(self, shrink: float) -> tuple[int, int, Bends]:
        _, height, width, _ = self.sources.patches.shape
        size, trim = self.sources.size / shrink, 2 * _TRIM * self.sources.size
        height, width = int((height - trim) / shrink), max(round((width - trim) / shrink / 16), 1) * 16
        return height, width, Bends(height, width, size, self.settings.ripple, self.settings.turn)

    def draw(self, index: int, rng: np.random.Generator, finest: float = np.inf) -> Batch:
        """Batch number `index`. Without balancing, batches go through the objects in turn.

        If no crop will show the object at more than `finest` pixels, altered pictures are made smaller.
        """
        sources, settings = self.sources, self.settings
        count = -(-BATCH // settings.views)
        if settings.balance or sources.weights is not None:
            objects = sources.objects[np.searchsorted(self._chances, rng.random(count))]
        else:
            objects = sources.objects[(index * count + np.arange(count)) % len(sources)]
        truth = sources.points[objects]
        frames = sources.frames[objects, rng.integers(sources.frames.shape[1], size=count)]
        images, mirrored, shrink = sources.pictures(objects), np.zeros(count, bool), 1.0
        if settings.alter:
            mirrored = (rng.random(count) < 0.5) & (self.layout.mirror is not None)
            shrink = max(sources.size / (_ROOM * finest), 1)
            images, truth, frames = self._alter(images, truth, frames, mirrored, shrink, rng)
        each = np.arange(BATCH) % count
        frames = self._jitter(frames[each], rng)
        estimate = ShapeBatch.start(images, each, frames, self.starts(BATCH, rng))
        return Batch(estimate, truth[each], objects[each], mirrored[each], frames, sources.size / shrink)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Initial shapes in the unit box: the mean, or other objects' true shapes (super-sampling)."""
        mean = self.sources.mean.points
        return mean if self.settings.start == "mean" else self.true_shapes(count, rng)

    def strayed_means(self, count: int, rng: np.random.Generator) -> Floats:
        """The mean shape, half as far from the unit box as training's starts are."""
        frames = (self._jitter(np.tile(np.eye(2, 3), (count, 1, 1)), rng) + np.eye(2, 3)) / 2
        return geometry.apply(frames, self.sources.mean.points).astype(np.float32)

    def true_shapes(self, count: int, rng: np.random.Generator) -> Floats:
        """Random objects' shapes in their own unit box, with the mean standing in for missing points."""
        sources = self.sources
        others = rng.choice(sources.objects, count)
        shapes = geometry.apply(geometry.invert(sources.frames[others, 0]), sources.points[others])
        mean = geometry.apply(geometry.fit_similarity(sources.mean.points, shapes), sources.mean.points)
        return np.where(np.isnan(shapes), mean, shapes).astype(np.float32)

    def _alter(
        self,
        patches: Pixels,
        truth: Floats,
        frames: Floats,
        mirrored: Array,
        shrink: float,
        rng: np.random.Generator,
    ) -> tuple[Pixels, Floats, Array]:
        sources, settings, count = self.sources, self.settings, len(patches)
        (height, width, bending), size = self._canvas(shrink), sources.size / shrink
        # The object moves a little in its picture, or the picture's edges would tell where it is.
        factor = np.exp(rng.normal(0, 0.06, count) + 1j * rng.normal(0, 0.1, count))
        to_source = geometry.similarity(shrink * factor)
        stretch, shear = rng.normal(0, settings.stretch, (2, count)).clip(-0.4, 0.4)
        flip = np.where(mirrored, -1, 1)
        warp = np.stack([(1 + stretch / 2) * flip, shear / 2, shear / 2 * flip, 1 - stretch / 2], -1)
        to_source[..., :2] = to_source[..., :2] @ warp.reshape(-1, 2, 2)
        centre = np.array(sources.patches.shape[2:0:-1]) / 2 + rng.normal(0, 0.04 * sources.size, (count, 2))
        to_source[..., 2] = centre - to_source[..., :2] @ [width / 2, height / 2]
        bends, to_picture = (
            bending.draw(count, rng) * np.float32(shrink),
            geometry.invert(to_source).astype(np.float32),
        )
        pictures = crop(patches, np.arange(count), to_source.astype(np.float32), height, width, bends)
        # A box stays upright and square to its detector, so only its place and size follow the warp.
        corners = geometry.apply(frames, _CORNERS * flip[:, None, None] ** np.array([1, 0])).astype(
            np.float32
        )
        frames = geometry.fit_similarity(_CORNERS, follow_bends(corners, to_picture, bends))
        truth = follow_bends(truth, to_picture, bends)
        if self.layout.mirror is not None:
            truth[mirrored] = truth[mirrored][:, self.layout.mirror]
        cover(pictures, truth[..., :2], size, settings.cover, rng)
        relight(pictures, size, settings.lighting, rng)
        cut_off(pictures, geometry.bounding_box(truth), settings.cover / 8, rng)
        return as_images(pictures), truth, frames

    def _jitter(self, frames: Array, rng: np.random.Generator) -> Array:
        settings, count = self.settings, len(frames)
        zoom = np.exp(rng.uniform(np.log(min(settings.zoom)), np.log(max(settings.zoom)), count))
        roll = np.radians(settings.roll) * rng.standard_normal(count).clip(-2.7, 2.7)
        shift = geometry.as_complex(rng.uniform(-settings.shift, settings.shift, (count, 2)))
        return geometry.compose(frames, geometry.similarity(zoom * np.exp(1j * roll), shift))


_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.4


def _chances(sources: Sources, layout: Layout, balance: float) -> Array:
    """Cumulative chances of drawing each object: higher for rare shapes, such as profiles and closed eyes."""
    weights = np.ones(len(sources)) if sources.weights is None else sources.weights[sources.objects]
    if balance:
        points, mean = sources.points[sources.objects], sources.mean.points
        aligned = geometry.apply(geometry.fit_similarity(points, mean), points)
        distance = np.sqrt(np.nanmean((aligned - mean) ** 2, axis=(1, 2))) + 1e-6
        rarity = np.clip(distance / np.median(distance), 0.7, 3)
        if set(layout.anchors) == set(ANCHORS):
            ratios = np.array([aspect_ratios(face, layout) for face in points])
            rarity *= np.where(ratios[:, :2].min(1) < 0.17, 2.5, 1)
        weights = weights * rarity**balance
    chances = np.cumsum(weights, dtype=float)
    return chances / chances[-1]
