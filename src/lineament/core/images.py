"""Image input: whatever users bring becomes upright 8-bit pixels of one array type."""

import io
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import ExifTags, Image
from PIL import ImageFile as Decoding

from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.types import Array, Pixels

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
# Just past the limit Pillow only warns, which would be printed above our refusal.
warnings.filterwarnings("ignore", f".* limit of {MAX_PIXELS} pixels", Image.DecompressionBombWarning)

# What makes each EXIF orientation upright.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_image(image: ImageLike) -> Pixels:
    """Upright pixels as a C-contiguous, read-only (H, W, 1) grey or (H, W, 3) RGB array.

    An array that already has that form is not copied.
    """
    if isinstance(image, np.ndarray):
        return _from_array(image)
    with _opened(image) as picture:
        low_bytes = None if picture is image else _low_byte_tiles(picture)
        pixels = _decode(picture)
        # Pillow keeps the high byte of 16-bit colour, where a 12-bit camera has only 16 levels.
        if low_bytes and np.ptp(pixels) < 128:
            with _opened(image) as again:
                cast(Decoding.ImageFile, again).tile = low_bytes
                pixels = pixels.astype(np.uint16) << 8 | _decode(again)
        return _from_array(pixels)


def read_rgb(image: ImageLike) -> Image.Image:
    """The upright image as an RGB picture of its own, to draw on or to crop."""
    pixels = read_image(image)
    return Image.fromarray(pixels) if pixels.shape[2] == 3 else Image.fromarray(pixels[..., 0]).convert("RGB")


def read_region(image: ImageLike, left: int, top: int, right: int, bottom: int) -> Image.Image | None:
    """The part of `read_rgb(image)` inside the bounds (left and top at least 0); None if it is empty.

    Of 8-bit pixels that are already in memory, only that part is touched.
    """
    if isinstance(image, Image.Image) and image.mode in ("L", "RGB", "RGBA", "P"):
        with _opened(image) as picture:
            if _orientation(picture) not in _UPRIGHT:
                right, bottom = min(right, picture.width), min(bottom, picture.height)
                return (
                    read_rgb(picture.crop((left, top, right, bottom)))
                    if left < right and top < bottom
                    else None
                )
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim > 1 and image.size):
        image = read_image(image)
    region = image[top : max(bottom, 0), left : max(right, 0)]
    return read_rgb(region) if region.size else None


def image_size(image: ImageFile) -> tuple[int, int]:
    """The upright width and height, from the file's header."""
    with _opened(image) as picture:
        # Pillow turns a TIFF's size itself.
        if picture.format == "TIFF" or (picture.format == "PNG" and not _may_be_turned(picture)):
            return picture.size
        return picture.size[::-1] if _orientation(picture) in (5, 6, 7, 8) else picture.size


def _may_be_turned(png: Any) -> bool:
    """Whether any chunk could hold an orientation. Pillow would decode all the pixels to find that out."""
    png.fp.seek(8)
    while head := png.fp.read(32):
        if re.match(rb"eXIf|(tEXt|zTXt|iTXt)(exif\0|Raw profile|XML:)", head[4:]):
            return True
        if head[4:8] == b"IEND" or len(head) < 12:
            break
        png.fp.seek(int.from_bytes(head[:4]) + 12 - len(head), os.SEEK_CUR)
    return False


def _orientation(picture: Image.Image) -> int:
    try:
        return picture.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError:  # a garbled EXIF block, which viewers pass over too
        return 1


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
    source = io.BytesIO(image) if isinstance(image, bytes) else image
    try:
        with nullcontext(source) if isinstance(source, Image.Image) else Image.open(source) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LineamentError(
            f"Cannot read {name}: it has over {MAX_PIXELS // 10**6} megapixels. Scale it down first."
        ) from error
    except Image.UnidentifiedImageError as error:
        raise LineamentError(f"Cannot read {name}: it is empty or not an image.") from error
    except Exception as error:  # on a damaged file, decoders raise errors of every kind
        reason = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        raise LineamentError(f"Cannot read {name}: {reason or type(error).__name__}.") from error


def _decode(picture: Image.Image) -> Array:
    picture.load()  # which turns a TIFF upright and drops its orientation
    # ImageOps.exif_transpose also writes the EXIF block anew, and fails on other tags that are malformed.
    if (turn := _UPRIGHT.get(_orientation(picture))) is not None:
        picture = picture.transpose(turn)
    if picture.mode in ("1", "LA"):
        picture = picture.convert("L")
    elif picture.mode not in ("L", "RGB", "RGBA", "F") and not picture.mode.startswith("I"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    pixels = np.asarray(picture)
    return pixels[..., :3] if pixels.ndim == 3 else pixels


def _low_byte_tiles(picture: Any) -> list[Any]:
    """For 16-bit colour, decoding steps that take the other byte order and so keep each low byte; else []."""
    other = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    tiles = []
    for tile in picture.tile if picture.format in ("PNG", "TIFF") else []:
        mode = tile.args if isinstance(tile.args, str) else tile.args[0]
        if not re.fullmatch("RGB[AX]?;16[BLN]", mode):
            return []
        mode = mode[:-1] + other[mode[-1]]
        tiles.append(tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:])))
    return tiles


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
    require(
        low >= -0.25 * max(high, 1),
        f"The image array runs from {low:g} to {high:g}; give values in 0..1, 0..255 or 0..65535.",
    )
    floats = pixels.dtype.kind == "f"
    black, white = 0.0, 255.0
    if pixels.dtype.kind == "b" or (floats and high <= 4):
        white = 1
    elif high > (320 if floats else 255):
        white = 2 ** int(high).bit_length() - 1
        # X-ray and thermal pictures use a narrow band of their range, which would become a few greys.
        if 0 < high - low < white / 4:
            black, white = low, high
    scaled = np.subtract(pixels, black, dtype=np.float32)
    scaled *= 255 / (white - black)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
