"""Image input: whatever users bring becomes the upright 8-bit pixels that a viewer shows."""

import warnings

import numpy as np
from PIL import Image

from lineament.core.decoding import LARGE_JPEG, ImageFile, name_of, opened
from lineament.core.pixels import from_array
from lineament.core.types import Array, Pixels

ImageLike = ImageFile | Image.Image | Array

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff"),
    *(".webp", ".avif", ".heic", ".heif", ".hif", ".pgm", ".ppm", ".pnm"),
}


def read_image(image: ImageLike) -> Pixels:
    """Upright pixels as a C-contiguous, read-only (H, W, 1) grey or (H, W, 3) RGB array.

    An array that already has that form is not copied.
    """
    return _noted(*read_first_page(image))


def read_for_model(image: ImageLike, colour: bool) -> Pixels:
    """As read_image if `colour` is needed, and otherwise whatever gives the brightness soonest.

    That may be a view of a BGR array, which only crops can read, or the grey part of a large JPEG.
    """
    return _noted(*read_first_page(image, colour))


def _noted(pixels: Pixels, unread: str | None) -> Pixels:
    if unread:
        warnings.warn(unread, stacklevel=4)
    return pixels


def read_first_page(image: ImageLike, colour: bool = True) -> tuple[Pixels, str | None]:
    """As read_for_model, and what to tell the user if the file holds more."""
    if isinstance(image, np.ndarray):
        return from_array(image, reversed_too=not colour), None
    with opened(image) as picture:
        pixels = picture.pixels(picture.stored(colour))
        if not picture.has_more():
            return pixels, None
    return pixels, (
        f"Only the first page or frame of {name_of(image)} was read. "
        "For all of them, use lineament track or read_video."
    )


def in_colour(image: ImageLike, pixels: Pixels) -> Pixels:
    """As read_image, given the `pixels` of read_for_model, which may lack a large picture's colours."""
    return read_first_page(image)[0] if pixels.shape[2] == 1 and pixels.size >= LARGE_JPEG else pixels


def read_rgb(image: ImageLike) -> Image.Image:
    """The upright image as an RGB picture of its own, to draw on or to crop."""
    pixels = read_image(image)
    return Image.fromarray(pixels) if pixels.shape[2] == 3 else Image.fromarray(pixels[..., 0]).convert("RGB")


def read_region(image: ImageLike, left: int, top: int, right: int, bottom: int) -> Image.Image | None:
    """The part of `read_rgb(image)` inside the bounds (left and top at least 0); None if it is empty.

    Of 8-bit pixels that are already in memory, only that part is touched.
    """
    if isinstance(image, Image.Image) and image.mode in ("L", "RGB", "RGBA", "P"):
        with opened(image) as picture:
            if picture.orientation() == 1:
                right, bottom = min(right, image.width), min(bottom, image.height)
                if left >= right or top >= bottom:
                    return None
                part = image.crop((left, top, right, bottom))
                part.info = {key: part.info[key] for key in part.info.keys() & {"transparency"}}
                return read_rgb(part)
    area = np.s_[top : max(bottom, 0), left : max(right, 0)]
    plain = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim > 1 and image.size
    whole = np.asarray(image) if plain else read_image(image)
    if whole.shape[2:] == (4,) and whole[area][..., 3].max(initial=0) < 255:  # alpha's scale is the image's
        whole = read_image(whole)
    return read_rgb(whole[area]) if whole[area].size else None


def image_size(image: ImageFile) -> tuple[int, int]:
    """The upright width and height, from the file's header."""
    with opened(image) as picture:
        return picture.size()
