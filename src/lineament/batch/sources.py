"""From files, folders and patterns to the images that they stand for."""

# Paths are strings here: a Path takes several times the time and memory, which shows at a million files.
# ruff: noqa: PTH100, PTH110, PTH112, PTH113, PTH118, PTH119, PTH120, PTH122, PTH207, PTH208

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from io import IOBase
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lineament.batch.job import Task
from lineament.core.errors import LineamentError
from lineament.core.images import IMAGE_SUFFIXES, ImageLike, read_image

Inputs = ImageLike | Iterable[ImageLike]


def each_input(inputs: Inputs) -> Iterable[Any]:
    """One image is a batch of one, although strings, bytes and arrays can be iterated."""
    single = isinstance(inputs, str | bytes | IOBase) or (isinstance(inputs, np.ndarray) and inputs.ndim < 4)
    return inputs if isinstance(inputs, Iterable) and not single else [inputs]


def _is_pattern(path: str) -> bool:
    return glob.escape(path) != path and not os.path.lexists(path)


def _fixed_start(pattern: str) -> str:
    """What precedes the wildcards. A folder that exists has none, even one called "trip [2020]"."""
    while _is_pattern(pattern):
        pattern = os.path.dirname(pattern)
    return pattern


def root_of(path: str) -> str:
    """The deepest folder that holds everything that the input can stand for, as an absolute path."""
    path = _fixed_start(path)
    return os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


@dataclass
class Finder:
    """A file that is named is always tried. One that is found counts if its suffix is an image's."""

    outputs: tuple[str, ...] = ()  # real paths of folders that pictures are written to, and not read from
    passed_over: int = 0
    examples: list[str] = field(default_factory=list)  # the first few of those

    def tasks(self, inputs: Inputs) -> Iterator[Task]:
        for item in each_input(inputs):
            if not isinstance(item, str | os.PathLike):
                yield _in_memory(item)
            elif os.path.isdir(path := os.fspath(item)) or _is_pattern(path):
                empty = True
                for task in self._walk(path, ()) if os.path.isdir(path) else self._match(path):
                    empty = False
                    yield task if isinstance(item, str) else task._replace(source=Path(task.source))
                if empty:
                    yield Task(item, f"Found no image in {path}.")
            else:
                yield Task(item)

    def count(self, inputs: Iterable[Any]) -> int:
        """How many tasks there will be. Images in memory are not touched."""
        return sum(1 for _ in self.tasks(i if isinstance(i, str | os.PathLike) else b"" for i in inputs))

    def _walk(self, folder: str, above: tuple[str, ...]) -> Iterator[Task]:
        real = os.path.realpath(folder)
        if real in above:  # a link that leads back up
            return
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError as error:
            yield Task(folder, f"Cannot read {folder}: {error.strerror}.")
            return
        for name in names:
            yield from self._found(os.path.join(folder, name), (*above, real))

    def _found(self, path: str, above: tuple[str, ...], wanted: str | None = None) -> Iterator[Task]:
        # A broken link gets its error row; a pipe would hold the run up for ever.
        if os.path.isfile(path) or not os.path.exists(path):
            if _suffix(path) in IMAGE_SUFFIXES or _suffix(path) == wanted:
                yield Task(path)
                return
        elif os.path.isdir(path):
            if os.path.realpath(path) not in self.outputs:
                yield from self._walk(path, above)
            return
        self.passed_over += 1
        self.examples = [*self.examples, path][:3]

    def _match(self, pattern: str) -> Iterator[Task]:
        root = os.path.realpath(root_of(pattern))
        inner = tuple(folder + os.sep for folder in self.outputs if folder.startswith(os.path.join(root, "")))
        start = _fixed_start(pattern)
        # "**" matches both a folder and what is in it, and follows links round in circles.
        matches = glob.iglob(glob.escape(start) + pattern[len(start) :], recursive=True)
        seen, real = set(), cache(os.path.realpath)

        def place(path: str) -> tuple[str, str]:
            return real(os.path.dirname(path)), os.path.basename(path)

        shortest = {place(path): path for path in sorted(matches, key=lambda path: (-len(path), path))}
        for path in sorted(shortest.values()):
            if inner and os.path.realpath(path).startswith(inner):
                continue
            for task in self._found(path, (), _suffix(pattern) or None):
                if (key := place(task.source)) not in seen:
                    seen.add(key)
                    yield task


def _in_memory(image: Any) -> Task:
    """Pixels are taken at once: a generator may refill its array or close its picture for the next item."""
    if not isinstance(image, np.ndarray | Image.Image | IOBase):
        return Task(image)
    try:
        return Task(image, pixels=image.copy() if isinstance(image, np.ndarray) else read_image(image))
    except LineamentError as error:
        return Task(image, str(error))
