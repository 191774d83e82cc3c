"""Drawing results on their image. What is sure is cyan; what has a low score is orange."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lineament.core.errors import require
from lineament.core.face_names import SIDES
from lineament.core.images import ImageLike, read_rgb
from lineament.core.layouts import Layout
from lineament.core.types import Array, Box
from lineament.shapes import surface
from lineament.shapes.anatomy import inside_eye
from lineament.shapes.geometry import as_complex
from lineament.shapes.painting import SHADOW, paint, write

LOW_SCORE = 0.5
# These two stay apart under every common kind of colour blindness, and from skin.
SURE, UNSURE = (40, 230, 255), (255, 130, 20)
MESH = (225, 250, 255)
MAX_NUMBERED = 100  # points; more are numbered only on request
_GLANCES = [np.array([[0.99, 0, -sine], [0, 1, 0], [sine, 0, 0.99]]) for sine in (-0.14, 0.14)]
_CIRCLE = np.exp(2j * np.pi * np.arange(25) / 24)


class Drawable(Protocol):
    """What drawing needs of a Face."""

    @property
    def points(self) -> Array: ...
    @property
    def coordinates(self) -> Array: ...
    @property
    def point_scores(self) -> Array: ...
    @property
    def box(self) -> Box: ...
    @property
    def score(self) -> float: ...
    @property
    def layout(self) -> Layout: ...
    @property
    def track_id(self) -> int | None: ...


@lru_cache
def outline(layout: Layout) -> Array:
    """(k, 2) indices of the points that lines join."""
    return np.array([pair for line in layout.outlines for pair in pairwise(line)], int).reshape(-1, 2)


@lru_cache
def point_numbers(layout: Layout) -> tuple[str, ...]:
    """The numbers that the labels gave the points, or else their places from 0."""
    return layout.names if all(map(str.isdecimal, layout.names)) else tuple(map(str, range(len(layout))))


def draw(
    image: ImageLike, faces: Drawable | Iterable[Drawable], *, numbers: bool | None = None
) -> Image.Image:
    """An upright RGB copy of the image with the points, box corners, score and track id of a face or faces.

    `numbers` says whether points are numbered. By default they are where no lines tell them apart.
    """
    picture = read_rgb(image)
    for face in faces if isinstance(faces, Iterable) else [faces]:
        require(
            hasattr(face, "point_scores"), f"Draw what detect or predict gave, not a {type(face).__name__}."
        )
        _draw_face(picture, face, as_complex(face.points), as_complex(np.reshape(face.box, (2, 2))), numbers)
    return picture


def draw_alone(face: Drawable, side: int = 280) -> Image.Image:
    """The face's shape on a plain square."""
    points, corners = as_complex(face.points), as_complex(np.reshape(face.box, (2, 2)))
    both = np.concatenate([points[np.isfinite(points)], corners])
    middle = complex(both.real.min() + both.real.max(), both.imag.min() + both.imag.max()) / 2
    zoom = 0.8 * side / max(np.ptp(both.real), np.ptp(both.imag), 1e-6)
    picture = Image.new("RGB", (side, side), SHADOW)
    points, corners = ((z - middle) * zoom + side * (0.5 + 0.52j) for z in (points, corners))
    _draw_face(picture, face, points, corners, None)
    return picture


def _draw_face(
    picture: Image.Image, face: Drawable, points: Array, corners: Array, numbers: bool | None
) -> None:
    """Points and the box's two corners are complex numbers in the picture's pixels."""
    # A stray point a long way off would cost time in proportion to its distance.
    reach = 8 * max(picture.size)
    points, corners = (np.where(abs(z) < reach, z, np.nan) for z in (points, corners))
    placed = points[np.isfinite(points)]
    diagonal = corners[1] - corners[0]
    extent = max(np.ptp(placed.real), np.ptp(placed.imag)) if placed.size else 0
    size = min(np.fmax(extent, abs(diagonal) / 4), 2 * max(picture.size))
    # A large picture is seen scaled down, so there a small face gets heavier lines than its size asks for.
    radius = max(0.4, size / 330, min(size / 130, max(picture.size) / 1800))

    layout, low = face.layout, face.point_scores < LOW_SCORE
    pairs, solid = outline(layout), bool(layout.triangles) and face.coordinates.shape[1] == 3
    # Strokes are rows of start, end, radius and whether the score is low. A dot is a stroke of no length.
    strokes = [_box_corners(corners, radius, face.score < LOW_SCORE)]
    if solid:
        visible = surface.visible_points(face.coordinates, layout)
        strokes += _irises(face, points, visible, 0.8 * radius)
        # The cheeks of a face that looks at the camera are seen edge on, and their rim would come and go.
        for glance in _GLANCES:
            visible |= surface.visible_points(face.coordinates @ glance, layout)
        points = np.where(visible, points, np.nan)
        if size >= 64:  # any smaller, and the triangles are a blur
            _paint_mesh(picture, points, surface.edges(layout), low, size)
    strokes.append(_strokes(points[pairs[:, 0]], points[pairs[:, 1]], radius, low[pairs].any(1)))
    dot = max(1.2, radius * (3 if len(points) < 100 else 1.8))
    if not solid:
        loose = np.bincount(pairs.ravel(), minlength=len(points)) == 0
        strokes.append(_strokes(points[loose], points[loose], dot, low[loose]))
        # A ring marks a doubtful dot in grey print too.
        rings = points[loose & low, None] + (2 * dot + 1.5) * _CIRCLE
        strokes.append(_strokes(rings[:, :-1], rings[:, 1:], radius, True))
        if size >= 90:
            strokes.append(_strokes(points[~loose], points[~loose], radius * 2.4, low[~loose]))
    labels, height = (
        points[:0],
        round(max(11, max(picture.size) / 100, min(size / 22, max(picture.size) / 40))),
    )
    if (not (pairs.size or solid) and 1 < len(points) <= MAX_NUMBERED) if numbers is None else numbers:
        labels, leaders = _place_numbers(points, layout, height, dot * (1 + low) + 2 * low, picture.size)
        strokes.append(_strokes(points, leaders, max(0.4, height / 30), low))

    start, end, radii, unsure = (np.concatenate(column) for column in zip(*strokes, strict=True))
    paint(picture, SHADOW, start, end, radii + max(0.6, radius * 0.7), opacity=0.45)
    for colour, chosen in ((SURE, ~unsure), (UNSURE, unsure)):
        paint(picture, colour, start[chosen], end[chosen], radii[chosen])
    for i in np.flatnonzero(np.isfinite(labels)):
        write(picture, UNSURE if low[i] else SURE, point_numbers(layout)[i], labels[i], height)
    if size >= 48 and np.isfinite(diagonal) and min(corners[1].real, corners[1].imag) > 0:
        _label(picture, face, corners[0] - 3j * radius, round(min(max(11, radius * 18), size / 4)))


def _strokes(start: Array, end: Array, radius: float, low: ArrayLike) -> list[Array]:
    return [column[np.isfinite(start + end)] for column in np.broadcast_arrays(start, end, radius, low)]


def _box_corners(corners: Array, radius: float, low: bool) -> list[Array]:
    """Each corner has one arm along x and one along y."""
    diagonal = corners[1] - corners[0]
    ends = np.tile(corners[0] + np.array([0, 1, 0, 1]) * diagonal.real, 2)
    ends += 1j * np.tile([0, 0, 1, 1], 2) * diagonal.imag
    arms = np.array([1, -1, 1, -1, 1j, 1j, -1j, -1j]) * min(diagonal.real, diagonal.imag) / 8
    return _strokes(ends, ends + arms, radius, low)


def _paint_mesh(picture: Image.Image, points: Array, edges: Array, low: Array, size: float) -> None:
    start, end = points[edges.T]
    start, end, radii, unsure = _strokes(start, end, max(0.3, size / 1100), low[edges].all(1))
    for colour, chosen in ((MESH, ~unsure), (UNSURE, unsure)):
        paint(picture, colour, start[chosen], end[chosen], radii[chosen], opacity=min(0.55, size / 400))


def _irises(face: Drawable, points: Array, visible: Array, radius: float) -> list[list[Array]]:
    """The ellipse through each rim, as far as the lids leave it bare, and a dot on the pupil."""
    strokes = []
    for side, (centre, *rim) in zip(SIDES, face.layout.irises, strict=False):
        low, pupil = face.point_scores[centre] < LOW_SCORE, points[[centre] * int(visible[centre])]
        strokes.append(_strokes(pupil, pupil, 1.8 * radius, low))
        if len(rim) > 2 and visible[[centre, *rim]].any():
            # An ellipse is the sum of two circles that run opposite ways.
            drawn, true = (
                own[0] + own[1] * _CIRCLE + own[-1] / _CIRCLE
                for own in np.fft.fft([points[rim], as_complex(face.points[rim])], norm="forward")
            )
            bare = inside_eye(face.points, face.layout, side, true.view(float).reshape(-1, 2))
            drawn[~bare] = np.nan
            strokes.append(_strokes(drawn[:-1], drawn[1:], radius, low))
    return strokes


def _place_numbers(
    points: Array, layout: Layout, height: int, clear: Array, limits: tuple[int, int]
) -> tuple[Array, Array]:
    """The lower left corner of each point's number, and the end of a line to it if it had to move away.

    Each takes the nearest place inside the picture that covers no point and no other number, outwards first.
    """
    corners, leaders = np.full((2, len(points)), np.nan, complex)
    middle = complex(*limits) / 2
    shown = np.flatnonzero(
        (abs((points - middle).real) < middle.real + 1) & (abs((points - middle).imag) < middle.imag + 1)
    )
    centres, halves = list(points[shown]), list(clear[shown] * (1 + 1j))
    turns = np.exp(1j * np.pi / 6 * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6]))
    for i in shown:
        half = complex(0.3 * len(point_numbers(layout)[i]) + 0.1, 0.48) * height
        ways = turns * np.exp(1j * np.angle(points[i] - points[shown].mean()))
        near = 1 / np.maximum(
            abs(ways.real) / (half.real + clear[i] + 1), abs(ways.imag) / (half.imag + clear[i] + 1)
        )
        further = (height * np.array([0, 0.8, 1.6, 2.5, 3.5, 5, 7])[:, None] * ways).ravel()
        places = points[i] + np.tile(near * ways, len(further) // len(ways)) + further
        apart, room, off = places[:, None] - centres, half + np.array(halves), places - middle
        clashes = ((abs(apart.real) < room.real) & (abs(apart.imag) < room.imag)).sum(1)
        outside = (abs(off.real) > (middle - half).real) | (abs(off.imag) > (middle - half).imag)
        best = np.argmin(clashes + len(centres) * outside)
        centres.append(places[best])
        halves.append(half)
        corners[i] = places[best] + complex(0.1 * height - half.real, 0.62 * height)
        if further[best]:
            leaders[i] = points[i] + further[best] + clear[i] * ways[best % len(ways)]
    return corners, leaders


def _label(picture: Image.Image, face: Drawable, corner: complex, height: int) -> None:
    """The score, above the box's corner, or as near to that as the picture allows."""
    text = f"{face.score:.2f}" if face.track_id is None else f"#{face.track_id}  {face.score:.2f}"
    corner = complex(max(corner.real, height / 4), max(corner.imag, height * 1.3))
    write(picture, UNSURE if face.score < LOW_SCORE else SURE, text, corner, height)
