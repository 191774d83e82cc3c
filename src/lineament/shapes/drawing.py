"""Drawing results on their image. What is sure is cyan; what has a low score is orange."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from lineament.basics.geometry import as_complex
from lineament.basics.images import ImageLike, read_rgb
from lineament.basics.layouts import FACE_68, Layout
from lineament.basics.types import Array, Box

LOW_SCORE = 0.5
# These two stay apart under every common kind of colour blindness, and from skin.
SURE, UNSURE = (40, 230, 255), (255, 130, 20)
SHADOW = (12, 20, 28)

_OPEN = [range(17), range(17, 22), range(22, 27), range(27, 31), range(31, 36)]
_CLOSED = [FACE_68.groups[part] for part in ("right_eye", "left_eye", "outer_lips", "inner_lips")]
_FACE_OUTLINE = [
    pair for line in [*_OPEN, *([*ring, ring[0]] for ring in _CLOSED)] for pair in pairwise(line)
]


class Drawable(Protocol):
    """What drawing needs of a Face."""

    @property
    def points(self) -> Array: ...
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


def outline(layout: Layout) -> Array:
    """(k, 2) indices of the points that lines join; none unless the layout is the usual 68 points."""
    return np.array(_FACE_OUTLINE if layout.names == FACE_68.names else [], int).reshape(-1, 2)


def draw(image: ImageLike, faces: Iterable[Drawable]) -> Image.Image:
    """An upright RGB copy of the image with each face's points, box corners, score and track id."""
    picture = read_rgb(image)
    for face in faces:
        _draw_face(picture, face, as_complex(face.points), as_complex(np.reshape(face.box, (2, 2))))
    return picture


def draw_alone(face: Drawable, side: int = 280) -> Image.Image:
    """The face's shape on a plain square."""
    points, corners = as_complex(face.points), as_complex(np.reshape(face.box, (2, 2)))
    both = np.concatenate([points[np.isfinite(points)], corners])
    middle = complex(both.real.min() + both.real.max(), both.imag.min() + both.imag.max()) / 2
    zoom = 0.8 * side / max(np.ptp(both.real), np.ptp(both.imag), 1e-6)
    picture = Image.new("RGB", (side, side), SHADOW)
    _draw_face(picture, face, *((z - middle) * zoom + side * (0.5 + 0.52j) for z in (points, corners)))
    return picture


def _draw_face(picture: Image.Image, face: Drawable, points: Array, corners: Array) -> None:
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

    pairs = outline(face.layout)
    low = face.point_scores < LOW_SCORE
    # Strokes are rows of start, end, radius and whether the score is low. A dot is a stroke of no length.
    strokes = [_strokes(points[pairs[:, 0]], points[pairs[:, 1]], radius, low[pairs].any(1))]
    if not pairs.size:
        strokes.append(_strokes(points, points, max(1.2, radius * (3 if len(points) < 100 else 1.8)), low))
    elif size >= 90:
        strokes.append(_strokes(points, points, radius * 2.4, low))
    # Each corner of the box has one arm along x and one along y.
    ends = np.tile(corners[0] + np.array([0, 1, 0, 1]) * diagonal.real, 2)
    ends += 1j * np.tile([0, 0, 1, 1], 2) * diagonal.imag
    arms = np.array([1, -1, 1, -1, 1j, 1j, -1j, -1j]) * min(diagonal.real, diagonal.imag) / 8
    strokes.append(_strokes(ends, ends + arms, radius, face.score < LOW_SCORE))

    start, end, radii, unsure = (np.concatenate(column) for column in zip(*strokes, strict=True))
    _paint(picture, SHADOW, start, end, radii + max(0.6, radius * 0.7), opacity=0.45)
    for colour, chosen in ((SURE, ~unsure), (UNSURE, unsure)):
        _paint(picture, colour, start[chosen], end[chosen], radii[chosen])
    if size >= 48 and np.isfinite(diagonal) and min(corners[1].real, corners[1].imag) > 0:
        _label(picture, face, corners[0] - 3j * radius, round(min(max(11, radius * 18), size / 4)))


def _strokes(start: Array, end: Array, radius: float, low: ArrayLike) -> list[Array]:
    return [column[np.isfinite(start + end)] for column in np.broadcast_arrays(start, end, radius, low)]


def _paint(
    picture: Image.Image, colour: tuple[int, ...], start: Array, end: Array, radii: Array, opacity: float = 1
) -> None:
    """Paint round-ended strokes, each pixel by its distance from the nearest one.

    Pillow's own lines are neither smooth nor placed between pixels. Here strokes are cut into short pieces
    that each fit a small tile, so the work follows the ink, whatever the face's size.
    """
    if not start.size:
        return
    margin = math.ceil(radii.max() + 0.5)
    counts = (abs(end - start) // (2 * margin)).astype(int) + 1
    stroke = np.repeat(np.arange(len(counts)), counts)
    step = ((end - start) / counts)[stroke]
    middle = start[stroke] + step * (np.arange(len(stroke)) - (counts.cumsum() - counts)[stroke] + 0.5)

    tile = np.arange(-2 * margin, 2 * margin + 1)
    x = np.rint(middle.real).astype(int)[:, None, None] + tile
    y = np.rint(middle.imag).astype(int)[:, None, None] + tile[:, None]
    # Each piece's own frame has the piece along its real axis.
    offset = (x - middle[:, None, None]).astype(np.complex64) + (1j * y).astype(np.complex64)
    offset *= np.exp(-1j * np.angle(step))[:, None, None]
    beyond = np.maximum(abs(offset.real) - abs(step)[:, None, None] / 2, 0)
    cover = np.minimum(radii[stroke, None, None] + 0.5 - np.sqrt(beyond**2 + offset.imag**2), 1)

    inked = (cover > 0) & (x >= 0) & (x < picture.width) & (y >= 0) & (y < picture.height)
    if inked.any():
        x, y = (np.broadcast_to(axis, inked.shape)[inked] for axis in (x, y))
        left, top = int(x.min()), int(y.min())
        mask = np.zeros((y.max() - top + 1, x.max() - left + 1), np.uint8)
        cells = (y - top) * mask.shape[1] + x - left
        np.maximum.at(mask.ravel(), cells, (cover[inked] * (255 * opacity) + 0.5).astype(np.uint8))
        picture.paste(colour, (left, top), Image.fromarray(mask))


def _label(picture: Image.Image, face: Drawable, corner: complex, height: int) -> None:
    """The score, above the box's corner, or as near to that as the picture allows."""
    text = f"{face.score:.2f}" if face.track_id is None else f"#{face.track_id}  {face.score:.2f}"
    ImageDraw.Draw(picture).text(
        (round(max(corner.real, height / 4)), round(max(corner.imag, height * 1.3))),
        text,
        UNSURE if face.score < LOW_SCORE else SURE,
        _font(height),
        anchor="ld",
        stroke_width=max(1, height // 14),
        stroke_fill=SHADOW,
    )


_font = cache(ImageFont.load_default)
