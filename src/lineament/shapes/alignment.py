"""Aligned crops. A crop's transform takes pixels of the upright image to pixels of the crop."""

import math
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np
from PIL import Image

from lineament.core.errors import require
from lineament.core.images import ImageLike, read_region
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.shapes import geometry
from lineament.shapes.anatomy import anchored, eye_centres, five_points, has_eyes
from lineament.shapes.geometry import as_complex, compose, similarity

MAX_SIZE = 8192
MAX_PADDING = 10
# Where ArcFace's 112 px crop has the five points.
ARCFACE_POINTS = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)

# A square in the image, as complex numbers: its centre, and its top side from left to right.
Square = tuple[complex, complex]


def _arcface(points: Array, layout: Layout) -> Square:
    five = five_points(points, layout)
    if not np.ptp(five, 0).sum() > 0:  # missing or all in one place, which the fit would pass over
        return np.nan, np.nan
    factor, _, shift = as_complex(geometry.fit_similarity(five, ARCFACE_POINTS).T)
    return (55.5 + 55.5j - shift) / factor, 112 / factor


def _ffhq(points: Array, layout: Layout) -> Square:
    eyes = as_complex(eye_centres(points, layout))
    mouth = as_complex(anchored(points, layout, "right_mouth_corner", "left_mouth_corner"))
    across, down = eyes[1] - eyes[0], mouth.mean() - eyes.mean()
    direction = np.exp(1j * np.angle(across - 1j * down))
    return eyes.mean() + 0.1 * down, 2 * max(2.0 * abs(across), 1.8 * abs(down)) * direction


def _plain(points: Array, layout: Layout) -> Square:
    """The smallest square round the points, turned so that the eyes, if there are any, are level."""
    across = np.diff(as_complex(eye_centres(points, layout)))[0] if has_eyes(layout) else 1
    direction = np.exp(1j * np.nan_to_num(np.angle(across)))
    box = geometry.bounding_box(geometry.apply(similarity(1 / direction), points))
    return as_complex(geometry.box_centre(box)) * direction, max(box[2:] - box[:2]) * direction


# Each style's square, default size and default padding.
STYLES: dict[str, tuple[Callable[[Array, Layout], Square], int, float]] = {
    "arcface": (_arcface, 112, 0.0),
    "ffhq": (_ffhq, 1024, 0.0),
    "plain": (_plain, 256, 0.25),
}


def crop_transform(
    points: Array, layout: Layout, style: str, size: int | None = None, padding: float | None = None
) -> tuple[Array, int]:
    """The (2, 3) transform and the crop's side. `padding` is added on each side, as a share of the square."""
    require(style in STYLES, f"There is no crop style {style!r}. Use {', '.join(STYLES)}.")
    square, default_size, default_padding = STYLES[style]
    size = default_size if size is None else size
    padding = default_padding if padding is None else padding
    require(
        isinstance(size, Integral) and 1 <= size <= MAX_SIZE,
        f"A crop's size is a whole number of pixels from 1 to {MAX_SIZE}, not {size!r}.",
    )
    require(
        isinstance(padding, Real) and -0.5 < padding <= MAX_PADDING,
        f"Padding is a share of the face's size, such as 0.25, above -0.5 and up to {MAX_PADDING}, "
        f"not {padding!r}.",
    )
    with np.errstate(all="ignore"):
        centre, side = square(points.astype(float), layout)
    require(
        np.isfinite(centre + side) and abs(side) > 1e-6,
        f"Cannot make the {style} crop: the points that it needs are missing or coincide.",
    )
    factor = size / (side * (1 + 2 * padding))
    return similarity(factor, (size - 1) * (0.5 + 0.5j) - factor * centre), int(size)


def warp(image: ImageLike, transform: Array, size: int) -> Image.Image:
    """The RGB crop under a similarity transform; black where it leaves the image.

    Pillow's warp reads a few pixels for each that it writes, so it aliases whenever it shrinks. Here it never
    does: the region is first filtered down to twice the crop's resolution, and the last halving is filtered.
    """
    scale = math.hypot(*transform[:, 0])
    detail = 1 if scale > 1 - 1e-6 else 2
    # The last filter reads past the crop's edge, so the fine copy has a border.
    border = 3 * detail
    fine = size * detail + 2 * border
    # Pillow counts from a pixel's corner, not its centre.
    from_crop = compose(similarity(1, 0.5 + 0.5j), geometry.invert(transform))
    from_fine = compose(from_crop, similarity(1 / detail, -(border / detail + 0.5) * (1 + 1j)))
    box = geometry.bounding_box(geometry.apply(from_fine, fine * np.array([(0, 0), (0, 1), (1, 0), (1, 1)])))
    margin = 3 * max(1, 1 / scale)
    left, top, right, bottom = (max(0, int(edge)) for edge in box + margin * np.array([-1, -1, 1, 1]))
    region = read_region(image, left, top, right, bottom)
    if region is None:
        return Image.new("RGB", (size, size))

    from_fine[:, 2] -= left, top
    between = Image.Resampling.BICUBIC
    if (shrink := scale * detail) < 1:
        between = Image.Resampling.BILINEAR  # twice as quick, and the last halving hides the difference
        width, height = (math.ceil(side * shrink) for side in region.size)
        from_fine *= [[width / region.width], [height / region.height]]
        region = region.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)
    crop = region.transform((fine, fine), Image.Transform.AFFINE, from_fine.ravel().tolist(), between)
    return crop.resize((size, size), Image.Resampling.LANCZOS, (border, border, fine - border, fine - border))
