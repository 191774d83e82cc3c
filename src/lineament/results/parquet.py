"""Parquet, with the rows and columns of CSV.

A Parquet file is unreadable until its footer is written. So rows go to an Arrow stream beside it, which
becomes the file at the end. While that stream exists, it holds every row.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lineament.core.extras import import_extra
from lineament.core.files import replacing
from lineament.core.layouts import Layout
from lineament.results.records import Encoding, Record, Values

_GROUP = 4096  # rows that are in memory at once


class Parquet(Encoding):
    patience = 1.0  # each column costs time and space in every batch

    def __init__(self, layout: Layout, fields: Mapping[str, type], tracked: bool) -> None:
        super().__init__(layout, fields, tracked)
        arrow = self._arrow = import_extra("pyarrow", "parquet")
        self._parquet = import_extra("pyarrow.parquet", "parquet")
        kinds = {str: arrow.string(), int: arrow.int64(), float: arrow.float64()}
        self._schema = arrow.schema(
            [(name, kinds[kind]) for name, kind in fields.items()]
            + [(name, arrow.int32()) for name in self.count_columns]
            + [(name, arrow.float32()) for name in self.number_columns]
        )
        self.header = self._schema.serialize().to_pybytes()

    def encode(self, records: Sequence[Record], first: bool) -> bytes:
        rows = [(*record.values, *counts) for record in records for counts in self.counts(record)]
        numbers = np.full((len(self.number_columns), len(rows)), np.nan, np.float32)
        numbers[:, [row[len(self.fields)] > 0 for row in rows]] = self.numbers(records).T
        columns = [*zip(*rows, strict=True), *(self._arrow.array(n, from_pandas=True) for n in numbers)]
        return self._arrow.record_batch(columns, schema=self._schema).serialize().to_pybytes()

    def _batches(self, file: BinaryIO) -> Iterator[Any]:
        while True:
            try:
                message = self._arrow.ipc.read_message(file)
            except (EOFError, OSError, self._arrow.ArrowInvalid) as error:
                if file.read().strip(b"\0"):
                    raise ValueError("it is damaged") from error
                return
            yield self._arrow.ipc.read_record_batch(message, self._schema)

    def recover(self, file: BinaryIO) -> Iterator[tuple[Values, int]]:
        for batch in self._batches(file):
            for *values, face in zip(
                *(batch[name].to_pylist() for name in (*self.fields, "face")), strict=True
            ):
                if not face:
                    yield tuple(values), file.tell()

    @staticmethod
    def stream_path(path: Path) -> Path:
        return path.with_name(f"{path.name}.rows")

    def finish(self, path: Path) -> None:
        with (
            self.stream_path(path).open("rb") as stream,
            replacing(path) as scratch,
            self._parquet.ParquetWriter(scratch, self._schema, use_dictionary=list(self.fields)) as writer,
        ):
            stream.seek(len(self.header))
            group = empty = self._schema.empty_table()
            for batch in self._batches(stream):
                group = self._arrow.concat_tables([group, self._arrow.table(batch)]).combine_chunks()
                if len(group) >= _GROUP:
                    writer.write_table(group)
                    group = empty
            if len(group):
                writer.write_table(group)

    def reopen(self, path: Path) -> None:
        with self._parquet.ParquetFile(path) as file:
            if file.schema_arrow != self._schema:
                raise ValueError("it has other columns")
            with replacing(self.stream_path(path)) as scratch, scratch.open("wb") as stream:
                stream.write(self.header)
                for batch in file.iter_batches(_GROUP):
                    stream.write(batch.serialize())
