"""Scenes made of portraits that are pasted on photographs, at every size, apart and in crowds.

Whatever pasting leaves round a face, it also leaves round decoys: pieces of background, and heads whose
face is gone. So a seam says nothing of what lies inside it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from lineament.compute.threads import ordered_map
from lineament.core.files import replacing
from lineament.core.types import Array
from lineament.shapes.geometry import box_centre, box_size
from lineament.training.detection.patches import Scene

SIDE = 512
_FACES, _DECOYS = 22, 14  # that are tried in a collage
_HIDDEN = 0.3  # of a box; a face of which later ones hide more is ignored
_LETTERS = list("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789&@%  ")
Random = np.random.Generator


class Portrait(NamedTuple):
    picture: Image.Image  # grey
    box: Array


Portraits = Callable[[Random], Portrait]


def collages(
    folder: Path, count: int, gather: Callable[[], Portraits], backgrounds: Sequence[Image.Image], seed: int
) -> list[Scene]:
    """Of the portraits that `gather` gives. They are kept in `folder`, and not made again."""
    images, table = [folder / f"{number:05}.jpg" for number in range(count)], folder / "boxes.npy"

    def make(number: int) -> Array:
        rng = np.random.default_rng([seed, number])
        picture, rows = collage(portraits, backgrounds, rng)
        picture.save(images[number], quality=int(rng.integers(45, 96)))
        return np.insert(rows, 0, number, axis=1)

    if not table.exists():
        folder.mkdir(parents=True, exist_ok=True)
        portraits = gather()
        with replacing(table) as scratch:
            np.save(scratch, np.concatenate(list(ordered_map(make, range(count)))))
    rows = np.load(table)
    groups = np.split(rows, np.searchsorted(rows[:, 0], np.arange(1, count)))
    return [Scene(image, own[:, 1:5], own[:, 5] > 0) for image, own in zip(images, groups, strict=True)]


def collage(
    portraits: Portraits, backgrounds: Sequence[Image.Image], rng: Random
) -> tuple[Image.Image, Array]:
    """A picture, and for each face in it a box and whether to ignore it."""
    canvas, owners = Image.new("L", (SIDE, SIDE)), np.full((SIDE, SIDE), -1)
    for corner in np.ndindex(2, 2):
        canvas.paste(_piece(backgrounds, (SIDE // 2,) * 2, rng), tuple(np.array(corner) * SIDE // 2))
    _write(canvas, rng)
    # The largest go first, so that they hide no others.
    sizes = np.sort(30 * np.exp(rng.gamma(3, 0.17, _FACES + _DECOYS)).clip(max=7))[::-1]
    boxes = np.empty((0, 4))
    for size, decoy in zip(sizes, rng.permutation(len(sizes)) < _DECOYS, strict=True):
        centres = rng.uniform(0.7 * size, SIDE - 0.7 * size, (8, 2))
        room = abs(centres[:, None] - box_centre(boxes)).max(-1) / (box_size(boxes) + size)
        free = centres[room.min(1, initial=1) > rng.uniform(0.5, 0.9)]
        if not len(free):
            continue
        tile, box = _scaled(portraits(rng), size, rng)
        if decoy:
            _remove_face(tile, box, backgrounds, rng)
        left, top = (free[0] - box_centre(box)).astype(int)
        mask = _mask(int(rng.integers(200))).resize(tile.size, Image.Resampling.BILINEAR)
        canvas.paste(tile, (left, top), mask)
        solid = np.asarray(mask)[max(-top, 0) : SIDE - top, max(-left, 0) : SIDE - left] > 100
        covered = owners[max(top, 0) : top + tile.height, max(left, 0) : left + tile.width]
        covered[solid] = -2 if decoy else len(boxes)
        if not decoy:
            boxes = np.vstack([boxes, box + np.array([left, top] * 2)])
    inside = (owners[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes.clip(0).astype(int))
    hidden = [((own > k) | (own == -2)).mean() > _HIDDEN for k, own in enumerate(inside)]
    return canvas, np.column_stack([boxes - 0.5, hidden])


def _piece(backgrounds: Sequence[Image.Image], size: tuple[int, int], rng: Random) -> Image.Image:
    """Part of a background, turned, stretched and at times inverted, since backgrounds are few."""
    source = backgrounds[rng.integers(len(backgrounds))]
    factor = np.exp(
        rng.uniform(-0.5, 0.3) + 1j * (rng.normal(0, 0.15) if rng.random() < 0.5 else 7 * rng.random())
    )
    linear = np.array([[factor.real, -factor.imag], [factor.imag, factor.real]]) @ (
        np.diag([rng.choice([-1, 1]), 1]) + rng.normal(0, 0.1, (2, 2))
    )
    reach = abs(linear) @ size
    linear *= min(1, *(source.size / reach))
    centre = source.size / np.float64(2) + np.maximum(source.size - reach, 0) * rng.uniform(-0.5, 0.5, 2)
    transform = np.column_stack([linear, centre - linear @ size / 2]).ravel().tolist()
    piece = source.transform(size, Image.Transform.AFFINE, transform, Image.Resampling.BILINEAR)
    return ImageOps.invert(piece) if rng.random() < 0.15 else piece


def _write(canvas: Image.Image, rng: Random) -> None:
    for _ in range(rng.integers(3)):
        text, place = "".join(rng.choice(_LETTERS, rng.integers(2, 9))), rng.integers(-50, SIDE, 2).tolist()
        font, level = _font(int(rng.integers(12, 70))), int(rng.integers(256))
        ImageDraw.Draw(canvas).text(place, text, level, font, stroke_width=int(rng.integers(3)))


def _scaled(portrait: Portrait, size: float, rng: Random) -> Portrait:
    """With a face of `size` pixels, and room to fade out, which a tight crop gets by continuing itself."""
    picture, box = portrait
    usual = box_size(box)
    wanted = box + usual * rng.uniform(0.3, 0.7) * np.array([-1, -1, 1, 1])
    kept = wanted.clip(0, picture.size * 2)
    shape = np.maximum((kept[2:] - kept[:2]) * size / usual, 1).round().astype(int)
    tile = picture.resize(tuple(shape), Image.Resampling.HAMMING, tuple(kept))
    pad = np.minimum(abs(wanted - kept) * size / usual, size * rng.uniform(0.12, 0.4)).astype(int)
    levels = np.pad(np.asarray(tile), [pad[1::2], pad[::2]], "reflect" if rng.random() < 0.7 else "edge")
    moved = (box.reshape(2, 2) - kept[:2]) * shape / (kept[2:] - kept[:2]) + pad[:2]
    return Portrait(Image.fromarray(levels), moved.ravel())


def _remove_face(tile: Image.Image, box: Array, backgrounds: Sequence[Image.Image], rng: Random) -> None:
    """Put background over the whole tile, or over the face in the face's own shade."""
    if rng.random() < 0.3:
        tile.paste(_piece(backgrounds, tile.size, rng))
        return
    left, top, right, bottom = (box + 0.1 * box_size(box) * np.array([-1, 0, 1, 1])).astype(int).tolist()
    size = right - left, bottom - top
    piece, face = np.asarray(_piece(backgrounds, size, rng)), tile.crop((left, top, right, bottom))
    shade = np.asarray(face.resize((2, 2), Image.Resampling.BOX).resize(size, Image.Resampling.BILINEAR))
    levels = (piece - piece.mean()) * rng.uniform(0.2, 1) + shade * rng.uniform(0.4, 1.1)
    mask = _mask(int(rng.integers(200))).resize(size, Image.Resampling.BILINEAR)
    tile.paste(Image.fromarray(levels.clip(0, 255).astype(np.uint8)), (left, top), mask)


@cache
def _mask(number: int) -> Image.Image:
    """Between a disc and a square, with an uneven edge that is sharp or soft."""
    rng, (y, x) = np.random.default_rng(number), np.mgrid[-1:1:64j, -1:1:64j]
    power, angle = rng.uniform(2.5, 6), np.arctan2(y, x)
    edge = 0.96 + sum(0.015 * np.sin(k * angle + 7 * rng.random()) for k in (3, 5, 8))
    inside = (edge - (abs(x) ** power + abs(y) ** power) ** (1 / power)) / rng.uniform(0.03, 0.22)
    return Image.fromarray((255 * inside.clip(0, 1)).astype(np.uint8))


_font = cache(ImageFont.load_default)
