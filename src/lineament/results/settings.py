"""What resuming needs: how a row was made, which its `settings` field says, and which inputs have rows."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.parts import walk
from lineament.detection.search import ExternalDetector
from lineament.model.model import Model
from lineament.results.records import readable


def describe(model: Model, **options: Any) -> str:
    """Such as "model=1a2b3c4d max_faces=1". An option that is None or False is left out."""
    checksum = crc32(ascii(model.layout.names).encode())
    for value in walk(model):
        if isinstance(value, np.ndarray | int | float):
            checksum = crc32(np.asarray(value).tobytes(), checksum)
    named: dict[str, Any] = {"model": f"{checksum:08x}"}
    if isinstance(model.detector, ExternalDetector):
        named["detector"] = f"{crc32(ascii(_signs(model.detector.function)).encode()):08x}"
    named |= {name: value for name, value in options.items() if value is not None and value is not False}
    return " ".join(f"{k}={v if isinstance(v, str | bool) else f'{v:g}'}" for k, v in named.items())


def _signs(function: Any, depth: int = 3) -> Any:
    """What tells one detector from another and is the same in every run: its name, code and settings."""
    if isinstance(function, os.PathLike):
        return os.fspath(function)
    if isinstance(function, str | bytes | int | float | None):
        return function
    name = getattr(function, "__qualname__", type(function).__qualname__)
    inside: list[Any] = []
    if isinstance(function, tuple):
        inside = list(function)
    elif isinstance(function, partial):
        inside = [function.func, *function.args, *function.keywords.values()]
    elif code := getattr(function, "__code__", None):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        inside = [*code.co_names, *code.co_consts, *(function.__defaults__ or ()), *cells]
        inside += [getattr(function, "__self__", None)]
    elif not isinstance(function, type):
        inside = [value for key, value in getattr(function, "__dict__", {}).items() if key[0] != "_"]
    return name, [_signs(value, depth - 1) for value in inside if depth]


def require_same(path: object, earlier: str | Mapping[str, Any], now: str | Mapping[str, Any]) -> None:
    """Rows that were made in two ways must not end up in one file."""
    if earlier != now:
        old, new = (
            dict(word.partition("=")[::2] for word in text.split()) if isinstance(text, str) else text
            for text in (earlier, now)
        )
        changed = [
            f"{k} = {old.get(k)}, not {new.get(k)}" for k in {**old, **new} if old.get(k) != new.get(k)
        ]
        require(
            not changed,
            f"Cannot resume {path}: it was started with {'; '.join(changed)}. "
            "Repeat the first command with --resume, or start again with --overwrite.",
        )


class Earlier:
    """Gathers the sources of the table that is resumed, for `open_table`."""

    def __init__(self, path: object, settings: str) -> None:
        self._path, self._settings, self._example, self._key = path, settings, "", ""
        self.statuses: dict[str, Any] = {}  # by `source_key`

    def __call__(self, row: Mapping[str, Any]) -> None:
        if not (row["source"] and row["settings"]):
            raise ValueError("a row, perhaps of totals, has no source or no settings")
        require_same(self._path, row["settings"], self._settings)
        if row["source"] != self._example:
            self._example, self._key = row["source"], source_key(row["source"])
        self.statuses[self._key] = row.get("status")

    def remaining(self, sources: list[str]) -> list[str]:
        if not self.statuses:
            return sources
        remaining = [source for source in sources if source_key(source) not in self.statuses]
        if len(remaining) == len(sources):
            raise LineamentError(
                f"Cannot resume {self._path}: it is about other files, such as {self._example}. "
                "Repeat the first command in the folder where it ran, or name a new file."
            )
        return remaining


def source_key(source: str) -> str:
    """The same for a path as it is given now and as a table holds it."""
    return readable(os.path.abspath(source))  # noqa: PTH100 (a Path is slow)
