"""The names of a face's points, and what follows from them for any layout that uses them."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineament.core.types import Array

Indices = tuple[int, ...]
Places = Mapping[str, int]  # a layout's index of each name


class PoseAnchors(NamedTuple):
    """The points that move rigidly with the head."""

    points: Indices
    rest: tuple[
        tuple[float, float, float], ...
    ]  # where each is in a head that faces the camera, at any scale
    weights: tuple[float, ...]
    level: float = 0.0  # the pitch, in degrees, that a level head would get


def _across(right: Iterable[str], *middle: str) -> list[str]:
    """Names along a line that runs from the subject's right, through the middle, to the left."""
    parts = list(right)
    return [*(f"right_{part}" for part in parts), *middle, *(f"left_{part}" for part in reversed(parts))]


NAMES_68 = (
    *_across((f"jaw_{i}" for i in range(8)), "chin"),
    *_across(["eyebrow_outer", "eyebrow_1", "eyebrow_2", "eyebrow_3", "eyebrow_inner"]),
    *["nose_root", "nose_bridge_1", "nose_bridge_2", "nose_tip"],
    *_across(["nose_wing", "nostril"], "nose_base"),
    *(f"right_eye_{p}" for p in ["outer", "top_outer", "top_inner", "inner", "low_inner", "low_outer"]),
    *(f"left_eye_{p}" for p in ["inner", "top_inner", "top_outer", "outer", "low_outer", "low_inner"]),
    *_across(["mouth_corner", "upper_lip_1", "upper_lip_2"], "upper_lip"),
    *reversed(_across(["lower_lip_1", "lower_lip_2"], "lower_lip")),
    *_across(["inner_mouth_corner", "inner_upper_lip"], "inner_upper_lip"),
    *reversed(_across(["inner_lower_lip"], "inner_lower_lip")),
)
NAMES_20 = (
    *_across(["pupil"]),
    *_across(["mouth_corner"]),
    *_across(["eyebrow_outer", "eyebrow_inner"]),
    *_across(["temple", "eye_outer", "eye_inner"]),
    "nose_tip",
    *_across(["nostril"]),
    *["upper_lip", "lower_lip", "chin"],
)
NAMES_10 = (
    *["right_eye_outer", "right_eye_inner"],
    *_across(["mouth_corner"]),
    *["lower_lip", "upper_lip", "left_eye_inner", "left_eye_outer"],
    *_across(["nose_wing"]),
)

SIDES = ("right", "left")  # as they run from left to right in a picture
MEAN_FACE_FILE = Path(__file__).with_name("mean_face.csv")
MIN_POSE_POINTS = 6

_LINES = [range(17), range(17, 22), range(22, 27), range(27, 31), range(31, 36)]
_RINGS = [range(36, 42), range(42, 48), range(48, 60), range(60, 68)]
_ANCHORS = tuple(NAMES_68[i] for i in (30, *range(36, 48), 48, 54, *range(60, 68)))
ANCHORS = ("right_eye_centre", "left_eye_centre", *_ANCHORS)
# How much each point counts, by its number among the 68. The nose and eye corners stay put when the mouth
# opens or the eyes shut. The temples slide a little, but steady the pitch. The mouth's corners and the upper
# lip are for layouts that have little else.
_WEIGHTS = {
    **dict.fromkeys([*range(27, 37), 39, 42, 45], 1.0),
    **dict.fromkeys([0, 1, 15, 16], 0.3),
    **dict.fromkeys([48, 51, 54], 0.03),
}
# These sets place their nose points differently. This is the median pitch that their labels would get.
_LEVEL_PITCH = {NAMES_10: 12.5, NAMES_20: 7.1}


@cache
def mean_face() -> Array:
    """(68, 3) points, with the outer eye corners 1 apart."""
    shape = np.loadtxt(MEAN_FACE_FILE, delimiter=",", usecols=(1, 2, 3))
    shape.flags.writeable = False
    return shape


def outlines(places: Places) -> tuple[Indices, ...]:
    lines = ([NAMES_68[i] for i in line] for line in (*_LINES, *([*ring, ring[0]] for ring in _RINGS)))
    return tuple(filter(None, (_all_of(places, line) for line in lines)))


def anchors(places: Places) -> dict[str, Indices]:
    found: dict[str, Indices] = {name: (places[name],) for name in _ANCHORS if name in places}
    for side in SIDES:
        # A whole outline comes first, since a pupil moves with the gaze.
        outline = [name for name in _ANCHORS if name.startswith(f"{side}_eye_")]
        corners = [f"{side}_eye_outer", f"{side}_eye_inner"]
        for choice in (outline, [f"{side}_pupil"], [f"{side}_eye"], corners):
            if indices := _all_of(places, choice):
                found.setdefault(f"{side}_eye_centre", indices)
    return found


def pose(places: Places) -> PoseAnchors | None:
    known = {NAMES_68[i]: i for i in _WEIGHTS if NAMES_68[i] in places}
    # Only the nose stands out from the plane of the eyes and mouth, so without it a turn has no sign.
    if len(known) < MIN_POSE_POINTS or not any("nos" in name for name in known):
        return None
    rest = tuple(map(tuple, mean_face()[list(known.values())].tolist()))
    weights = tuple(_WEIGHTS[i] for i in known.values())
    return PoseAnchors(_all_of(places, known), rest, weights, _LEVEL_PITCH.get(tuple(places), 0.0))


def to_68(places: Places) -> tuple[tuple[tuple[int, float], ...], ...]:
    return tuple(((i, 1.0),) for i in _all_of(places, NAMES_68))


def normaliser(places: Places) -> str:
    if len(places) == 1:
        return "box"
    return "outer_eyes" if _all_of(places, ["right_eye_outer", "left_eye_outer"]) else "length"


def _all_of(places: Places, names: Iterable[str]) -> Indices:
    """The indices of all these points, or of none."""
    indices = tuple(places.get(name, -1) for name in names)
    return () if -1 in indices else indices
