"""Whether labels lie on their objects.

Right labels put each point on a spot that looks alike from picture to picture. If the spots are far more
alike when the numbers are read in another way, then that is how they were meant.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from lineament.compute.threads import ordered_map
from lineament.core.errors import LineamentError
from lineament.core.images import read_first_page
from lineament.core.types import Array
from lineament.datasets.conventions import Convention
from lineament.datasets.dataset import Dataset, Size
from lineament.datasets.image_files import Header
from lineament.shapes import geometry

_PICTURES, _POINTS, _SIDE = 24, 16, 8  # that are looked at; a spot has _SIDE x _SIDE samples
_FEWEST = 3
_SPOT = 0.35  # half a spot's side, in root-mean-square radii of the object
_CLEAR = 0.06  # the least gain in correlation that counts; right labels gain 0.12 to 0.5
_ALIKE = 0.3  # a correlation that spots on nothing in particular do not reach
_ELSEWHERE = 0.05  # the share of a picture by which another reading moves the points, at least
_CORNER = 0.3  # of a picture's width and height
_GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, _SIDE)] * 2), -1).reshape(-1, 2)
_SLOPES = np.linalg.qr(np.column_stack([np.ones(len(_GRID)), _GRID]))[0]  # of brightness: light, not shape
_STORED = Convention(stored=True)
# The cause with its remedy, and the transform to the true places from the upright size and the orientation.
_Reading = tuple[str, Callable[[Size, int], Array]]


def _scaled(x: float, y: float) -> Array:
    return np.array([[x, 0, 0], [0, y, 0]], float)


def _resized(factor: float) -> _Reading:
    cause = f"when multiplied by {factor:g}. Use the images at the size at which they were labelled"
    return cause, lambda size, turn: _scaled(factor, factor)


def _as_upright_tps(size: Size, turn: int) -> Array:
    taken = Convention(upward=True, stored=True).to_pixels(size, turn)
    return geometry.compose(Convention(upward=True).to_pixels(size), geometry.invert(taken))


_EXIF = "Save the images upright without the tag, as they were when labelled"
_READINGS: list[_Reading] = [
    ("as they stand", lambda size, turn: np.eye(2, 3)),
    (f"if EXIF's orientation is ignored. {_EXIF}", _STORED.to_pixels),
    (
        f"if EXIF's orientation is heeded, which this format's tools do not. {_EXIF}",
        lambda size, turn: geometry.invert(_STORED.to_pixels(size, turn)),
    ),
    (f"if EXIF's orientation is heeded, which tpsDig does not. {_EXIF}", _as_upright_tps),
    (
        "if y counts from the other edge. Replace each y by height - 1 - y",
        lambda size, turn: Convention(upward=True).to_pixels(size),
    ),
    ("if x and y change places. Swap them", lambda size, turn: np.eye(2, 3)[::-1]),
    (
        "as percent of the image, or in such a unit. Give pixels",
        lambda size, turn: _scaled(size[0] / 100, size[1] / 100),
    ),
    *map(_resized, (0.25, 0.5, 2, 4)),
]


def misreading(data: Dataset, headers: Mapping[Path, Header]) -> tuple[int, str] | None:
    """The position of an object and what is wrong with it, if the pictures speak against the labels."""
    chosen = _sample(data, headers)
    if len(chosen) < _FEWEST:
        return None
    images = [data.annotations[i].image for i in chosen]
    shapes = np.array([data.annotations[i].points for i in chosen], float)[..., :2]
    readings = np.array([[read(*headers[image]) for image in images] for _, read in _READINGS])
    sides = np.array([max(headers[image].size) for image in images])
    places = geometry.apply(readings, shapes)
    # Last come wider spots for the labels as they stand: a point may lie in a plain part of its object.
    frames = np.array(
        [*(_spot_frames(own, sides) for own in places), _spot_frames(shapes, sides) * [3, 3, 1]]
    )
    shifts = np.nanmean(np.linalg.norm(places - shapes, axis=-1), axis=-1) / sides
    # Each picture also gets its neighbour's labels: a fixed camera's background is alike under any labels.
    both = np.stack([frames, np.roll(frames, 1, axis=1)]).transpose(2, 0, 1, 3, 4, 5)
    spots = np.array(list(ordered_map(lambda i: _spots(images[i], both[i]), range(len(images)))))
    own, swapped = _likeness(spots).transpose(1, 2, 0)  # each (readings, objects)
    gains = own - swapped

    def margin(objects: int) -> float:
        """Few spots are alike by chance."""
        return max(_CLEAR, 2.2 / np.sqrt(objects * (len(chosen) - 1) * min(frames.shape[2], 8)))

    verdicts = []
    for k, (cause, _) in enumerate(_READINGS):
        concerned = shifts[k] > _ELSEWHERE
        if concerned.sum() >= _FEWEST:
            before, wider, after = gains[[0, -1, k]][:, concerned].mean(1)
            if (
                after > max(2 * before, wider, 0) + margin(concerned.sum())
                and (own[k] - own[0])[concerned].sum() > 0
            ):
                verdicts.append((after, chosen[concerned.argmax()], cause))
    if verdicts:
        _, position, cause = max(verdicts, key=lambda verdict: verdict[0])
        return position, f"the points miss their objects, but fit them {cause}."
    unlike = own[0].mean() < _ALIKE and gains[[0, -1]].mean(1).max() < margin(len(chosen))
    if unlike and spots[:, 0, 0].any() and _in_a_corner(data, headers):
        return 0, (
            "all points lie in one corner of their images, and on nothing that recurs. "
            "Give pixels, not percent, millimetres or another unit."
        )
    return None


def _sample(data: Dataset, headers: Mapping[Path, Header]) -> list[int]:
    """An object from each of some pictures. Turned ones get their share however rare they are."""
    firsts = [members[0] for members in data.by_image().values()]
    turned = [i for i in firsts if headers[data.annotations[i].image].orientation > 1]
    return list(dict.fromkeys([*_spread(firsts, _PICTURES), *_spread(turned, _PICTURES // 3)]))


def _spread(items: list[int], most: int) -> Iterator[int]:
    return (items[i] for i in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int))


def _spot_frames(shapes: Array, sides: Array) -> Array:
    """(objects, points, 2, 3) transforms from the grid to each spot, turned and scaled with its object."""
    known = np.isfinite(shapes[..., 0])
    reference = shapes[known.sum(1).argmax()]
    radius = np.sqrt(np.nanvar(reference, axis=0).sum())
    factors = geometry.as_complex(geometry.fit_similarity(reference, shapes)[..., 0]) * _SPOT * radius
    factors = np.where(abs(factors) > 0, factors, 0.03 * sides)
    points = list(_spread(np.flatnonzero(known.any(0)).tolist(), _POINTS))
    return geometry.similarity(factors[:, None], geometry.as_complex(shapes[:, points]))


def _spots(image: Path, frames: Array) -> Array:
    """(..., points, samples) of unit length; zero where a point is missing or the picture is plain."""
    spots = np.zeros((*frames.shape[:-2], len(_GRID)))
    try:
        pixels = read_first_page(image)[0]
    except LineamentError:  # whoever needs its pixels reports it
        return spots
    grey = Image.fromarray(pixels[..., pixels.shape[2] // 2])
    reduced = cache(lambda step: np.asarray(grey.reduce(step)))
    for index in np.ndindex(frames.shape[:-3]):
        places = geometry.apply(frames[index], _GRID)
        pitch = np.hypot(*frames[index][0, :, 0]) * 2 / (_SIDE - 1)
        step = 2 ** int(np.log2(np.clip(pitch, 1, min(grey.size))))
        level = reduced(step)
        x, y = np.nan_to_num((places + 0.5) / step).clip(0, np.array(level.shape[::-1]) - 1).astype(int).T
        spots[index] = level[y, x].T
    spots -= spots @ _SLOPES @ _SLOPES.T
    lengths = np.linalg.norm(spots, axis=-1, keepdims=True)
    return np.where(lengths > 1e-6, spots / np.maximum(lengths, 1e-6), 0)


def _likeness(spots: Array) -> Array:
    """For each of (objects, ..., points, samples), the mean correlation with the other objects' spots."""
    return (spots * (spots.sum(0) - spots)).sum(-1).mean(-1) / (len(spots) - 1)


def _in_a_corner(data: Dataset, headers: Mapping[Path, Header]) -> bool:
    """Small numbers gather at the corner from which a format counts, which EXIF can make any of the four."""
    sizes = np.array([headers[a.image].size for a in data.annotations])
    shares = geometry.bounding_box(data.points[..., :2]).reshape(-1, 2, 2) / sizes[:, None]
    near = (shares.max(1) < _CORNER) | (shares.min(1) > 1 - _CORNER)
    corners = {
        (headers[a.image].orientation, *low)
        for a, low in zip(data.annotations, shares[:, 0] < 0.5, strict=True)
    }
    return bool(near.all()) and len(corners) == len({corner[0] for corner in corners})
