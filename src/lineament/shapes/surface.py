"""A 3-D shape's surface: which points it hides from the camera, and its OBJ file."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from lineament.compute.kernels import kernel
from lineament.core.errors import require
from lineament.core.face_names import SIDES
from lineament.core.files import PathLike, replacing
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.shapes.anatomy import inside_eye

# Of the shape's size. Surfaces that touch, such as shut lips, cross by this much without hiding each other.
_CONTACT = 0.015


@lru_cache
def triangles(layout: Layout) -> Array:
    return np.array(layout.triangles, np.intp).reshape(-1, 3)


@lru_cache
def edges(layout: Layout) -> Array:
    """(k, 2): the triangles' sides, each once."""
    return np.unique(np.sort(triangles(layout)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)


def visible_points(points: Array, layout: Layout) -> Array:
    """(n,) booleans for (n, 3) points: on a triangle that faces the camera, and behind no other.

    The surface may be open, so facing away hides a point even where no triangle covers it. A point of no
    triangle faces as the nearest that has one. An iris is also hidden outside its eye's lids.
    """
    require(
        layout.triangles,
        f"The {layout.name} layout has no triangles to tell what is hidden. The mesh model has them.",
    )
    points = np.array(points, float, order="C")
    require(points.shape == (len(layout), 3), f"Give ({len(layout)}, 3) points, not {points.shape}.")
    visible = _visible(points, triangles(layout), np.argsort(points[:, 0]))
    for side, iris in zip(SIDES, map(list, layout.irises), strict=False):
        visible[iris] &= inside_eye(points, layout, side, points[iris])
    return visible


@kernel
def _visible(points: Array, corners: Array, by_x: Array) -> Array:
    count, xs = len(points), np.empty(len(points))
    known, middle, square = 0, np.zeros(3), 0.0
    for k in range(count):
        xs[k] = points[by_x[k], 0]
        if np.isfinite(points[k, 0] + points[k, 1] + points[k, 2]):
            known += 1
            for axis in range(3):
                middle[axis] += points[k, axis]
                square += points[k, axis] ** 2
    # A face is about 2.5 times as wide as its points' deviation from their middle.
    slack = (
        _CONTACT
        * 2.5
        * np.sqrt(abs(square - (middle[0] ** 2 + middle[1] ** 2 + middle[2] ** 2) / known) / known)
    )
    used, facing, covered = np.zeros(count, np.bool_), np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for t in range(len(corners)):
        a, b, c = corners[t, 0], corners[t, 1], corners[t, 2]
        x, y, z = points[a, 0], points[a, 1], points[a, 2]
        bx, by, cx, cy = points[b, 0] - x, points[b, 1] - y, points[c, 0] - x, points[c, 1] - y
        inverse = 1 / (bx * cy - by * cx)  # of the area, which is negative for anticlockwise corners
        for p in (a, b, c):
            used[p], facing[p] = True, facing[p] or inverse < 0
        left, right, first, end = x + min(0.0, bx, cx), x + max(0.0, bx, cx), 0, count
        while first < end:
            half = (first + end) // 2
            first, end = (half + 1, end) if xs[half] < left else (first, half)
        for k in range(first, count):
            if not xs[k] <= right:
                break
            p = by_x[k]
            dx, dy = points[p, 0] - x, points[p, 1] - y
            u, v = (dx * cy - dy * cx) * inverse, (bx * dy - by * dx) * inverse
            if (u >= 0) & (v >= 0) & (u + v <= 1):  # one branch, which is seldom taken
                covered[p] |= z + u * (points[b, 2] - z) + v * (points[c, 2] - z) < points[p, 2] - slack
    visible = np.empty(count, np.bool_)
    for p in range(count):
        nearest, least = p, np.inf
        for q in range(0 if used[p] else count):
            dx, dy, dz = points[q, 0] - points[p, 0], points[q, 1] - points[p, 1], points[q, 2] - points[p, 2]
            if used[q] and dx * dx + dy * dy + dz * dz < least:
                nearest, least = q, dx * dx + dy * dy + dz * dz
        visible[p] = facing[nearest] and not covered[p]
    return visible


def write_obj(path: PathLike, points: Array, layout: Layout) -> None:
    """Vertices in the layout's order, in pixels from their middle, with y up and z towards the viewer."""
    # No image, labels or model end like this, so a slip of the hand cannot overwrite an input.
    require(
        Path(path).resolve().suffix.lower() == ".obj", f"Cannot write {path}. Give a name that ends in .obj."
    )
    require(np.isfinite(points).all(), f"Cannot write {path}: OBJ has no way to mark the missing points.")
    lines = [f"v {x:.3f} {-y:.3f} {-z:.3f}\n" for x, y, z in (points - points.mean(0)).tolist()]
    lines += [f"f {a + 1} {b + 1} {c + 1}\n" for a, b, c in layout.triangles]
    with replacing(path) as scratch:
        scratch.write_text("".join(lines), encoding="ascii")
