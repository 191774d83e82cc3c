"""Writing records so that no interruption loses or doubles one."""

import csv
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike
from lineament.core.layouts import Layout
from lineament.model.face import Face
from lineament.results.csv import Csv
from lineament.results.json import Json, JsonLines
from lineament.results.parquet import Parquet
from lineament.results.records import Encoding, Record, Values, readable

FORMATS: dict[str, type[Encoding]] = {"json": Json, "jsonl": JsonLines, "csv": Csv, "parquet": Parquet}


def check_table(
    path: PathLike | None, format: str | None = None, *, overwrite: bool = False, resume: bool = False
) -> type[Encoding]:
    """The encoding that `open_table` would use, or the error that it would raise."""
    name = (format or ("json" if path is None else Path(path).suffix[1:])).lower()
    require(name in FORMATS, f"Cannot write {path or name}. End the name in .{', .'.join(FORMATS)}.")
    encoding = FORMATS[name]
    if path is None:
        require(encoding is not Parquet, "Parquet cannot go to standard output. Name a file with --out.")
        return encoding
    with _reporting(path):
        for file in filter(Path.exists, (Path(path), encoding.stream_path(Path(path)))):
            require(file.is_file(), f"Cannot write {file}: it is a folder or a device. Name a file.")
            free = overwrite or resume or not file.stat().st_size
            require(free, f"{file} exists. Name a new file, or replace it with --overwrite.")
    return encoding


@contextmanager
def _reporting(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LineamentError(f"Cannot write {path}: {error.strerror or error}.") from error


class TableWriter:
    """Gathers records for a moment, then appends them: here to standard output."""

    def __init__(self, encoding: Encoding) -> None:
        self.earlier: list[Values] = []  # the values of the records that a resumed file held already
        self._encoding = encoding
        self._pending: list[Record] = []
        self._end = 0  # of the last whole record, in bytes
        self._due = 0.0
        self._closed = False

    def write(self, values: Values, faces: Sequence[Face]) -> None:
        """Add a record, with one value for each field."""
        self._pending.append(Record(tuple(readable(v) if isinstance(v, str) else v for v in values), faces))
        if time.monotonic() >= self._due or len(self._pending) >= 1024:
            self.flush()

    def flush(self) -> None:
        """Write out what has gathered."""
        if self._pending:
            first = not self._end
            self._append(self._encoding.header * first + self._encoding.encode(self._pending, first))
            self._due = time.monotonic() + self._encoding.patience

    def _close(self) -> None:
        self.flush()
        self._append(self._encoding.header * (not self._end) + self._encoding.trailer)
        self._closed = True

    def _append(self, data: bytes) -> None:
        self._end, self._pending = self._end + len(data), []
        try:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # the reader has had enough, as `head` does; the command line ends quietly
            raise
        except OSError as error:
            raise LineamentError(f"Cannot write to standard output: {error.strerror}.") from error


class _FileWriter(TableWriter):
    def __init__(self, encoding: Encoding, file: FileIO) -> None:
        super().__init__(encoding)
        self._file = file

    def _append(self, data: bytes) -> None:
        """Repeating a call that was interrupted writes the same bytes to the same place."""
        with _reporting(self._file.name):
            self._file.seek(self._end)
            try:
                rest = memoryview(data)
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError:
                self._file.truncate(self._end)
                raise
        self._end, self._pending = self._end + len(data), []

    def _recover(self) -> None:
        header = self._encoding.header
        with Path(self._file.name).open("rb") as file:
            if not header.startswith(file.read(len(header))):
                raise ValueError("it has other columns, or another program has saved it")
            for values, end in self._encoding.recover(file):
                self.earlier.append(values)
                self._end = end


@contextmanager
def _resuming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, csv.Error) as error:
        reason = error if type(error) is ValueError else "it is damaged, or holds something else"
        raise LineamentError(f"Cannot resume {path}: {reason}. Name a new file.") from error


def _lock(file: FileIO) -> None:
    """Two runs on one file would double its rows. The lock goes with the process, however that ends."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise LineamentError(f"Another run is writing {file.name}. Let it end first.") from error


@contextmanager
def open_table(
    path: PathLike | None,
    layout: Layout,
    fields: Mapping[str, type],
    *,
    format: str | None = None,
    tracked: bool = False,
    overwrite: bool = False,
    resume: bool = False,
) -> Iterator[TableWriter]:
    """A writer of records whose leading `fields` are each a str, int or float. `tracked` adds track ids."""
    encoding = check_table(path, format, overwrite=overwrite, resume=resume)(layout, fields, tracked)
    if path is None:
        with _closing(TableWriter(encoding)) as table:
            yield table
        return
    target = Path(path)
    stream = encoding.stream_path(target)
    with _reporting(path), _resuming(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if resume and not stream.exists() and target.exists() and target.stat().st_size:
            encoding.reopen(target)
        file = FileIO(stream, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666))
    with file:
        _lock(file)
        writer = _FileWriter(encoding, file)
        with _reporting(path), _resuming(target):
            if resume:
                writer._recover()
            file.truncate(writer._end)
        try:
            with _closing(writer):
                yield writer
        finally:
            if writer._closed:
                encoding.finish(target)
            file.close()
            # After a failure before the first record, an empty file would only stand in the way of a rerun.
            if stream != target if writer._closed else not writer._end:
                stream.unlink()


@contextmanager
def _closing(table: TableWriter) -> Iterator[TableWriter]:
    try:
        yield table
    except BaseException:
        if table._end or table._pending:
            table._close()
        raise
    table._close()
