"""CSV, with a row for each face. Text that a spreadsheet would run starts with an apostrophe."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import msgspec

from lineament.core.types import Array
from lineament.datasets.syntax.tables import csv_lines
from lineament.results.columns import Columns
from lineament.results.earlier_csv import EarlierCsv
from lineament.results.records import Encoding, Record, Seen, rounded


class Csv(Encoding):
    def __init__(self, fields: Mapping[str, type], columns: Columns | None = None) -> None:
        super().__init__(fields, columns)
        self.header = _line(self.names) + b"\n"
        self._resaved: EarlierCsv | None = None

    def _encode(self, records: Sequence[Record], numbers: Array) -> bytes:
        blocks = [rounded(own, b) for b, own in self.columns.split(numbers)] if self.columns else []
        # JSON without its brackets and nulls is a row, and is written several times as fast as by formatting.
        texts = (msgspec.json.encode(face).translate(None, b"[]nul") for face in zip(*blocks, strict=True))
        blank, parts = b"," * numbers.shape[1], []
        for before, has_face, after in self._rows(records):
            middle = b"," + next(texts) if has_face else blank
            parts += [_line(before), middle, _line(["", *after]) if after else b"", b"\n"]
        return b"".join(parts)

    def recover(self, file: BinaryIO, seen: Seen, cut: bool) -> int:
        start = file.read(len(self.header) + 1)
        if cut and self.header.startswith(start):
            return 0
        file.seek(0)
        earlier, rows = EarlierCsv(file, _cells(self.header)[0], self.before | self.after), 0
        untouched = start.startswith(self.header)
        for row in earlier.records(list(self.fields), cut, untouched):
            rows += 1
            seen({name: _unmarked(cell) or None for name, cell in row.items()})
        self._resaved = earlier if rows and not untouched else None
        return rows and earlier.end

    def like_earlier(self, data: bytes) -> bytes:
        return self._resaved.imitate(_cells(data)) if self._resaved else data


def _line(cells: Sequence[Any]) -> bytes:
    return next(csv_lines([cells]))[:-1].encode()


def _cells(data: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(data.decode())))


def _unmarked(cell: str) -> str:
    return cell[cell.startswith("'") and _cells(_line([cell[1:]])) == [[cell]] :]
