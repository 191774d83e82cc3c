"""Drawing results on their image. What is sure is cyan; what has a low score is orange."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from lineament.compute.kernels import kernel
from lineament.core.images import ImageLike, read_rgb
from lineament.core.layouts import Layout
from lineament.core.types import Array, Box
from lineament.shapes.geometry import as_complex

LOW_SCORE = 0.5
# These two stay apart under every common kind of colour blindness, and from skin.
SURE, UNSURE = (40, 230, 255), (255, 130, 20)
SHADOW = (12, 20, 28)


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
    """(k, 2) indices of the points that lines join."""
    return np.array([pair for line in layout.outlines for pair in pairwise(line)], int).reshape(-1, 2)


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
    """Paint round-ended strokes. Pillow's own lines are neither smooth nor placed between pixels."""
    if not start.size:
        return
    ends, margin = np.concatenate([start, end]), radii.max() + 1
    left, top = (max(int(axis.min() - margin), 0) for axis in (ends.real, ends.imag))
    right = min(math.ceil(ends.real.max() + margin), picture.width)
    bottom = min(math.ceil(ends.imag.max() + margin), picture.height)
    if left < right and top < bottom:
        mask, corner = np.zeros((bottom - top, right - left), np.uint8), complex(left, top)
        strokes = (np.asarray(z, complex) - corner for z in (start, end))
        _cover(mask, *strokes, radii.astype(float), 255.0 * opacity)
        picture.paste(colour, (left, top), Image.fromarray(mask))


@kernel
def _cover(mask: Array, start: Array, end: Array, radii: Array, full: float) -> None:
    """Each pixel's ink follows from its distance to the nearest stroke."""
    for i in range(len(start)):
        a, b, reach = start[i], end[i], radii[i] + 0.5
        dx, dy = b.real - a.real, b.imag - a.imag
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        left = max(int(min(a.real, b.real) - reach), 0)
        right = min(int(max(a.real, b.real) + reach) + 1, mask.shape[1])
        top = max(int(min(a.imag, b.imag) - reach), 0)
        for y in range(top, min(int(max(a.imag, b.imag) + reach) + 1, len(mask))):
            for x in range(left, right):
                u, v = x - a.real, y - a.imag
                along = min(max((u * dx + v * dy) * inverse, 0.0), 1.0)
                cover = min(reach - np.sqrt((u - along * dx) ** 2 + (v - along * dy) ** 2), 1.0)
                mask[y, x] = max(mask[y, x], int(cover * full + 0.5))


def _label(picture: Image.Image, face: Drawable, corner: complex, height: int) -> None:
    """The score, above the box's corner, or as near to that as the picture allows."""
    text = f"{face.score:.2f}" if face.track_id is None else f"#{face.track_id}  {face.score:.2f}"
    x, y = round(max(corner.real, height / 4)), round(max(corner.imag, height * 1.3))
    colours = SHADOW, UNSURE if face.score < LOW_SCORE else SURE
    for colour, mask in zip(colours, _lettering(text, height), strict=True):
        picture.paste(colour, (x - height, y - 2 * height), mask)


@lru_cache(128)
def _lettering(text: str, height: int) -> list[Image.Image]:
    """Masks of the text's outline and of its letters. A video shows the same few labels again and again."""
    masks = [Image.new("L", (height * (len(text) + 2), 3 * height)) for _ in range(2)]
    for mask, stroke in zip(masks, (max(1, height // 14), 0), strict=True):
        ImageDraw.Draw(mask).text((height, 2 * height), text, 255, _font(height), "ld", stroke_width=stroke)
    return masks


_font = cache(ImageFont.load_default)
