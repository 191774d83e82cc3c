"""A z-buffer. Vertices are in pixels, with smaller z nearer."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lineament.compute.kernels import clamp, inner, kernel
from lineament.core.types import Array, Floats

# What each vertex carries. A pixel is light * (trust * photo + (1 - trust) * (level + contrast * material)).
PHOTO, TRUST, MATERIAL, LEVEL, CONTRAST, LIGHT, OPACITY = slice(0, 2), 2, slice(3, 5), 5, 6, 7, 8
ATTRIBUTES = 9
_NAMED: dict[str, int | slice] = {
    "photo": PHOTO,
    "trust": TRUST,
    "material": MATERIAL,
    "level": LEVEL,
    "contrast": CONTRAST,
    "light": LIGHT,
    "opacity": OPACITY,
}


@kernel
def rasterise(vertices: Floats, triangles: Array, side: int) -> tuple[Array, Floats]:
    """For each pixel the nearest triangle, or -1; and two of its corners' weights, then its depth."""
    nearest, found = np.full((side, side), -1, np.int32), np.full((side, side, 3), np.float32(1e9))
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by = vertices[a, 0], vertices[a, 1], vertices[b, 0], vertices[b, 1]
        cx, cy = vertices[c, 0], vertices[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if not abs(area) > 1e-6:
            continue
        for y in range(max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)) + 1, side)):
            for x in range(max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)) + 1, side)):
                u = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                v = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                if min(u, v, 1 - u - v) >= -1e-4:
                    depth = (1 - u - v) * vertices[a, 2] + u * vertices[b, 2] + v * vertices[c, 2]
                    if depth < found[y, x, 2]:
                        nearest[y, x], found[y, x, 0], found[y, x, 1], found[y, x, 2] = t, u, v, depth
    return nearest, found


@inner
def _between(texture: Floats, x: float, y: float) -> float:
    x, y = clamp(x, 0.0, texture.shape[1] - 1.001), clamp(y, 0.0, texture.shape[0] - 1.001)
    i, j = int(y), int(x)
    upper = texture[i, j] + (texture[i, j + 1] - texture[i, j]) * (x - j)
    lower = texture[i + 1, j] + (texture[i + 1, j + 1] - texture[i + 1, j]) * (x - j)
    return upper + (lower - upper) * (y - i)


@kernel
def paint(
    canvas: Floats, vertices: Floats, triangles: Array, attributes: Floats, photo: Floats, material: Floats
) -> None:
    """Draw the triangles over a square canvas."""
    nearest, found = rasterise(vertices, triangles, len(canvas))
    own = np.empty(ATTRIBUTES, np.float32)
    for y in range(len(canvas)):
        for x in range(len(canvas)):
            t = nearest[y, x]
            if t < 0:
                continue
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            u, v = found[y, x, 0], found[y, x, 1]
            for k in range(ATTRIBUTES):
                first = attributes[a, k]
                own[k] = first + u * (attributes[b, k] - first) + v * (attributes[c, k] - first)
            level = own[LEVEL] + own[CONTRAST] * _between(material, own[3], own[4])
            if own[TRUST] > 0:
                level += own[TRUST] * (_between(photo, own[0], own[1]) - level)
            canvas[y, x] += clamp(own[OPACITY], 0.0, 1.0) * (level * own[LIGHT] - canvas[y, x])


@cache
def _grid_triangles(rows: int, columns: int) -> Array:
    """The triangles of a sheet of vertices that are numbered row by row."""
    at = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    a, b, c, d = at[:-1, :-1], at[:-1, 1:], at[1:, :-1], at[1:, 1:]
    return np.stack([a, b, c, b, d, c], -1).reshape(-1, 3)


def unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def ramp(values: Array, zero: float, one: float) -> Floats:
    """Rises smoothly from 0 to 1 between two values."""
    t = np.clip((values - zero) / (one - zero), 0, 1).astype(np.float32)
    return t * t * (3 - 2 * t)


class Surface(NamedTuple):
    vertices: Floats
    triangles: Array
    attributes: Floats

    @classmethod
    def sheet(cls, vertices: Array, **values: Array | float) -> Surface:
        """(rows, columns, 3) vertices, with attributes by their names in lower case."""
        rows, columns, _ = vertices.shape
        attributes = np.zeros((rows, columns, ATTRIBUTES), np.float32)
        for name, value in {"light": 1, "opacity": 1, **values}.items():
            attributes[..., _NAMED[name]] = value
        flat = vertices.reshape(-1, 3).astype(np.float32)
        return cls(flat, _grid_triangles(rows, columns), attributes.reshape(-1, ATTRIBUTES))

    @classmethod
    def joined(cls, parts: Sequence[Surface]) -> Surface:
        vertices, triangles, attributes = zip(*parts, strict=True)
        firsts = accumulate(map(len, vertices), initial=0)
        moved = [own + first for own, first in zip(triangles, firsts, strict=False)]
        return cls(*map(np.concatenate, (vertices, moved, attributes)))
