"""Image files that viewers show whole although they break their format's rules, as files that keep them."""

import os
import re
from collections.abc import Iterator
from typing import IO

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
