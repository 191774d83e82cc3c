"""Pairs such as 0 0 and -999 -999, which tools and people write where a point was never placed."""

import numpy as np

from lineament.core.types import Array
from lineament.shapes import geometry

_TRIED = 50  # uses of a pair, and objects to compare each with
_ASTRAY = 0.3  # of an object's size


def placeholders(points: Array) -> Array:
    """(objects, n) booleans. A point can truly lie at 0 0, so the set's shapes decide."""
    x = points[..., 0]
    suspect = x == points[..., 1]
    if suspect.any():
        suspect &= ((x <= 0) & (x == x.round())) | np.isin(x, (999, 9999, 99999, 999999))
    if not suspect.any():
        return suspect
    real = np.where(suspect[..., None], np.nan, points[..., :2])
    values, counts = np.unique(x[suspect], return_counts=True)
    usual = values[np.argsort(-counts)[:5]]
    return suspect & np.isin(x, [v for v in usual if _stands_in(v, suspect & (x == v), real)])


def _stands_in(value: float, uses: Array, real: Array) -> bool:
    if (uses.sum(1) > 1).any():
        return True
    astray = []
    for i, point in np.argwhere(uses)[:_TRIED]:
        others = real[np.flatnonzero(np.isfinite(real[:, point, 0]))[:_TRIED]]
        if len(others):
            fitted = geometry.apply(geometry.fit_similarity(others, real[i]), others)
            sizes = geometry.box_size(geometry.bounding_box(fitted))
            astray.append((np.linalg.norm(fitted[:, point] - value, axis=1) > _ASTRAY * sizes).all())
    return bool(np.mean(astray) > 0.5 if astray else value in (-1, -99, -999, -9999) or uses.sum() > 2)


def note_on(points: Array, found: Array, origins: list[str]) -> str:
    i, point = np.argwhere(found)[0]
    pair = f"{points[i, point, 0]:g}"
    return f"{origins[i]}: took {pair} {pair} for a point that was not placed ({found.sum()} in all)."
