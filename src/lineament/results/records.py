"""What every format of results shares: the record, and the job of an encoding."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lineament.core.files import PathLike, check_output
from lineament.core.types import Array
from lineament.model.face import Face
from lineament.results.columns import Block, Columns

Values = tuple[Any, ...]
Seen = Callable[[Mapping[str, Any]], object]  # takes the fields of an earlier row, which CSV gives as text
_LEADING = 3  # fields that precede a face's columns in a flat table; the others follow them


class Record(NamedTuple):
    values: Values
    faces: Sequence[Face] = ()
    files: Sequence[Values] = ()  # for each face, a path of each kind in Columns.files


def readable(text: str) -> str:
    """The text with escapes for bytes that are not UTF-8, and for returns, which would end a CSV row."""
    return text.encode(errors="backslashreplace").decode().replace("\r", "\\r")


def rounded(numbers: Array, block: Block) -> list[Any]:
    return (numbers.round(block.decimals) if block.kind is float else numbers.astype(block.kind)).tolist()


class Encoding:
    """Turns records into bytes that are only ever appended, and finds the whole records in such bytes.

    Each field is a str, int or float. Without `columns`, records have no faces.
    """

    header = b""
    separator = b""  # between the results of two calls of `encode`
    trailer = b""
    in_lines = True
    patience = 0.1  # seconds for which records gather, since one head pose costs as much as a hundred

    def __init__(self, fields: Mapping[str, type], columns: Columns | None = None) -> None:
        self.fields, self.columns = fields, columns
        self.file_kinds = columns.files if columns else ()
        counts = dict.fromkeys(["faces", "face", *["track_id"] * columns.tracked] if columns else [], int)
        # The columns of a flat table that stand before a face's numbers, and those after them.
        self.before = dict(list(fields.items())[:_LEADING]) | counts
        self.after = dict(list(fields.items())[_LEADING:]) | dict.fromkeys(self.file_kinds, str)
        self.names = [*self.before, *(columns.names if columns else []), *self.after]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.fields, self.columns)

    def encode(self, records: Sequence[Record], numbers: Array | None = None) -> bytes:
        """`numbers` are those of the records' faces, where the caller has them already."""
        if numbers is None:
            faces = [face for record in records for face in record.faces]
            numbers = self.columns.numbers(faces) if self.columns else np.empty((0, 0))
        clean = [Record(_readable(values), faces, list(map(_readable, f))) for values, faces, f in records]
        return self._encode(clean, numbers)

    def _encode(self, records: Sequence[Record], numbers: Array) -> bytes:
        raise NotImplementedError

    def _rows(self, records: Sequence[Record]) -> Iterable[tuple[Values, bool, Values]]:
        """For each row of a flat table: the cells `before`, whether it has a face, and the cells `after`."""
        blank = (None,) * len(self.file_kinds)
        for values, faces, files in records:
            counts: list[Values] = [(len(faces), i, face.track_id) for i, face in enumerate(faces)]
            for i, own in enumerate(counts or [(0, None, None)]):
                before = (*values[:_LEADING], *own)[: len(self.before)]
                yield before, bool(faces), (*values[_LEADING:], *(files[i] if files else blank))

    def recover(self, file: BinaryIO, seen: Seen, cut: bool) -> int:
        """Show `seen` each row that stays, and return the position at which new ones go; 0 if none stays.

        If the file may have been `cut`, a last record that is not whole is passed over. Anything else that is
        not a row is a ValueError. Rows may have been sorted, removed or saved by another program.
        """
        raise NotImplementedError

    def like_earlier(self, data: bytes) -> bytes:
        """The result of `encode`, in the manner of the file that was recovered."""
        return data

    def check(self, path: Path, overwrite: bool, resume: bool, inputs: Sequence[PathLike]) -> None:
        for file in dict.fromkeys((path, self.stream_path(path))):
            check_output(file, overwrite=overwrite or resume, inputs=inputs)

    @staticmethod
    def stream_path(path: Path) -> Path:
        """Where the bytes go. If that is not `path`, then `finish` makes `path` from them."""
        return path

    def finish(self, path: Path, complete: bool) -> None:
        pass

    def reopen(self, path: Path) -> None:
        """Undo `finish`."""


def _readable(values: Values) -> Values:
    return tuple(readable(value) if isinstance(value, str) else value for value in values)
