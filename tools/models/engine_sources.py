"""The engine's shards, as the sources that training draws its samples from."""

from pathlib import Path

import numpy as np

from lineament.core.layouts import Layout
from lineament.core.types import Array, Floats
from lineament.shapes import geometry
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.sources import Sources, centre_depths
from tools.engine.materials import Materials, faceless_pictures
from tools.engine.shards import Shards
from tools.engine.studio import SIDE

_EMPTY = 3000


def engine_sources(shards: Shards, points: Floats, layout: Layout, weights: Array, work: Path) -> Sources:
    """`points` label each picture in `layout`. Pictures with a weight of 0 are left out."""
    materials, rng = Materials(faceless_pictures(work / "labels")), np.random.default_rng(0)
    empty = np.array(
        [materials.background(SIDE, 128, rng).clip(0, 255).astype(np.uint8) for _ in range(_EMPTY)]
    )
    points, frames, objects = (
        centre_depths(points),
        geometry.box_frames(shards.boxes),
        np.flatnonzero(weights),
    )
    some = objects[:: len(objects) // 10_000 + 1]
    mean = MeanShape.of(geometry.apply(geometry.invert(frames[some]), points[some]), layout.mirror)
    size = mean.size * float(np.median(np.hypot(*mean.frames(points[some], frames[some])[..., 0].T)))
    return Sources(
        shards.followed_by(empty[..., None]),
        objects,
        np.arange(_EMPTY) + len(shards),
        points,
        frames[:, None].astype(np.float32),
        (),
        mean,
        size,
        weights,
    )
