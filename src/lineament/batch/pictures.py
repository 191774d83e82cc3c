"""The files of drawn pictures and crops.

They mirror the inputs' folders and keep each image's whole name. So no two share a name, and a name does not
depend on which other images a run, or the run that resumes it, happens to have.
"""

# Paths are strings, as in sources.py.
# ruff: noqa: PTH100, PTH107, PTH112, PTH113, PTH118, PTH120, PTH122, PTH208

import errno
import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from lineament.batch.job import Outcome, Task
from lineament.batch.sources import root_of
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, replacing

_KEPT = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


class Pictures:
    def __init__(self, inputs: Sequence[str], draw: PathLike | None, crops: PathLike | None) -> None:
        self.draw, self.crops = (folder if folder is None else str(Path(folder)) for folder in (draw, crops))
        named = [folder for folder in (self.draw, self.crops) if folder is not None]
        self.folders = tuple(map(os.path.realpath, named))
        self.root = os.path.commonpath(list(map(root_of, inputs))) if named else ""
        require(len(set(self.folders)) == len(named), "Give --draw and --crops a folder each.")
        read = {os.path.realpath(path) for path in inputs if named and os.path.isdir(path)}
        for folder, real in zip(named, self.folders, strict=True):
            require(os.path.isdir(real) or not os.path.lexists(real), f"{folder} is a file. Name a folder.")
            require(
                real not in read, f"Cannot write pictures to {folder}: it is an input. Name a new folder."
            )

    def _place(self, folder: str, source: str) -> str:
        return os.path.join(folder, os.path.abspath(source)[len(self.root) :].lstrip(os.sep))

    def drawn_as(self, source: str) -> str | None:
        return None if self.draw is None else _KEPT.get(os.path.splitext(source)[1].lower(), "JPEG")

    def drawn_path(self, source: str) -> str:
        if os.path.splitext(source)[1].lower() not in _KEPT:
            source += ".jpg"
            while os.path.lexists(source):  # a.heic may stand beside an a.heic.jpg
                source += ".jpg"
        return self._place(self.draw or "", source)

    def crop_path(self, source: str, face: int) -> str:
        return f"{self._place(self.crops or '', source)}_{face}.png"

    def existing(self, sources: Sequence[str]) -> Iterator[str]:
        """The files that stand where pictures of these images could go."""
        if self.draw is not None and os.path.isdir(self.draw):
            yield from filter(os.path.lexists, map(self.drawn_path, sources))
        if self.crops is not None and os.path.isdir(self.crops):
            places = {self._place(self.crops, source) for source in sources}
            for folder in filter(os.path.isdir, {os.path.dirname(place) for place in places}):
                for path in (os.path.join(folder, name) for name in os.listdir(folder)):
                    if (crop := re.fullmatch(r"(?s)(.*)_\d+\.png", path)) and crop[1] in places:
                        yield path

    def save(self, task: Task, outcome: Outcome, replace: bool) -> str | None:
        """Returns the image's error, if it has one. A folder that takes no more files ends the run."""
        files = [(self.crop_path(task.source, i), crop) for i, crop in enumerate(outcome.crops)]
        files += [(self.drawn_path(task.source), outcome.drawn)] if outcome.drawn else []
        for path, data in files:
            # Names were checked at the start, but a file system may take two of them for one.
            if not replace and os.path.lexists(path):
                raise LineamentError(f"{path} exists. Name a new folder, or add --overwrite.")
            try:
                with replacing(path) as scratch:
                    scratch.write_bytes(data)
            except LineamentError as error:
                if getattr(error.__cause__, "errno", None) != errno.ENAMETOOLONG:
                    raise
                return str(error)
        if replace and self.crops is not None and not outcome.error:
            for face in count(len(outcome.crops)):  # of faces that an earlier run found and this one did not
                if not os.path.isfile(stale := self.crop_path(task.source, face)):
                    break
                os.remove(stale)
        return outcome.error
