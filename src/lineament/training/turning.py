"""Objects that lie at any angle. Two coarse stages find the angle, and the recipe's own then start upright.

They learn from small, wide cuts of their own, in which no edge of a cut gives the angle away.
"""

from dataclasses import replace

import numpy as np
from msgspec import structs

from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.shapes import geometry
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import SampleSettings
from lineament.training.data.sources import Sources, cut_sources
from lineament.training.trainers.framing import CropTrainer
from lineament.training.trainers.histogram import HistogramTrainer

_FAR, _MANY = np.radians(45), 0.1  # the turn that an upright cascade cannot make up, and a share of objects
_CROP = CropTrainer(size=24, margin=0.75)
_COARSE = HistogramTrainer(
    sites=12,
    cell=0.2,
    hidden=(192, 128),
    samples=2_000_000,
    repeats=1,
    shake=0,
    rate=0.004,
    decay=0.1,
    dropout=0.05,
)
STAGES = _CROP, _COARSE, _CROP, structs.replace(_COARSE, samples=1_000_000)


def turns_freely(data: Dataset) -> bool:
    """Whether many objects lie far from the usual angle. Mirror images count, where training makes them."""
    shapes = data.points[:: len(data) // 2000 + 1, :, :2]
    shapes = shapes[np.isfinite(shapes[..., 0]).sum(1) >= 2]
    if not len(shapes):
        return False
    shapes = shapes - np.nanmean(shapes, axis=1, keepdims=True)
    if data.layout.mirror is not None:
        shapes = np.concatenate([shapes, shapes[:, data.layout.mirror] * [-1, 1]])
    turns = geometry.turns(geometry.fit_similarity(geometry.procrustes_mean(shapes), shapes))
    return bool((abs(np.angle(turns * turns.sum().conjugate())) > _FAR).mean() > _MANY)


def stood_up(mean: MeanShape, mirror: tuple[int, ...] | None) -> MeanShape:
    """Centred in the unit box, with its axis of symmetry upright, or else its long axis level."""
    points = mean.points - mean.points.mean(0)
    if mirror is None:
        twice = (geometry.as_complex(points) ** 2).sum().conjugate()
    else:
        twice = geometry.turns(geometry.fit_similarity(points[:, :2], points[mirror, :2] * [-1, 1]))
    points = geometry.apply(geometry.similarity(np.exp(0.5j * np.angle(twice))), points)
    points[:, :2] -= geometry.box_centre(geometry.bounding_box(points))
    return MeanShape(points.astype(np.float32))


def coarse_sources(data: Dataset, boxes: Array, fine: Sources, seed: int) -> Sources:
    """Their points are the mean, laid on each object: the start that the later stages are trained from."""
    mean = fine.mean
    sources = cut_sources(data, boxes, mean, _CROP.size, seed, margin=1.7, mix=fine.mix)
    own = mean.frames(sources.points, sources.frames[:, 0])
    turns = geometry.turns(own)[:, None] / geometry.turns(sources.frames)
    return replace(
        sources,
        points=geometry.apply(own, mean.points).astype(np.float32),
        frames=geometry.compose(sources.frames, geometry.similarity(turns)).astype(np.float32),
    )


def coarse_samples(settings: SampleSettings) -> SampleSettings:
    """The right angle is twice as likely as its opposite, so in doubt a tracked object keeps its heading."""
    return structs.replace(settings, roll=110.0, fresh=True, ripple=0.0, turn=0.0)
