"""Parts of a face, found by a layout's anchors. Points are (..., n, 2 or 3); sides are the subject's."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import nan
from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.errors import LineamentError, require
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68, Layout
from lineament.core.types import Array
from lineament.shapes.geometry import as_complex
from lineament.shapes.pose import head_poses, view

_EYES = ("right_eye_centre", "left_eye_centre")
_LIDS = ("outer", "top_outer", "top_inner", "inner", "low_inner", "low_outer", "outer")
# Pairs of anchors: each eye's two gaps and its width, then the mouth's three and its width.
_GAPS = (
    *(
        f"{side}_eye_{part}"
        for side in ("left", "right")
        for part in ("top_outer", "low_outer", "top_inner", "low_inner", "outer", "inner")
    ),
    *(f"{side}inner_{lip}_lip" for side in ("left_", "", "right_") for lip in ("upper", "lower")),
    *("left_inner_mouth_corner", "right_inner_mouth_corner"),
)
_WIDTHS = 2, 5, 9  # of those gaps


class AspectRatios(NamedTuple):
    """Height over width of each opening; near 0 when it is shut."""

    left_eye: float
    right_eye: float
    mouth: float
    left_mouth: float
    right_mouth: float


def anchored(points: Array, layout: Layout, *names: str) -> Array:
    """(..., len(names), 2 or 3): where these anchors are."""
    return _sums(points, *_anchors(layout, names))


@lru_cache
def _anchors(layout: Layout, names: tuple[str, ...]) -> tuple[Array, Array]:
    absent = ", ".join(name for name in names if name not in layout.anchors)
    require(
        not absent,
        f"This needs face points that the {layout.name} layout does not name: {absent}. "
        "The accurate and mesh models have them.",
    )
    return _table([[(i, 1 / len(own)) for i in own] for own in map(layout.anchors.__getitem__, names)])


def _table(sums: Sequence[Sequence[tuple[int, float]]]) -> tuple[Array, Array]:
    """Indices and weights. Short sums are filled up with a point of their own, which adds no other's NaN."""
    most = max(map(len, sums))
    table = np.array([[*terms, *[(terms[0][0], 0)] * (most - len(terms))] for terms in sums], float)
    return table[..., 0].astype(np.intp), table[:, None, :, 1].copy()


def _sums(points: Array, indices: Array, weights: Array) -> Array:
    return (weights @ points.take(indices, -2))[..., 0, :].astype(np.result_type(points, np.float32))


def has_eyes(layout: Layout) -> bool:
    return all(name in layout.anchors for name in _EYES)


def eye_centres(points: Array, layout: Layout) -> Array:
    """(..., 2, 2 or 3), the right eye first."""
    require(
        has_eyes(layout),
        f"This needs both eyes, which the {layout.name} layout does not name. "
        "Call their points left_pupil and right_pupil, or left_eye_outer, left_eye_inner and so on.",
    )
    return anchored(points, layout, *_EYES)


def five_points(points: Array, layout: Layout) -> Array:
    """(..., 5, 2): eye centres, nose tip and mouth corners, each pair with the subject's right first."""
    return anchored(points, layout, *_EYES, "nose_tip", "right_mouth_corner", "left_mouth_corner")


def points_68(points: Array, layout: Layout) -> Array:
    """(..., 68, 2 or 3), in the order of 300-W."""
    return _sums(points, *_to_68(layout))


@lru_cache
def _to_68(layout: Layout) -> tuple[Array, Array]:
    require(
        layout.to_68,
        f"The {layout.name} layout does not give the 68 points. The accurate and mesh models do.",
    )
    return _table(layout.to_68)


def inside_eye(points: Array, layout: Layout, side: str, places: Array) -> Array:
    """Which of the (k, 2 or 3) places the picture shows between the lids of one face's eye."""
    names = [f"{side}_eye_{part}" for part in _LIDS]
    corner = layout.anchors.get(names[0], ())
    rings = [line for line in layout.outlines if line[:1] == line[-1:] and set(line).issuperset(corner)]
    if corner and rings:
        lids = points[list(rings[0])]
    elif all(name in layout.anchors for name in names):
        lids = anchored(points, layout, *names)
    else:
        return np.ones(len(places), bool)
    rays = as_complex(lids) - as_complex(places)[:, None]
    return abs(np.angle(rays[:, 1:] * rays[:, :-1].conj()).sum(1)) > np.pi  # they wind round what is inside


def aspect_ratios(points: Array, layout: Layout) -> AspectRatios:
    """The ratios of one face. An eye's is the mean of its two lid gaps over its width.

    They hold as the head turns: 3-D points are measured in space, and flat ones as if seen from the front.
    """
    if len(points) != len(layout):
        raise LineamentError(f"Give the {len(layout)} points of one face, not {len(points)}.")
    gaps = _lengths(points.astype(float, "C"), *_anchors(layout, _GAPS))
    if points.shape[1] == 2 and layout.pose:
        gaps /= _foreshortening(points, layout)
    a, b, left, c, d, right, *lips, mouth = (
        gap or nan if k in _WIDTHS else gap for k, gap in enumerate(gaps.tolist())
    )
    eyes = (a + b) / (2 * left), (c + d) / (2 * right)
    return AspectRatios(*eyes, sum(lips) / (3 * mouth), lips[0] / mouth, lips[2] / mouth)


@kernel
def _lengths(points: Array, indices: Array, weights: Array) -> Array:
    """The distances between each two anchors of a table."""
    lengths = np.empty(len(indices) // 2)
    for k in range(len(lengths)):
        squares = 0.0
        for axis in range(points.shape[1]):
            gap = 0.0
            for j in range(indices.shape[1]):
                gap += weights[2 * k, 0, j] * points[indices[2 * k, j], axis]
                gap -= weights[2 * k + 1, 0, j] * points[indices[2 * k + 1, j], axis]
            squares += gap * gap
        lengths[k] = np.sqrt(squares)
    return lengths


def _foreshortening(points: Array, layout: Layout) -> Array:
    """How long each of the gaps looks in this face's pose, against its length from the front."""
    yaw, pitch, _ = np.radians(head_poses(points[None], layout)[0])
    # What is seen end on has no length to restore. Without a pose, the gaps stay as they are.
    return np.maximum(abs(_directions() @ view(yaw, pitch)), 0.3) if np.isfinite(yaw) else np.ones(1)


@cache
def _directions() -> Array:
    """(gaps, 3). Heights run straight down; widths as in the mean face, whose eyes slope backwards."""
    ends = anchored(mean_face(), FACE_68, *_GAPS)
    directions = ends[::2] - ends[1::2]
    directions[[0, 1, 3, 4, 6, 7, 8]] = 0, 1, 0
    return directions / np.linalg.norm(directions[:, :2], axis=1, keepdims=True)
