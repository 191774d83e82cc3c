"""Writing records so that no interruption loses or doubles one."""

import csv
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, create_like, locking, mark_of, replacing, stoppable, writing
from lineament.model.face import Face
from lineament.results.csv import Csv
from lineament.results.json import Json, JsonLines
from lineament.results.parquet import Parquet
from lineament.results.records import Encoding, Record, Seen, Values

FORMATS: dict[str, type[Encoding]] = {"json": Json, "jsonl": JsonLines, "csv": Csv, "parquet": Parquet}
_KEPT = "The results so far are kept; continue with --resume."


def encoding_for(path: PathLike | None, format: str | None = None) -> type[Encoding]:
    """By `format`, or else by the path's suffix. Standard output gets JSON."""
    require(
        not format or format.lower() in FORMATS, f"--format is one of {', '.join(FORMATS)}, not {format!r}."
    )
    name = (format or ("json" if path is None else Path(path).suffix[1:])).lower()
    require(name in FORMATS, f"Cannot write {path}. End the name in .{', .'.join(FORMATS)}.")
    require(path or name != "parquet", "Parquet cannot go to standard output. Name a file with --out.")
    return FORMATS[name]


class Table:
    """Gathers records for a moment, then appends them: here to standard output."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.note: dict[str, Any] | None = None  # what the unfinished run that is being resumed left
        self._pending: list[Record] = []
        self._end = 0  # of the last whole record, in bytes
        self._lead = encoding.header  # what must precede the next record
        self._due = 0.0

    def start(self, **note: Any) -> None:
        """Mark the table as unfinished, with a note for the run that resumes it. It was untouched so far."""

    def write(self, values: Values, faces: Sequence[Face] = (), files: Sequence[Values] = ()) -> None:
        """Add a record, with one value for each field."""
        self._pending.append(Record(values, faces, files))
        if time.monotonic() >= self._due or len(self._pending) >= 1024:
            self.flush()

    def flush(self) -> None:
        """Write out what has gathered."""
        if self._pending:
            self.append(self.encoding.encode(self._pending))
            self._due = time.monotonic() + self.encoding.patience

    def append(self, encoded: bytes) -> None:
        """Add records that were encoded elsewhere."""
        data = self._lead + self.encoding.like_earlier(encoded)
        self._put(data)
        self._end, self._pending, self._lead = self._end + len(data), [], self.encoding.separator

    def _open(self, overwrite: bool, resume: Seen | None, inputs: Sequence[PathLike]) -> None:
        pass

    @property
    def _resumable(self) -> bool:
        return False

    def _put(self, data: bytes) -> None:
        self._pending = []  # what has been printed cannot be taken back, so it is never tried twice
        with writing("to standard output"):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()

    def _close(self, complete: bool) -> None:
        self.flush()
        if complete or self._end:
            self._put(self._lead * (not self._end) + self.encoding.trailer)


class _FileTable(Table):
    def __init__(self, encoding: Encoding, path: Path) -> None:
        super().__init__(encoding)
        self._path, self._stream, self._mark = path, encoding.stream_path(path), mark_of(path)
        self._file: FileIO | None = None
        self._reopened = False  # the stream is a copy of the file, made to resume it

    @property
    def _unfinished(self) -> bool:
        return os.path.isfile(self._mark) and any(map(os.path.isfile, (self._path, self._stream)))  # noqa: PTH113

    def start(self, **note: Any) -> None:
        with replacing(self._mark) as scratch:
            create_like(scratch, self._path)
            scratch.write_text(json.dumps(note))
        if not self._file:
            with writing(self._path):
                if not self._stream.exists():
                    create_like(self._stream, self._path)
                self._file = FileIO(
                    self._stream, "r+", opener=lambda n, flags: os.open(n, flags | os.O_CREAT, 0o666)
                )
                self._file.truncate(self._end)

    def _put(self, data: bytes) -> None:
        """Repeating a call that was interrupted writes the same bytes to the same place."""
        if not self._file:
            self.start(**self.note or {})
        assert self._file
        with writing(self._path):
            self._file.seek(self._end)
            try:
                rest = memoryview(data)
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._file.truncate()
            except OSError:
                self._file.truncate(self._end)
                raise

    def _open(self, overwrite: bool, resume: Seen | None, inputs: Sequence[PathLike]) -> None:
        require(
            overwrite or resume or not self._unfinished,
            f"{self._path} is unfinished. Continue it with --resume, or start again with --overwrite.",
        )
        self.encoding.check(self._path, overwrite, bool(resume), inputs)
        if resume:
            self._recover(resume)

    @property
    def _resumable(self) -> bool:
        return bool(self._file and self._end)

    def _recover(self, seen: Seen) -> None:
        try:
            if self._unfinished:
                self.note = dict(json.loads(self._mark.read_bytes() or "{}"))
            if not self._stream.exists() and self._path.is_file() and self._path.stat().st_size:
                self.encoding.reopen(self._path)
                self._reopened = True
            if self._stream.exists() and self._stream.stat().st_size:
                with self._stream.open("rb") as file:
                    if end := self.encoding.recover(file, seen, self._unfinished):
                        file.seek(end - 1)
                        unended = self.encoding.in_lines and file.read(1) != b"\n"
                        self._end, self._lead = end, self.encoding.separator or b"\n" * unended
        except UnicodeError as error:
            raise LineamentError(f"Cannot resume {self._path}: it is not UTF-8. Save it as that.") from error
        except (OSError, ValueError, LookupError, TypeError, NotImplementedError, csv.Error) as error:
            reason = error if type(error) is ValueError else "it is damaged, or holds something else"
            raise LineamentError(f"Cannot resume {self._path}: {reason}. Name a new file.") from error

    def _close(self, complete: bool) -> None:
        try:
            self.flush()
            if complete or self._resumable:
                self._put(self._lead * (not self._end) + self.encoding.trailer)
        finally:
            if self._file:
                self._file.close()
            # After a failure before the first record, an empty file would only stand in the way of a rerun.
            if not (self._end or complete) if self._file else self._reopened:
                for file in (self._stream, *[self._mark] * bool(self._file)):
                    with suppress(OSError):
                        file.unlink()
        with writing(self._path):
            if complete or self._resumable:
                self.encoding.finish(self._path, complete)
            if complete:
                self._mark.unlink()


@contextmanager
def open_table(
    path: PathLike | None,
    encoding: Encoding,
    *,
    overwrite: bool = False,
    resume: Seen | None = None,
    inputs: Sequence[PathLike] = (),
) -> Iterator[Table]:
    """A table that this run alone writes. To go on with one, give `resume`, which is shown its rows."""
    require(
        not (overwrite and resume), "--resume keeps earlier results and --overwrite drops them. Give one."
    )
    require(path or not resume, "--resume needs the file to continue. Name it with --out.")
    with stoppable() if path is None else locking(path):
        table = Table(encoding) if path is None else _FileTable(encoding, Path(path))
        complete = False
        try:
            try:
                table._open(overwrite, resume, inputs)
                yield table
                complete = True
            finally:
                table._close(complete)
        except LineamentError as error:
            if table._resumable and _KEPT not in str(error):
                raise LineamentError(f"{error} {_KEPT}") from error
            raise
