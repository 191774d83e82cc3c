"""Aligned crops. A crop's transform takes pixels of the upright image to pixels of the crop."""

import cmath
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np

from lineament.core.errors import require
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.shapes import geometry
from lineament.shapes.anatomy import anchored, eye_centres, five_points, has_eyes, points_68
from lineament.shapes.geometry import as_complex, similarity
from lineament.shapes.pose import head_poses

MAX_SIZE = 8192
MAX_PADDING = 10
# Where ArcFace's 112 px crop has the five points.
ARCFACE_POINTS = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)

# Where dlib's face chip has the nose, the eyes and the upper lip, in its square without padding.
CHIP_NUMBERS = [*range(27, 55), *range(60, 65)]
CHIP_POINTS = np.array(
    """0.490127 0.203352  0.490127 0.307009  0.490127 0.409805  0.490127 0.515625  0.36688 0.587326
    0.426036 0.609345  0.490127 0.628106  0.554217 0.609345  0.613373 0.587326  0.121737 0.216423
    0.187122 0.178758  0.265825 0.179852  0.334606 0.231733  0.260918 0.245099  0.182743 0.244077
    0.645647 0.231733  0.714428 0.179852  0.793132 0.178758  0.858516 0.216423  0.79751 0.244077
    0.719335 0.245099  0.254149 0.780233  0.340985 0.745405  0.428858 0.727388  0.490127 0.742578
    0.551395 0.727388  0.639268 0.745405  0.726104 0.780233  0.290379 0.784792  0.428096 0.778746
    0.490127 0.785343  0.552157 0.778746  0.689874 0.784792""".split(),  # noqa: SIM905 (a table)
    float,
).reshape(-1, 2)

# A crop in the image, as complex numbers: its centre, and its top side from left to right. A style makes it
# from the points, the layout, the crop's size, and the crop's side over that of the square without padding.
Square = tuple[complex, complex]
Style = Callable[[Array, Layout, int, float], Square]


def _arcface(points: Array, layout: Layout, size: int, span: float) -> Square:
    """As InsightFace's norm_crop, which for multiples of 128 sets the template 8 further right."""
    side, offset = (128, 8) if size % 128 == 0 and size % 112 else (112, 0)
    factor, shift = geometry.whole_similarity(five_points(points, layout), ARCFACE_POINTS)
    return ((size - 1) / size * side * (0.5 + 0.5j) - offset - shift) / factor, span * side / factor


def _dlib(points: Array, layout: Layout, size: int, span: float) -> Square:
    """As get_face_chip, which lays its outer pixels' centres half an image pixel inside the square."""
    factor, shift = geometry.whole_similarity(CHIP_POINTS, points_68(points, layout)[CHIP_NUMBERS])
    side = span * factor
    return factor * (0.5 + 0.5j) + shift, (side - side / abs(side)) * size / max(size - 1, 1)


def _ffhq(points: Array, layout: Layout, _: int, span: float) -> Square:
    eyes = as_complex(eye_centres(points, layout))
    mouth = as_complex(anchored(points, layout, "right_mouth_corner", "left_mouth_corner"))
    across, down = eyes[1] - eyes[0], mouth.mean() - eyes.mean()
    direction = np.exp(1j * np.angle(across - 1j * down))
    return eyes.mean() + 0.1 * down, span * 2 * max(2.0 * abs(across), 1.8 * abs(down)) * direction


def _plain(points: Array, layout: Layout, _: int, span: float) -> Square:
    """The smallest square round the points, turned so that the eyes, if there are any, are level."""
    angle = 0.0
    if points.shape[1] == 3 and layout.pose:  # in profile one eye is behind the other
        angle = np.radians(head_poses(points[None], layout)[0, 2])
    elif has_eyes(layout):
        angle = np.angle(np.diff(as_complex(eye_centres(points, layout)))[0])
    direction = np.exp(1j * angle) if np.isfinite(angle) else 1
    level = as_complex(points) / direction
    left, top, right, bottom = geometry.bounding_box(level.view(float).reshape(-1, 2)).tolist()
    return complex(left + right, top + bottom) / 2 * direction, span * max(
        right - left, bottom - top
    ) * direction


# Each style, with its default size and padding.
STYLES: dict[str, tuple[Style, int, float]] = {
    "arcface": (_arcface, 112, 0.0),
    "dlib": (_dlib, 150, 0.25),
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
        centre, side = map(complex, square(points.astype(float), layout, size, 1 + 2 * padding))
    require(
        cmath.isfinite(centre + side) and abs(side) > 1e-6,
        f"Cannot make the {style} crop: the points that it needs are missing or coincide.",
    )
    factor = int(size) / side
    return similarity(factor, (int(size) - 1) * (0.5 + 0.5j) - factor * centre), int(size)
