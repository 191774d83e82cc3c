"""Opening image files with Pillow: their limit, their pages, and their upright stored values."""

import io
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image
lazy from imagecodecs import Jpeg8Error, jpeg8_decode, png_decode, tiff_decode

from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.mending import bare_png, jpeg_to_last_scan, plain_tiff, png_chunks
from lineament.core.pixels import shown
from lineament.core.types import Array, Pixels

ImageFile = str | os.PathLike[str] | bytes | IO[bytes]

MAX_PIXELS = 250_000_000
# Further pictures in other formats are previews, layers or depth maps, which no viewer shows.
_PAGED = {"TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIF"}
_PREVIEW_OR_MASK = 0b101  # of a TIFF page's NewSubfileType
_Tag = ExifTags.Base
# What makes each EXIF orientation upright.
_UPRIGHT: dict[int, Callable[[Array], Array]] = {
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90,
}
_DEEP_PPM = re.compile(rb"P6(?:(?:\s|#.*\n)+(\d+)){3}\s")  # the last number is the largest value
# Pixels from which a model gets only a JPEG's own brightness. It is not quite ours, so points move a little.
LARGE_JPEG = 4_000_000


class _OwnLimit:
    """Pillow's pixel limit would refuse 200-megapixel phones, and has no setting for a single call.

    So ours stands in for the program's while any thread reads a header, or decodes a picture above that.
    """

    def __init__(self) -> None:
        self._lock, self._users, self.programs = threading.Lock(), 0, Image.MAX_IMAGE_PIXELS

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self.programs = Image.MAX_IMAGE_PIXELS
                Image.MAX_IMAGE_PIXELS = self.programs and max(self.programs, MAX_PIXELS)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                Image.MAX_IMAGE_PIXELS = self.programs


_own_limit = _OwnLimit()


def name_of(image: object) -> str:
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else getattr(image, "name", None)
    return name if isinstance(name, str) else "the image"


@contextmanager
def opened(image: ImageFile | Image.Image) -> Iterator[Picture]:
    """The picture, not yet decoded. Any failure to open or decode it is reported under its name."""
    name = name_of(image)
    try:
        with ExitStack() as stack:
            yield Picture(image) if isinstance(image, Image.Image) else _open(_file(image, stack))
    except LineamentError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LineamentError(
            f"Cannot read {name}: it has over {MAX_PIXELS // 10**6} megapixels. Scale it down first."
        ) from error
    except Image.UnidentifiedImageError as error:
        raise LineamentError(f"Cannot read {name}: it is empty or not an image of a known kind.") from error
    except Exception as error:  # on a damaged file, decoders raise errors of every kind
        reason = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        raise LineamentError(f"Cannot read {name}: {reason or type(error).__name__}.") from error


def _file(image: Any, stack: ExitStack) -> IO[bytes]:
    if isinstance(image, bytes):
        return io.BytesIO(image)
    if isinstance(image, str | os.PathLike):
        image = stack.enter_context(open(image, "rb"))  # noqa: PTH123, SIM115
    kind = type(image).__name__
    require(
        hasattr(image, "read"), f"An image is a path, bytes, a file, a PIL image or an array, not {kind}."
    )
    require(
        not isinstance(image, io.TextIOBase), f'{name_of(image)} is open as text. Open it with mode "rb".'
    )
    try:
        image.seek(0)
    except AttributeError, OSError:  # a pipe or a download
        return io.BytesIO(image.read())
    return image


def _open(file: IO[bytes]) -> Picture:
    head = file.read(64)
    if re.match(rb"(?s)....ftyp(?!avi[fs])(....)*?he[iv][cxms]", head):
        import_extra("pillow_heif", "heic").register_heif_opener()
    with _own_limit:
        try:
            return Picture(Image.open(file), file)
        except Image.UnidentifiedImageError, ValueError:
            if head.startswith(b"\x89PNG"):
                file = io.BytesIO(bare_png(file))
            elif head.startswith((b"II*", b"MM\0*")):
                file = io.BytesIO(plain_tiff(file, MAX_PIXELS))
            else:
                raise
        return Picture(Image.open(file), file)


class Picture:
    """A file at its first page, or a user's PIL image as it stands."""

    def __init__(self, image: Image.Image, file: IO[bytes] | None = None) -> None:
        self.image: Any = image
        self._file = file
        self._check_size()
        if file and self._is_extra():
            next(self.pages())

    def pages(self) -> Iterator[None]:
        """Turn to each page, or each frame of an animation."""
        found, paged = False, self._file and self.image.format in _PAGED
        for index in range(getattr(self.image, "n_frames", 1) if paged else 0):
            with _own_limit:
                self.image.seek(index)
            if not self._is_extra():
                self._check_size()
                found = True
                yield
        if not found:
            yield

    def has_more(self) -> bool:
        """Whether there is more than one page. It may turn the page."""
        if not (self._file and self.image.format in _PAGED and getattr(self.image, "is_animated", False)):
            return False
        with suppress(Exception):  # pages that are damaged or too large go unread too
            return self.image.format != "TIFF" or sum(1 for _ in zip("12", self.pages(), strict=False)) > 1
        return True

    def size(self, orientation: int | None = None) -> tuple[int, int]:
        """The upright width and height, from the header."""
        # Pillow turns a TIFF's size itself.
        turned = self.image.format != "TIFF" and (orientation or self.orientation()) > 4
        return self.image.size[::-1] if turned else self.image.size

    def orientation(self) -> int:
        if self.image.format == "PNG" and not self._has_exif_chunk():  # Pillow would decode it all to look
            return 1
        try:
            exif = self.image.getexif()
            turn = exif.get(_Tag.Orientation)
            if turn not in _UPRIGHT:
                return 1
        except SyntaxError:  # a garbled EXIF block, which viewers pass over too
            return 1
        if turn > 4 and self.image.format is None:
            # A copy that was turned by hand keeps the tag, but no longer has the shape that the camera noted.
            noted = exif.get_ifd(ExifTags.IFD.Exif)
            width, height = noted.get(_Tag.ExifImageWidth), noted.get(_Tag.ExifImageHeight)
            known = isinstance(width, int) and isinstance(height, int) and width != height
            if known and abs(self.image.width * width - self.image.height * height) <= width + height:
                return 1
        return turn

    def pixels(self, stored: Array | None = None) -> Pixels:
        """The page as a viewer shows it, from its `stored` values if those are at hand."""
        tags = getattr(self.image, "tag_v2", {})
        stored = self.stored() if stored is None else stored
        pixels = shown(stored, 1 if stored.dtype.kind == "f" else 256**stored.itemsize - 1)
        # Pillow inverts WhiteIsZero only up to 8 bits.
        inverted = stored.itemsize > 1 and tags.get(_Tag.PhotometricInterpretation) == 0
        return shown(255 - pixels) if inverted else pixels

    def stored(self, colour: bool = True) -> Array:
        """The page's upright (H, W, channels) values: grey or RGB, and alpha if there is any."""
        values = self._by_turbo(colour)
        values = self._deep() if values is None else values
        values = self._by_pillow() if values is None else values  # which turns a TIFF, and drops its tag
        # ImageOps.exif_transpose also writes the EXIF block anew, and fails on other tags that are malformed.
        turn = self.orientation()
        return _UPRIGHT[turn](values) if turn > 1 else values

    def _by_turbo(self, colour: bool) -> Array | None:
        """The same pixels in half the time: Pillow pads each to four bytes, and copies them twice."""
        image = self.image
        if not (self._file and image.format in ("JPEG", "MPO") and image.mode == "RGB"):
            return None
        # This decoder makes up what a file lacks, so it gets only those whose last scan has an end.
        data = self._bytes()
        if data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
            return None
        grey = not colour and image.width * image.height >= LARGE_JPEG
        try:
            return np.atleast_3d(jpeg8_decode(data, outcolorspace="GRAY" if grey else "RGB"))
        except Jpeg8Error:
            return None

    def _by_pillow(self) -> Array:
        image = self._loaded()
        if image.mode != "F" and not image.mode.startswith("I"):
            mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
            # Programs leave a BMP's fourth byte at zero, and viewers know it.
            padded = self.image.format == "BMP" and image.mode == "RGBA" and not image.getbbox()
            mode += "A" * (image.has_transparency_data and not padded)
            image = image if image.mode == mode else image.convert(mode)
        values = np.atleast_3d(np.asarray(image))
        if image.mode == "F" and not (known := np.isfinite(values)).all():  # a map's mark for no data
            values = np.where(known, values, values[known].min() if known.any() else 0)
        return values

    def _loaded(self) -> Image.Image:
        with ExitStack() as stack:
            if self.image.width * self.image.height > (_own_limit.programs or MAX_PIXELS):
                stack.enter_context(_own_limit)
            try:
                self.image.load()
                return self.image
            except OSError, ValueError:
                if not (self._file and (whole := self._mended(self._file))):
                    raise
                return whole

    def _mended(self, file: IO[bytes]) -> Image.Image | None:
        if self.image.format == "PNG" and not self.image.is_animated:
            return Image.open(io.BytesIO(bare_png(file))).copy()
        if self.image.format not in ("JPEG", "MPO"):
            return None
        # The decoder makes up what is lacking. A file is whole if what follows its end changes no pixel.
        data = jpeg_to_last_scan(self._bytes())
        one, other = (Image.open(io.BytesIO(data + fill * 64 + b"\xff\xd9")) for fill in (b"\x25", b"\x9a"))
        return one if one.tobytes() == other.tobytes() else None

    def _deep(self) -> Array | None:
        """16-bit colour. Pillow keeps only its high byte, in which a 12-bit camera has 16 levels."""
        image = self.image
        if not self._file or image.format not in ("PNG", "TIFF", "PPM"):
            return None
        if image.format == "PPM":
            header = image.mode == "RGB" and _DEEP_PPM.match(data := self._bytes())
            if not (header and int(header[1]) > 255):
                return None
            shape = image.height, image.width, 3
            return np.frombuffer(data, ">u2", np.prod(shape), header.end()).reshape(shape)
        if image.format == "PNG":
            self._file.seek(24)
            if self._file.read(1) != b"\x10" or image.is_animated or not _has_channels(image):
                return None
            return png_decode(bare_png(self._file))
        tags = image.tag_v2
        if tags.get(_Tag.BitsPerSample, [0])[0] != 16 or image.mode not in ("RGB", "RGBA"):
            return None
        values = tiff_decode(self._bytes(), index=image.tell())
        values = np.moveaxis(values, 0, -1) if tags.get(_Tag.PlanarConfiguration) == 2 else values
        return values[..., : len(image.mode)]

    def _bytes(self) -> bytes:
        assert self._file
        self._file.seek(0)
        return self._file.read()

    def _has_exif_chunk(self) -> bool:
        pattern = rb"eXIf|(tEXt|zTXt|iTXt)(exif\0|Raw profile|XML:)"
        return not self._file or any(re.match(pattern, head) for _, _, head in png_chunks(self._file))

    def _is_extra(self) -> bool:
        return bool(getattr(self.image, "tag_v2", {}).get(_Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK)

    def _check_size(self) -> None:
        if self.image.width * self.image.height > MAX_PIXELS:
            raise Image.DecompressionBombError


def _has_channels(image: Image.Image) -> bool:
    return len(image.getbands()) > 1 or image.has_transparency_data
