"""The annotation formats: one module each, and one line in the table."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lineament.datasets.draft import Draft
from lineament.datasets.formats import lfw, pts, tps


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    mark: str  # a pattern that tells its text from other formats' with the same suffix
    read: Callable[[Path, Draft], None]
    file_per_image: bool = False


FORMATS = {
    "pts": Format((".pts",), "", pts.read, file_per_image=True),
    "tps": Format((".tps", ".txt"), tps.MARK, tps.read),
    "lfw": Format((".txt",), lfw.MARK, lfw.read),
}
