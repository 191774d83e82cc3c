"""Which photographs become which pictures."""

from pathlib import Path

import numpy as np

from tools.engine.labels import label
from tools.engine.making import Order, make_shards
from tools.sources import folder

# Spreads between the teacher's views, in face heights. It grows with blur, cover and yaw.
_USABLE, _EXACT = 0.014, 0.0105


def taught_shards(work: Path) -> None:
    """FairFace as the teacher labels it. Only exact labels can carry the photograph onto a turned head."""
    photos = sorted(folder("FairFace").glob("*.jpg"))
    points, spread, mirror = label("fairface", photos, work / "labels")
    exact = (spread < _EXACT).astype(int)
    orders = [
        Order(i, photos[i], points[i], 1, exact[i], 3 * exact[i]) for i in np.flatnonzero(spread < _USABLE)
    ]
    make_shards("taught", orders, ["FairFace"], mirror, work)
