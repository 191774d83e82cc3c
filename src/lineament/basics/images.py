"""Image input: whatever users bring becomes upright 8-bit pixels of one array type."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from lineament.basics.errors import LineamentError, require
from lineament.basics.extras import import_extra
from lineament.basics.types import Array, Pixels

ImageFile = str | os.PathLike[str] | bytes
ImageLike = ImageFile | Image.Image | Array

MAX_PIXELS = 250_000_000
HEIC_SUFFIXES = frozenset({".heic", ".heif"})
IMAGE_SUFFIXES = HEIC_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff"),
    *(".webp", ".avif", ".pgm", ".ppm", ".pnm"),
}

# Pillow's own guard, which has no setting for a single call, would refuse today's 200-megapixel phones.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_image(image: ImageLike) -> Pixels:
    """Upright pixels as a C-contiguous, read-only (H, W, 1) grey or (H, W, 3) RGB array.

    An array that already has that form is not copied.
    """
    if isinstance(image, np.ndarray):
        return _from_array(image)
    with _opened(image) as picture:
        return _from_picture(picture)


def read_rgb(image: ImageLike) -> Image.Image:
    """The upright image as an RGB picture of its own, to draw on or to crop."""
    pixels = read_image(image)
    return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0]).convert("RGB")


def image_size(image: ImageFile) -> tuple[int, int]:
    """The upright width and height, from the file's header."""
    with _opened(image) as picture:
        # Pillow turns a TIFF's size itself.
        turned = picture.format != "TIFF" and _orientation(picture) in (5, 6, 7, 8)
        return (picture.height, picture.width) if turned else picture.size


def _orientation(picture: Image.Image) -> int:
    return picture.getexif().get(ExifTags.Base.Orientation, 1)


@contextmanager
def _opened(image: ImageFile | Image.Image) -> Iterator[Image.Image]:
    """The picture, not yet decoded. Any failure to open or decode it is reported under its name."""
    if not isinstance(image, str | os.PathLike | bytes | Image.Image):
        raise LineamentError(
            f"An image is a path, bytes, a PIL image or an array, not {type(image).__name__}."
        )
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the image"
    if Path(name).suffix.lower() in HEIC_SUFFIXES or (isinstance(image, bytes) and image[4:10] == b"ftyphe"):
        import_extra("pillow_heif", "heic").register_heif_opener()
    too_large = f"Cannot read {name}: it has over {MAX_PIXELS // 10**6} megapixels. Scale it down first."
    try:
        if isinstance(image, Image.Image):
            yield image
            return
        with Image.open(io.BytesIO(image) if isinstance(image, bytes) else image) as picture:
            require(picture.width * picture.height <= MAX_PIXELS, too_large)
            yield picture
    except Image.DecompressionBombError as error:
        raise LineamentError(too_large) from error
    except Image.UnidentifiedImageError as error:
        raise LineamentError(f"Cannot read {name}: it is empty or not an image.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise LineamentError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _from_picture(picture: Image.Image) -> Pixels:
    if _orientation(picture) != 1:
        picture = ImageOps.exif_transpose(picture)
    if picture.mode in ("1", "LA"):
        picture = picture.convert("L")
    elif picture.mode not in ("L", "RGB", "F") and not picture.mode.startswith("I"):
        picture = picture.convert("RGB")
    return _from_array(np.asarray(picture))


def _from_array(array: Array) -> Pixels:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise LineamentError(
            f"An image array is (H, W), (H, W, 1), (H, W, 3) or (H, W, 4) with H, W > 0, not {array.shape}."
        )
    pixels = pixels[..., :3]
    if pixels.dtype != np.uint8:
        pixels = _to_bytes(pixels)
    # Kernels compile again for each combination of flags, so every image gets the same ones.
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False
    return pixels


def _to_bytes(pixels: Array) -> Pixels:
    """Scale by the depth that the values use, so that 12 bits in a 16-bit file keep their detail."""
    require(pixels.dtype.kind in "buif", f"An image array holds integers or floats, not {pixels.dtype}.")
    low, high = float(pixels.min()), float(pixels.max())
    require(np.isfinite(low + high), "The image array holds NaN or infinity; replace those values.")
    # Resampling overshoots a float image's range a little; more than that is another convention.
    slack = 1.25 if pixels.dtype.kind == "f" else 1
    require(
        low >= -0.25 * high,
        f"The image array runs from {low:g} to {high:g}; give values in 0..1, 0..255 or 0..65535.",
    )
    if pixels.dtype.kind in "bf" and high <= slack:
        white = 1
    else:
        white = 255 if high <= 255 * slack else 2 ** int(high).bit_length() - 1
    scaled = np.multiply(pixels, 255 / white, dtype=np.float32)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
