"""From files, folders and patterns to the files that they stand for."""

# Paths are strings here: a Path takes several times the time and memory, which shows at a million files.
# ruff: noqa: PTH100, PTH110, PTH112, PTH113, PTH118, PTH119, PTH120, PTH122, PTH207, PTH208

import glob
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import NamedTuple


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


class Found(NamedTuple):
    path: str
    error: str | None = None  # known before any work, such as a pattern that matches nothing


@dataclass
class Finder:
    """A file that is named is always tried. One that is found counts if it has one of the `suffixes`."""

    kind: str  # such as "image"
    suffixes: Collection[str]
    outputs: tuple[str, ...] = ()  # real paths of folders that are written, and so not read
    passed_over: int = 0
    examples: list[str] = field(default_factory=list)  # the first few of those

    def find(self, path: str) -> Iterator[Found]:
        """The files that a file, folder or pattern stands for."""
        if not (os.path.isdir(path) or _is_pattern(path)):
            yield Found(path)
            return
        found = self._walk(path, ()) if os.path.isdir(path) else self._match(path)
        yield next(found, Found(path, f"Found no {self.kind} in {path}."))
        yield from found

    def listed(self, paths: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        """Each file once, however often it is named; and the errors that are known already."""
        sources, faults, seen = [], {}, set()
        for source, error in chain.from_iterable(map(self.find, paths)):
            if len(paths) > 1:
                if (key := os.path.abspath(source)) in seen:
                    continue
                seen.add(key)
            sources.append(source)
            if error:
                faults[source] = error
        return sources, faults

    @property
    def notes(self) -> list[str]:
        names = ", ".join(self.examples) + ", ..." * (self.passed_over > len(self.examples))
        return [f"Passed over what has no {self.kind}'s suffix ({self.passed_over:,}): {names}"] * bool(names)

    def _walk(self, folder: str, above: tuple[str, ...]) -> Iterator[Found]:
        real = os.path.realpath(folder)
        if real in above:  # a link that leads back up
            return
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError as error:
            yield Found(folder, f"Cannot read {folder}: {error.strerror}.")
            return
        for name in names:
            yield from self._found(os.path.join(folder, name), (*above, real))

    def _found(self, path: str, above: tuple[str, ...], wanted: str | None = None) -> Iterator[Found]:
        # A broken link gets its error row; a pipe would hold the run up for ever.
        if os.path.isfile(path) or not os.path.exists(path):
            if _suffix(path) in self.suffixes or _suffix(path) == wanted:
                yield Found(path)
                return
        elif os.path.isdir(path):
            if os.path.realpath(path) not in self.outputs:
                yield from self._walk(path, above)
            return
        self.passed_over += 1
        self.examples = [*self.examples, path][:3]

    def _match(self, pattern: str) -> Iterator[Found]:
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
            for found in self._found(path, (), _suffix(pattern) or None):
                if (key := place(found.path)) not in seen:
                    seen.add(key)
                    yield found
