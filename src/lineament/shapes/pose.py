"""Head pose: the rotation under which a 3-D mean face, seen from afar, best covers the points.

The face's axes are the picture's: x to the right, y down and z away from the camera. The head nods (pitch),
then turns (yaw), then the picture turns (roll), so turning a photograph changes the roll and nothing else.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineament.basics.errors import require
from lineament.basics.geometry import as_complex
from lineament.basics.layouts import BIOID_20, FACE_68, LFW_10, Layout
from lineament.basics.types import Array
from lineament.shapes.anatomy import named

MEAN_FACE_FILE = Path(__file__).with_name("mean_face.csv")
MIN_POINTS = 6

# How much each point counts, by its number among the 68. The nose and eye corners stay put when the mouth
# opens or the eyes shut. The temples slide a little, but steady the pitch. The mouth's corners and the upper
# lip are for layouts that have little else.
_WEIGHTS = {
    **dict.fromkeys([*range(27, 37), 39, 42, 45], 1.0),
    **dict.fromkeys([0, 1, 15, 16], 0.3),
    **dict.fromkeys([48, 51, 54], 0.03),
}
# These sets place their nose points differently. This is the median pitch that their labels would get.
_LEVEL_PITCH = {LFW_10.names: 12.5, BIOID_20.names: 7.1}
_STEPS = 8
_MAX_STEP = 0.4  # radians; a longer step can overshoot into the view from behind


class Pose(NamedTuple):
    """Degrees; all are near 0 for a face that looks at the camera."""

    yaw: float  # positive when the face turns towards the picture's right, which is the subject's left
    pitch: float  # positive when it looks up
    roll: float  # positive when it leans clockwise in the picture


@cache
def mean_face() -> Array:
    """(68, 3) points, with the outer eye corners 1 apart."""
    shape = np.loadtxt(MEAN_FACE_FILE, delimiter=",", usecols=(1, 2, 3))
    shape.flags.writeable = False
    return shape


def view(yaw: Array, pitch: Array) -> Array:
    """(..., 3) complex numbers whose product with a 3-D point is its picture, x + iy. Angles are radians."""
    across = [np.cos(yaw), np.sin(yaw) * np.sin(pitch), -np.sin(yaw) * np.cos(pitch)]
    down = [np.zeros_like(pitch), np.cos(pitch), np.sin(pitch)]
    return np.stack(across, -1) + 1j * np.stack(down, -1)


def has_pose(layout: Layout) -> bool:
    names = [FACE_68.names[i] for i in _shared(layout)]
    # Only the nose stands out from the plane of the eyes and mouth, so without it a turn has no sign.
    return len(names) >= MIN_POINTS and any("nos" in name for name in names)


def _shared(layout: Layout) -> list[int]:
    return [i for i in _WEIGHTS if FACE_68.names[i] in layout.names]


def head_poses(points: Array, layout: Layout) -> Array:
    """(N, 3) yaw, pitch and roll in degrees from (N, n, 2) points; NaN where too many points are missing."""
    require(
        has_pose(layout),
        f"The {layout.name} layout gives no head pose. That needs {MIN_POINTS} points among the eye corners, "
        "nose and mouth corners, named as in the 68-point layout (right_eye_outer, nose_tip and so on).",
    )
    shared = _shared(layout)
    seen = as_complex(named(points, layout, *(FACE_68.names[i] for i in shared)).astype(float))
    angles = _fit_views(seen, mean_face()[shared], np.array([_WEIGHTS[i] for i in shared]))
    return np.degrees(angles) - [0, _LEVEL_PITCH.get(layout.names, 0), 0]


def _fit_views(z: Array, shape: Array, weights: Array) -> Array:
    """(N, 3) angles that best map a (n, 3) shape to (N, n) complex points.

    The model is z = factor * (view(yaw, pitch) . X) + shift, where the complex factor holds scale and roll.
    It is solved by Gauss-Newton from the frontal view, on weighted moments, so a step's cost is free of n.
    """
    known = np.isfinite(z)
    solvable = known.sum(-1) >= MIN_POINTS
    weights = np.where(known | ~solvable[:, None], weights, 0)
    weights /= weights.sum(-1, keepdims=True)
    z = np.where(known, z, 0)
    z -= (weights * z).sum(-1, keepdims=True)
    centre = weights @ shape
    spread = (
        np.tensordot(weights, shape[:, :, None] * shape[:, None], 1) - centre[..., None] * centre[:, None]
    )
    cross = (weights * z) @ shape

    yaw, pitch = np.zeros((2, len(z)))
    for _ in range(_STEPS):
        seen = view(yaw, pitch)
        spread_seen = (spread @ seen[..., None])[..., 0]
        factor = np.vecdot(seen, cross) / np.vecdot(seen, spread_seen)
        solvable &= abs(factor) > 1e-6
        residual = cross / np.where(solvable, factor, 1)[:, None] - spread_seen
        # Sines and cosines differentiate by a quarter turn.
        by_yaw, by_pitch = view(yaw + np.pi / 2, pitch).real, view(yaw, pitch + np.pi / 2) * [0, 1, 1]
        slopes = np.stack([by_yaw, by_pitch, seen, 1j * seen], 1)
        normal = (slopes.conj() @ spread @ slopes.mT).real + 1e-7 * np.eye(4)
        change = np.linalg.solve(normal, (slopes.conj() @ residual[..., None]).real)[:, :2, 0]
        yaw, pitch = np.clip(
            change.T.clip(-_MAX_STEP, _MAX_STEP) + np.array([yaw, pitch]), -np.pi / 2, np.pi / 2
        )
    return np.where(solvable[:, None], np.stack([yaw, pitch, np.angle(factor)], -1), np.nan)
