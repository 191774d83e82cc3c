"""The files of drawn pictures, crops and surfaces.

They mirror the inputs' folders and keep each image's whole name. So no two share a name, and a name does not
depend on which other images a run, or the run that resumes it, happens to have.
"""

# Paths are strings, as in core/finding.py.
# ruff: noqa: PTH100, PTH107, PTH112, PTH118, PTH120, PTH122, PTH208

import errno
import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from lineament.batch.job import Outcome, Task
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, check_output, replacing
from lineament.core.finding import root_of
from lineament.model.face import Face

_KEPT = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_SUFFIXES = {"crop": ".png", "obj": ".obj"}


class Pictures:
    def __init__(self, inputs: Sequence[str], draw: PathLike | None, **per_face: PathLike | None) -> None:
        """`per_face` gives a folder, or None, for each key of _SUFFIXES."""
        self.draw = None if draw is None else str(Path(draw))
        self.per_face = {kind: str(Path(folder)) for kind, folder in per_face.items() if folder is not None}
        named = [folder for folder in (self.draw, *self.per_face.values()) if folder is not None]
        self.folders = tuple(map(os.path.realpath, named))
        self.root = os.path.commonpath(list(map(root_of, inputs))) if named else ""
        require(len(set(self.folders)) == len(named), "Give --draw, --crops and --obj a folder each.")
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

    def face_paths(self, source: str, face: int) -> tuple[str, ...]:
        return tuple(
            f"{self._place(top, source)}_{face}{_SUFFIXES[kind]}" for kind, top in self.per_face.items()
        )

    def existing(self, sources: Sequence[str]) -> Iterator[str]:
        """The files that stand where pictures of these images could go."""
        if self.draw is not None and os.path.isdir(self.draw):
            yield from filter(os.path.lexists, map(self.drawn_path, sources))
        for kind, top in self.per_face.items():
            places = {self._place(top, source) for source in sources} if os.path.isdir(top) else set()
            for folder in filter(os.path.isdir, {os.path.dirname(place) for place in places}):
                for path in (os.path.join(folder, name) for name in os.listdir(folder)):
                    if (own := re.fullmatch(rf"(?s)(.*)_\d+\{_SUFFIXES[kind]}", path)) and own[1] in places:
                        yield path

    def save(self, task: Task, outcome: Outcome, replace: bool) -> tuple[str | None, list[tuple[str, ...]]]:
        """The image's error and each face's files. A folder that takes no more files ends the run."""
        seen = outcome.size[0] is not None
        paths = [self.face_paths(task.source, face) for face in range(len(outcome.faces) * seen)]
        files: list[tuple[str, bytes | Face]] = []
        for i, own in enumerate(paths):
            for kind, path in zip(self.per_face, own, strict=True):
                files.append((path, outcome.crops[i] if kind == "crop" else outcome.faces[i]))
        files += [(self.drawn_path(task.source), outcome.drawn)] if outcome.drawn else []
        for path, content in files:
            try:
                # Names were checked at the start, but a file system may take two of them for one.
                if isinstance(content, Face):
                    check_output(path, overwrite=replace)
                    content.save_obj(path)
                else:
                    with replacing(path, overwrite=replace) as scratch:
                        scratch.write_bytes(content)
            except LineamentError as error:
                if getattr(error.__cause__, "errno", None) != errno.ENAMETOOLONG:
                    raise
                return str(error), []
        if replace and not outcome.error:
            for face in count(len(paths)):  # of faces that an earlier run found and this one did not
                if not (stale := list(filter(os.path.isfile, self.face_paths(task.source, face)))):
                    break
                for path in stale:
                    os.remove(path)
        return outcome.error, paths
