"""Which of a model's points, and which of its results, answer to the labelled ones."""

import re
from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from lineament.core.errors import require
from lineament.core.layouts import FACE_68, Layout
from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.model.face import Face
from lineament.shapes.metrics import placed_mean

# A pair costs under 1. Any dearer, and the assignment would break up good pairs to make more poor ones.
_NO_MATCH = 1.0


def match_points(model: Layout, data: Dataset) -> tuple[Callable[[Face], Array], Layout]:
    """What takes the data's points from a result, and the layout that says most about those points."""
    numbered = _only_counts(data.layout) and len(data.layout) == 68 != len(model)
    if model.to_68 and (numbered or set(data.layout.names) <= set(FACE_68.names)):
        among_68, layout = _order(FACE_68, data)
        return lambda face: face.points_68[among_68], layout
    order, layout = _order(model, data)
    return lambda face: face.points[order], layout


def _order(model: Layout, data: Dataset) -> tuple[list[int], Layout]:
    """The model's index for each of the data's points."""
    names, source = data.layout.names, data.source or "the data"
    if set(model.names) != set(names) and (_only_counts(model) or _only_counts(data.layout)):
        require(
            len(model) == len(names),
            f"The model has {len(model)} points and {source} has {len(names)}, with no names to match by. "
            "Choose a model that was trained on these points.",
        )
        return list(range(len(names))), model if _only_counts(data.layout) else data.layout
    absent = [name for name in names if name not in model.names]
    require(
        not absent,
        f"The model lacks {len(absent)} of the points in {source}, such as {str(absent[:6])[1:-1]}. "
        "Choose a model that was trained on these points, or give them the model's names.",
    )
    return [model.names.index(name) for name in names], data.layout


def _only_counts(layout: Layout) -> bool:
    """Names such as 0, 1, 2 or p1, p2, p3 say nothing about where a point lies."""
    return len({re.sub(r"\d+", "0", name) for name in layout.names}) == 1 and any(
        map(str.isdigit, layout.names[0])
    )


def match_objects(found: Array, truth: Array, sizes: Array) -> tuple[Array, Array]:
    """Indices of paired (k, n, 2) found and (m, n, 2) true shapes, whose `sizes` are in pixels.

    A pair's centres lie within half the size, and its points within the size on average. That is loose on
    purpose: a bad fit, or labels in the wrong order, should show as a large error and not as a miss.
    """
    cost = np.full((len(found), len(truth)), _NO_MATCH)
    for column, (points, size) in enumerate(zip(truth, sizes, strict=True)):
        offsets = found - points
        distance = placed_mean(np.linalg.norm(offsets, axis=-1), 1)
        near = (np.linalg.norm(placed_mean(offsets, 1), axis=-1) <= size / 2) & (distance < size)
        cost[near, column] = distance[near] / size
    rows, columns = linear_sum_assignment(cost)
    paired = cost[rows, columns] < _NO_MATCH
    return rows[paired], columns[paired]
