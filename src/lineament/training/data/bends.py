"""Augmentation of shape: smooth warps that turn one object into a slightly different one."""

import numpy as np

from lineament.channels.resampling import BEND_STEP
from lineament.compute.kernels import clamp, kernel
from lineament.core.types import Array, Floats


class Bends:
    """Random offsets on the grid of a crop that shows an object of `size` pixels at its centre."""

    def __init__(self, height: int, width: int, size: float, ripple: float, turn: float) -> None:
        rows, columns = np.mgrid[: (height - 1) // BEND_STEP + 2, : width // BEND_STEP + 1]
        self.grid = rows.shape
        nodes = ((columns * BEND_STEP - width / 2) + 1j * (rows * BEND_STEP - height / 2)).ravel() / size
        # Offsets a quarter of the object apart are correlated, by a Gaussian, which separates into the axes.
        ripples: Array = np.kron(*(_waves(np.arange(count) * BEND_STEP / size / 0.25) for count in self.grid))
        ripples = ripple * ripples[:, np.argsort((ripples**2).sum(0), kind="stable")[-48:]]
        # A dome that moves as a whole is how a solid object changes when it turns away from the camera.
        dome = turn * np.exp(-(abs(nodes) ** 2) / (2 * 0.33**2))
        modes = np.column_stack([ripples, dome])
        self.modes = (modes * size).astype(np.float32)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        amounts = rng.standard_normal((count, self.modes.shape[1], 2), np.float32).clip(-2.5, 2.5)
        return (self.modes @ amounts).reshape(count, *self.grid, 2)


def _waves(places: Array) -> Array:
    values, vectors = np.linalg.eigh(np.exp(-((places[:, None] - places) ** 2) / 2))
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, -16:]


@kernel
def follow_bends(points: Floats, to_crop: Floats, bends: Floats) -> Floats:
    """Where source points appear in bent crops: the u with to_crop(point - bend(u)) = u, by iteration."""
    out = np.empty_like(points)
    for i in range(len(points)):
        m, bend = to_crop[i], bends[i]
        for p in range(points.shape[1]):
            x, y, u, v = float(points[i, p, 0]), float(points[i, p, 1]), 0.0, 0.0
            for _ in range(10):
                before = u + v
                u, v = m[0, 0] * x + m[0, 1] * y + m[0, 2], m[1, 0] * x + m[1, 1] * y + m[1, 2]
                if abs(u + v - before) < 1e-3:
                    break
                s = clamp(u * (1 / BEND_STEP), 0.0, bend.shape[1] - 1.001)
                t = clamp(v * (1 / BEND_STEP), 0.0, bend.shape[0] - 1.001)
                j, k = int(t), int(s)
                x, y = float(points[i, p, 0]), float(points[i, p, 1])
                for dj, dk in ((0, 0), (0, 1), (1, 0), (1, 1)):
                    weight = (1 - abs(t - j - dj)) * (1 - abs(s - k - dk))
                    x, y = x - weight * bend[j + dj, k + dk, 0], y - weight * bend[j + dj, k + dk, 1]
            out[i, p, 0], out[i, p, 1] = u, v
            if points.shape[2] == 3:
                out[i, p, 2] = points[i, p, 2] * np.sqrt(abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]))
    return out
