"""Image files that viewers show whole but Pillow refuses, as files that it takes."""

import io
import os
import re
from collections.abc import Iterator
from typing import IO, Literal

import numpy as np
from PIL import ExifTags, Image
lazy from imagecodecs import tiff_decode

from lineament.core.pixels import shown

_SHOWN_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"eXIf", b"acTL", b"fcTL", b"fdAT", b"IEND"}
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_TABLES = b"\xc4\xdb\xdd"  # the segments that may stand between two scans


def png_chunks(file: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Each chunk's start and end, and its type followed by its first bytes."""
    start = file.seek(8)
    while len(head := file.read(32)) >= 12:
        end = start + int.from_bytes(head[:4]) + 12
        yield start, end, head[4:]
        start = file.seek(0, os.SEEK_END) if head[4:8] == b"IEND" else file.seek(end)


def bare_png(file: IO[bytes]) -> bytes:
    """The PNG without its notes and profiles, which may have wrong checksums or be too long for Pillow."""
    kept = [(start, end) for start, end, head in png_chunks(file) if head[:4] in _SHOWN_CHUNKS]
    file.seek(0)
    data = file.read()
    return b"".join(data[start:end] for start, end in [(0, 8), *kept])


def plain_tiff(file: IO[bytes], most_pixels: int) -> bytes:
    """A TIFF of one page with samples that Pillow lacks, such as floats in colour, as one with 8 bits."""
    file.seek(0)
    data, tags, tag = file.read(), Image.Exif(), ExifTags.Base
    tags.load(data)
    colours = tags.get(tag.PhotometricInterpretation)
    if colours not in (0, 1, 2) or tags.get(tag.SamplesPerPixel, 1) > 4:
        raise Image.UnidentifiedImageError
    if tags[tag.ImageWidth] * tags[tag.ImageLength] > most_pixels:
        raise Image.DecompressionBombError
    order: Literal["little", "big"] = "little" if data.startswith(b"II") else "big"
    first = int.from_bytes(data[4:8], order)
    link = first + 2 + 12 * int.from_bytes(data[first : first + 2], order)
    if any(data[link : link + 4]):
        raise ValueError("of TIFF files with such samples, only those with one page can be read")
    values = np.nan_to_num(tiff_decode(data), posinf=0, neginf=0)
    planar = values.ndim == 3 and tags.get(tag.PlanarConfiguration) == 2
    values = np.moveaxis(values, 0, -1) if planar else np.atleast_3d(values)
    pixels = shown(values, float(values[..., -1].max()) or 1)
    pixels = pixels if colours else 255 - pixels
    picture = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
    picture.save(plain := io.BytesIO(), "TIFF", tiffinfo={tag.Orientation: tags.get(tag.Orientation, 1)})
    return plain.getvalue()


def jpeg_to_last_scan(data: bytes) -> bytes:
    """The JPEG up to where its end marker belongs. Cameras put their own data there, or nothing."""
    # A download that stopped leaves zeros, which would decode as pixels.
    at, scanned, end = 2, False, len(data.rstrip(b"\0")) + 2
    while marker := _MARKER.search(data, at):
        kind, length = marker[0][1], int.from_bytes(data[marker.end() : marker.end() + 2])
        at = marker.end() + length
        scan = kind == 0xDA and length <= 14
        if scanned and not (scan or (kind in _TABLES and data[at : at + 1] == b"\xff" and length < 2000)):
            end = marker.start()
            break
        scanned |= scan
    return data[:end].rstrip(b"\xff")
