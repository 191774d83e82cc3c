"""Parts of a face, found by a layout's anchors. Points are (..., n, 2 or 3); sides are the subject's."""

from typing import NamedTuple

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.layouts import Layout
from lineament.core.types import Array

_EYES = ("right_eye_centre", "left_eye_centre")


class AspectRatios(NamedTuple):
    """Height over width of each opening; near 0 when it is shut."""

    left_eye: float
    right_eye: float
    mouth: float
    left_mouth: float
    right_mouth: float


def anchored(points: Array, layout: Layout, *names: str) -> Array:
    """(..., len(names), 2 or 3): where these anchors are."""
    if absent := ", ".join(name for name in names if name not in layout.anchors):
        raise LineamentError(
            f"This needs face points that the {layout.name} layout does not name: {absent}. "
            "The accurate and mesh models have them."
        )
    members = [layout.anchors[name] for name in names]
    if all(len(own) == 1 for own in members):
        return points[..., [own[0] for own in members], :]
    return np.stack([points[..., own, :].mean(-2) for own in members], -2)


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
    rest = anchored(points, layout, "nose_tip", "right_mouth_corner", "left_mouth_corner")
    return np.concatenate([eye_centres(points, layout), rest], -2)


def aspect_ratios(points: Array, layout: Layout) -> AspectRatios:
    """The ratios of one face. An eye's is the mean of its two lid gaps over its width."""

    def gap(first: str, second: str) -> np.floating:
        return np.linalg.norm(np.subtract(*anchored(points, layout, first, second)))

    def eye(name: str) -> np.floating:
        gaps = [gap(f"{name}_top_{end}", f"{name}_low_{end}") for end in ("outer", "inner")]
        return np.mean(gaps) / gap(f"{name}_outer", f"{name}_inner")

    with np.errstate(divide="ignore", invalid="ignore"):
        eyes = eye("left_eye"), eye("right_eye")
        lips = [gap(f"{side}inner_upper_lip", f"{side}inner_lower_lip") for side in ("left_", "", "right_")]
        mouth = np.array(lips) / gap("left_inner_mouth_corner", "right_inner_mouth_corner")
    return AspectRatios(*map(float, (*eyes, mouth.mean(), mouth[0], mouth[2])))
