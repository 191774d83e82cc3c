"""Simple hair, caps, glasses and clothes, so that a drawn head does not stand bare before its background."""

import numpy as np

from lineament.core.types import Array, Floats
from tools.engine.head import SKIN, Head
from tools.engine.materials import Materials
from tools.engine.raster import Surface, ramp

# The usual hairline: its height at bearings round the head, past the temple, the sideburn and the ear.
_BEARINGS = (0, 35, 52, 64, 72, 78, 84, 104, 116, 135, 180)
_HAIRLINE = np.array([-10.3, -10, -8.2, -5.5, -1.5, -1.5, -4, -4, 0, 3, 4])
_PLAY = np.array([1.5, 1.5, 1.5, 1.8, 2.2, 2.2, 0.4, 0.4, 1, 1.5, 1.5])


def hair(head: Head, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each skin vertex, how far hair covers it (0 to 1), and by how much that lifts it."""
    line = _HAIRLINE + _PLAY * (rng.normal(0, 0.6) + rng.normal(0, 0.6, len(_PLAY)))
    if rng.random() < 0.3:  # over the ears
        line[4:] += rng.uniform(2, 8)
    above = np.interp(abs(head.bearings), _BEARINGS, line).astype(np.float32) - head.neutral[:SKIN, 1]
    waves = 1 + 0.25 * np.sin(head.neutral[:SKIN] @ rng.normal(0, 0.7, 3).astype(np.float32))
    cover = ramp(above, -0.2, rng.uniform(0.2, 1.5)) * (rng.random() < 0.94)
    return cover, ramp(above, 0, 4) * waves * cover * np.float32(2.8 * rng.random() ** 1.7)


def _round(angles: Array, heights: Array, width: Array, depth: Array, centre: Array | float) -> Array:
    """(heights, angles, 3) places on an upright tube; the angles are bearings."""
    x, z = np.outer(width, np.sin(angles)), np.reshape(centre, (-1, 1)) - np.outer(depth, np.cos(angles))
    return np.stack(np.broadcast_arrays(x, heights[:, None], z), -1)


def long_hair(level: float, materials: Materials, rng: np.random.Generator) -> Surface:
    ends = np.radians(rng.uniform(52, 110) + rng.normal(0, 10, 2))
    angles, heights = np.linspace(ends[0], 2 * np.pi - ends[1], 28), np.linspace(-13, rng.uniform(3, 20), 14)
    swell = np.interp(heights, [-13, -10, -6, 0, 20], [0.45, 0.82, 1, 1.04, rng.uniform(0.8, 1.3)])
    swell *= rng.uniform(1, 1.22)
    sheet = _round(angles, heights, 8.5 * swell, 9.8 * swell, -1) + rng.normal(
        0, [0.25, 0.5, 0.35], (14, 28, 3)
    )
    places = np.stack(np.broadcast_arrays((angles - np.pi) * 50, heights[:, None] * rng.uniform(0.5, 5)), -1)
    contrast = (level + 15) * rng.uniform(0.1, 0.4)
    return Surface.sheet(
        sheet, level=level, contrast=contrast, material=materials.place("grain", places, rng)
    )


def clothes(materials: Materials, rng: np.random.Generator) -> Surface:
    angles, drops = np.linspace(-np.pi, np.pi, 25), np.array([0, 2, 4.5, 7.5, 12, 30])
    width, depth = np.array([[6.6, 7.5, 13, 19, 22, 23], [6.9, 7.8, 9.5, 11, 12, 13]]) * rng.uniform(
        0.95, 1.15
    )
    sheet = _round(angles, drops + rng.uniform(6, 11.5), width, depth, np.array([1, 1.3, 2, 2.5, 2.5, 2.5]))
    sheet[..., 1] += np.outer(np.exp(-drops / 9), (1 + np.cos(angles)) ** 2) * rng.uniform(0.4, 1.7)
    places = np.stack(np.broadcast_arrays(angles * 40, drops[:, None] * 5 - 60), -1) * rng.uniform(0.3, 1)
    level = 15 + 200 * rng.random() ** 1.5
    contrast = rng.uniform(0.05, 0.4) * min(level + 20, 130)
    return Surface.sheet(sheet, level=level, contrast=contrast, material=materials.place("any", places, rng))


def brim(rng: np.random.Generator) -> Surface:
    """Of a cap, or all round for a hat."""
    angles, hat = np.linspace(-np.pi, np.pi, 33), rng.random() < 0.35
    sheet = _round(angles, np.array([-14, -11.5, -8, -7.5]), *np.outer([8.6, 10.4], [0.55, 0.95, 1, 1]), -1)
    reach = rng.uniform(3, 7) * (np.ones(33) if hat else np.maximum(np.cos(angles), 0) ** 1.5)
    sheet[3] += reach[:, None] * np.column_stack(
        [np.sin(angles), np.full(33, rng.uniform(-0.2, 0.3)), -np.cos(angles)]
    )
    sheet[..., 1] += rng.uniform(-1, 1.3)
    return Surface.sheet(
        sheet, level=rng.uniform(10, 200) * np.array([[1], [1], [0.8], [rng.uniform(0.4, 1.1)]])
    )


def glasses(eyes: Floats, level: float, rng: np.random.Generator) -> list[Surface]:
    """Round the (2, 3) centres of the eyes; now and then with dark lenses."""
    radii, bar = rng.uniform([2.3, 1.3], [2.9, 2.3]), rng.uniform(0.06, 0.25)
    angles, front = np.linspace(0, 2 * np.pi, 21), eyes[:, 2].mean() - rng.uniform(1.5, 2.3)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = np.sign(ring) * abs(ring) ** rng.uniform(0.5, 1)
    frame, dark = level * rng.uniform(0.05, 0.6) if rng.random() < 0.85 else level * 1.4, rng.random() < 0.25
    height, parts = eyes[:, 1].mean() - 0.4 * radii[1], []
    for centre, side in zip(eyes, (-1, 1), strict=True):
        rims = (
            centre[:2] + [0.15 * side, 0.25] + ring * np.array([0 * radii, radii - bar, radii + bar])[:, None]
        )
        rims = np.dstack([rims, front + 0.018 * rims[..., 0] ** 2])
        parts += [Surface.sheet(rims[1:], level=frame)] + [Surface.sheet(rims[:2], level=frame * 0.5)] * dark
        corner = centre[0] + side * (radii[0] + 0.15)
        arm = np.array(
            [[corner, height, front + 0.6], [7.6 * side, height, front + 2], [8.1 * side, height + 0.4, 0]]
        )
        bridge = np.array([[0, height - 0.2, front], [centre[0] - side * (radii[0] - 0.3), height, front]])
        parts += [
            Surface.sheet(line + np.outer([-1, 1], [0, bar, 0])[:, None], level=frame)
            for line in (arm, bridge)
        ]
    return parts
