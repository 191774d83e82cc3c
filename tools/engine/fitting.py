"""Step 2: the head's identity, expression and pose that best explain a picture's points."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from lineament.compute.kernels import clamp, kernel
from lineament.core.types import Array, Floats
from lineament.shapes.rotations import fit_rotation, rotation_angles
from tools.engine.head import IDENTITIES, SKIN, Head
from tools.engine.mesh_points import SURFACE

_DEPTH = 0.35  # the weight of the teacher's depth, which it can only guess
_ROUNDS = 4
_IDENTITY_RIDGE, _EXPRESSION_RIDGE = 0.12, 0.5


def rotation(yaw: float, pitch: float, roll: float = 0) -> Floats:
    """From the head's axes to the picture's, for a pose in degrees."""
    return Rotation.from_euler("xyz", [-pitch, -yaw, roll], degrees=True).as_matrix().astype(np.float32)


class View(NamedTuple):
    """How a picture shows the head."""

    turn: Floats  # (3, 3)
    scale: float  # pixels in a centimetre
    shift: Floats

    def __call__(self, vertices: Floats) -> Floats:
        return vertices @ np.ascontiguousarray(self.turn.T * self.scale) + self.shift

    @property
    def pose(self) -> Array:
        """Yaw, pitch and roll in degrees."""
        return np.degrees(rotation_angles(self.turn[None])[0])


class HeadFitter:
    def __init__(self, head: Head) -> None:
        self.neutral, self.modes = head.neutral[SKIN:], np.ascontiguousarray(head.modes[:, SKIN:])
        self.flat = self.modes.reshape(len(self.modes), -1)
        by_axis = self.modes.transpose(2, 0, 1)
        self.products = (by_axis[:, None] @ by_axis.transpose(0, 2, 1)).reshape(9, -1)
        expression = np.arange(len(self.modes)) >= IDENTITIES
        self.ridge = np.diag(np.where(expression, _EXPRESSION_RIDGE, _IDENTITY_RIDGE))
        self.limits = np.where(expression[:, None], [0.0, 1.5], [-4.0, 4.0])
        # The eyes' direction moves the lids as a blink does, and could not be told from one.
        self.limits[IDENTITIES:][np.char.startswith(head.expressions, "eyeLook")] = 0

    def __call__(self, points: Floats) -> tuple[View, Floats]:
        """The view, and the amount of each mode."""
        points, amounts = points[:SURFACE].copy(), np.zeros(len(self.modes))
        shape, depths = self.neutral, points[:, 2].copy()
        for _ in range(_ROUNDS):
            view = _best_view(shape, points)
            weights = view.turn.T @ np.diag(np.float32([1, 1, _DEPTH**2])) @ view.turn
            points[:, 2] = depths
            wanted = (points - view.shift) @ view.turn / view.scale - self.neutral
            system = (weights.ravel() @ self.products).reshape(self.ridge.shape) + self.ridge
            _solve_within(system, self.flat @ (wanted @ weights).ravel(), self.limits, amounts)
            shape = self.neutral + (amounts.astype(np.float32) @ self.flat).reshape(-1, 3)
            points[:, 2] += (1 - _DEPTH) * (view(shape)[:, 2] - depths)
        return _best_view(shape, points), amounts.astype(np.float32)


def _best_view(shape: Floats, points: Floats) -> View:
    centre, middle = shape.mean(0), points.mean(0)
    turn = fit_rotation(shape, points[None])[0].astype(np.float32)
    scale = float(((points - middle) @ turn * (shape - centre)).sum() / ((shape - centre) ** 2).sum())
    return View(turn, scale, middle - scale * turn @ centre)


@kernel
def _solve_within(system: Array, sums: Floats, limits: Array, amounts: Array) -> None:
    """Gauss-Seidel, with each amount kept within its limits."""
    left = sums - (system * amounts).sum(1)
    for _ in range(25):
        for i in range(len(amounts)):
            step = clamp(amounts[i] + left[i] / system[i, i], limits[i, 0], limits[i, 1]) - amounts[i]
            if step != 0:
                amounts[i] += step
                for j in range(len(amounts)):
                    left[j] -= step * system[i, j]
