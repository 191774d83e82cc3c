"""Parquet, with the rows and columns of CSV.

A Parquet file is unreadable until its footer is written. So rows go to an Arrow stream beside it, which
becomes the file at the end. While that stream exists, it holds every row. There a face's numbers share one
column, since each column costs time and space in every batch.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lineament.core.extras import import_extra
from lineament.core.files import create_like, replacing
from lineament.core.types import Array
from lineament.results.columns import Columns
from lineament.results.records import Encoding, Record, Seen

_GROUP = 4096  # rows that are in memory at once


class Parquet(Encoding):
    in_lines = False

    def __init__(self, fields: Mapping[str, type], columns: Columns | None = None) -> None:
        super().__init__(fields, columns)
        arrow = self._arrow = import_extra("pyarrow", "parquet")
        self._parquet = import_extra("pyarrow.parquet", "parquet")
        kinds = {str: arrow.string(), int: arrow.int64(), float: arrow.float64()}
        types = {
            name: kinds[kind] if name in fields or kind is str else arrow.int32()
            for name, kind in (self.before | self.after).items()
        }
        self._numbers = columns.names if columns else []
        self._schema = arrow.schema(
            [(name, types[name]) for name in self.before]
            + [(name, arrow.float32()) for name in self._numbers]
            + [(name, types[name]) for name in self.after]
        )
        self._narrow = arrow.schema([*types.items(), ("", arrow.binary())], {"": json.dumps(self._numbers)})
        self.header = self._narrow.serialize().to_pybytes()

    def _batch(self, columns: Sequence[Any], numbers: Array) -> bytes:
        rows = list(map(np.ndarray.tobytes, numbers))
        return self._arrow.record_batch([*columns, rows], schema=self._narrow).serialize().to_pybytes()

    def _encode(self, records: Sequence[Record], numbers: Array) -> bytes:
        rows = list(self._rows(records))
        every = np.full((len(rows), len(self._numbers)), np.nan, np.float32)
        every[[has_face for _, has_face, _ in rows]] = numbers
        return self._batch(list(zip(*(before + after for before, _, after in rows), strict=True)), every)

    def _batches(self, file: BinaryIO) -> Iterator[Any]:
        if not self.header.startswith(file.read(len(self.header))):
            raise ValueError("it has other columns")
        while True:
            try:
                message = self._arrow.ipc.read_message(file)
            except (EOFError, OSError, self._arrow.ArrowInvalid) as error:
                if file.read().strip(b"\0"):
                    raise ValueError("it is damaged") from error
                return
            yield self._arrow.ipc.read_record_batch(message, self._narrow)

    def recover(self, file: BinaryIO, seen: Seen, cut: bool) -> int:
        end = 0
        for batch in self._batches(file):
            for row in batch.select(list(self.fields)).to_pylist():
                seen(row)
            end = file.tell()
        return end

    @staticmethod
    def stream_path(path: Path) -> Path:
        return path.with_name(f"{path.name}.rows")

    def finish(self, path: Path, complete: bool) -> None:
        texts = [name for name, kind in self.fields.items() if kind is str]
        with (
            self.stream_path(path).open("rb") as stream,
            replacing(path) as scratch,
            self._parquet.ParquetWriter(scratch, self._schema, use_dictionary=texts) as writer,
        ):
            group, rows = [], 0
            for batch in self._batches(stream):
                group.append(batch)
                if (rows := rows + len(batch)) >= _GROUP:
                    writer.write_table(self._widened(group))
                    group, rows = [], 0
            if group:
                writer.write_table(self._widened(group))
        self.stream_path(path).unlink()

    def _widened(self, batches: Sequence[Any]) -> Any:
        *columns, packed = self._arrow.Table.from_batches(batches).columns
        numbers = np.frombuffer(b"".join(packed.to_pylist()), np.float32).reshape(len(packed), -1).T.copy()
        columns[len(self.before) : len(self.before)] = [
            self._arrow.array(n, from_pandas=True) for n in numbers
        ]
        return self._arrow.table(columns, schema=self._schema)

    def reopen(self, path: Path) -> None:
        """Another program may have saved the table with other types, and pandas adds its index."""
        with self._parquet.ParquetFile(path) as file, replacing(self.stream_path(path)) as scratch:
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            if odd := set(names) ^ set(self.names):
                raise ValueError(f"it has {'the' if min(odd) in names else 'no'} column {min(odd)}")
            create_like(scratch, path)
            with scratch.open("wb") as stream:
                stream.write(self.header)
                for batch in file.iter_batches(_GROUP):
                    columns = [batch.column(f.name).cast(f.type) for f in self._schema]
                    own = slice(len(self.before), len(self.before) + len(self._numbers))
                    numbers = np.array([c.to_numpy(zero_copy_only=False) for c in columns[own]], np.float32)
                    del columns[own]
                    stream.write(self._batch(columns, numbers.reshape(len(self._numbers), len(batch)).T))
