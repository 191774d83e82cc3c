"""Parts of a face, found by the names of their points. Points are (..., n, 2); sides are the subject's."""

from typing import NamedTuple

import numpy as np

from lineament.core.errors import require
from lineament.core.layouts import Layout
from lineament.core.types import Array

SIDES = ("right", "left")  # as they run from left to right in a picture
_EYE_OUTLINE = ("outer", "inner", "top_outer", "low_outer", "top_inner", "low_inner")


class AspectRatios(NamedTuple):
    """Height over width of each opening; near 0 when it is shut."""

    left_eye: float
    right_eye: float
    mouth: float
    left_mouth: float
    right_mouth: float


def named(points: Array, layout: Layout, *names: str) -> Array:
    """(..., len(names), 2): the points with these names."""
    absent = ", ".join(name for name in names if name not in layout.names)
    require(not absent, f"This needs face points that the {layout.name} layout does not name: {absent}.")
    return points[..., [layout.names.index(name) for name in names], :]


def has_eyes(layout: Layout) -> bool:
    return all(_eye_names(layout, side) for side in SIDES)


def eye_centres(points: Array, layout: Layout) -> Array:
    """(..., 2, 2), the right eye first: the pupils if the layout has them, else the mean of each outline."""
    require(
        has_eyes(layout),
        f"This needs both eyes, which the {layout.name} layout does not name. "
        "Call their points left_pupil and right_pupil, or left_eye_outer, left_eye_inner and so on.",
    )
    return np.stack([named(points, layout, *_eye_names(layout, side)).mean(-2) for side in SIDES], -2)


def _eye_names(layout: Layout, side: str) -> list[str]:
    outline = [f"{side}_eye_{part}" for part in _EYE_OUTLINE]
    choices = [[f"{side}_pupil"], [f"{side}_eye"], outline, outline[:2]]
    return next((names for names in choices if all(name in layout.names for name in names)), [])


def five_points(points: Array, layout: Layout) -> Array:
    """(..., 5, 2): eye centres, nose tip and mouth corners, each pair with the subject's right first."""
    rest = named(points, layout, "nose_tip", "right_mouth_corner", "left_mouth_corner")
    return np.concatenate([eye_centres(points, layout), rest], -2)


def aspect_ratios(points: Array, layout: Layout) -> AspectRatios:
    """The ratios of one face. An eye's is the mean of its two lid gaps over its width."""

    def gap(first: str, second: str) -> np.floating:
        return np.linalg.norm(np.subtract(*named(points, layout, first, second)))

    def eye(name: str) -> np.floating:
        gaps = [gap(f"{name}_top_{end}", f"{name}_low_{end}") for end in ("outer", "inner")]
        return np.mean(gaps) / gap(f"{name}_outer", f"{name}_inner")

    with np.errstate(divide="ignore", invalid="ignore"):
        eyes = eye("left_eye"), eye("right_eye")
        lips = [gap(f"{side}inner_upper_lip", f"{side}inner_lower_lip") for side in ("left_", "", "right_")]
        mouth = np.array(lips) / gap("left_inner_mouth_corner", "right_inner_mouth_corner")
    return AspectRatios(*map(float, (*eyes, mouth.mean(), mouth[0], mouth[2])))
