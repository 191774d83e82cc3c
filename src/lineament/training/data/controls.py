"""A low-rank shape: a few control points, of which every point is a fixed weighted mean.

The same weights hold for x, y and z, and so at any pose. Stages then move the control points alone.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from lineament.core.errors import require
from lineament.core.layouts import Layout
from lineament.core.types import Array, Floats

_SHAPES = 20_000  # that the weights are fitted on
_NOISE = 0.004  # of a control point, in object radii; without it, weights grow large and multiply its errors
_OUTLINE_WEIGHT = 4  # of the squared error of a point on an outline, since those are what people look at


class Controls(NamedTuple):
    points: Array  # their indices in the whole layout
    basis: Floats  # (all points, controls)
    layout: Layout  # of the controls alone


def choose_controls(shapes: Array, layout: Layout, rank: int) -> Controls:
    """About `rank` points, chosen one mirror pair at a time for how much of the rest they explain."""
    shapes = shapes[np.isfinite(shapes).all((1, 2))]
    require(
        len(shapes) >= rank, f"A rank of {rank} needs as many objects with all points, not {len(shapes)}."
    )
    shapes = shapes[:: len(shapes) // _SHAPES + 1].astype(float)
    shapes -= shapes.mean(1, keepdims=True)
    shapes /= np.sqrt((shapes**2).sum(2).mean(1))[:, None, None]
    mirror = np.array(layout.mirror or range(len(layout)))
    rows = shapes.transpose(0, 2, 1).reshape(-1, len(layout))
    products = rows.T @ rows / len(rows)
    # The constant stands for a shift of the whole shape, and makes each point's weights add up to one.
    products = (products + products[mirror][:, mirror]) / 2 + 1e3
    weights = np.ones(len(layout))
    weights[list(chain(*layout.outlines, *layout.irises))] = _OUTLINE_WEIGHT
    wanted = [*chain(*layout.anchors.values()), *(iris[0] for iris in layout.irises)]
    left, chosen = products.copy(), set[int]()
    while wanted or len(chosen) < rank:
        gains = weights @ left**2 / (left.diagonal() + _NOISE**2)
        gains[list(chosen)] = -1
        best = wanted.pop() if wanted else int(gains.argmax())
        for point in {best, int(mirror[best])} - chosen:
            left -= np.outer(left[point], left[point]) / (left[point, point] + _NOISE**2)
            chosen.add(point)
    points = np.array(sorted(chosen))
    basis = np.linalg.solve(products[points][:, points] + _NOISE**2 * np.eye(len(points)), products[points]).T
    basis[points] = np.eye(len(points))
    basis /= basis.sum(1, keepdims=True)
    return Controls(points, np.ascontiguousarray(basis, np.float32), _narrowed(layout, points))


def _narrowed(layout: Layout, points: Array) -> Layout:
    place = {point: i for i, point in enumerate(points.tolist())}

    def kept(members: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(place[point] for point in members if point in place)

    return Layout(
        tuple(layout.names[point] for point in points),
        {name: kept(members) for name, members in layout.groups.items()},
        mirror=layout.mirror and kept(tuple(layout.mirror[point] for point in points)),
        dimensions=layout.dimensions,
        outlines=tuple(filter(None, map(kept, layout.outlines))),
        normaliser=layout.normaliser,
        anchors={name: kept(members) for name, members in layout.anchors.items()},
        irises=tuple(map(kept, layout.irises)),
    )
