"""Small pictures, and files of them that Pillow cannot write."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

_Y, _X = np.mgrid[:48, :64]
RGB = np.stack([_X * 4, _Y * 5, 255 - 2 * _X - _Y], -1).astype(np.uint8)
RGB[0, 0] = 255
GREY = RGB[..., :1]


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def in_palette():
    """A picture of 256 colours, and its pixels. Which colours a quantiser would pick is not ours to test."""
    rng = np.random.default_rng(0)
    colours, indices = (rng.integers(256, size=shape, dtype=np.uint8) for shape in ((256, 3), (48, 64)))
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    return picture, colours[indices]


def distance(pixels, expected):
    assert pixels.shape == expected.shape
    return abs(pixels.astype(int) - expected).mean()


def png(width, height, depth, colour, rows):
    """A PNG put together here, since Pillow cannot write 16-bit colour."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def colour_tiff(pixels, order, deflate):
    body = pixels.astype(f"{order}u2").tobytes()
    body = zlib.compress(body) if deflate else body
    tags = {256: 64, 257: 48, 258: 16, 259: 8 if deflate else 1, 262: 2, 273: 110, 277: 3, 279: len(body)}
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    return header + entries + bytes(4) + body
