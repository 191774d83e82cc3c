"""CSV, with a row for each face. Text that a spreadsheet would run starts with an apostrophe."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, BinaryIO

from lineament.core.layouts import Layout
from lineament.datasets.syntax.tables import csv_lines
from lineament.results.records import NUMBER, Encoding, Record, Values


class Csv(Encoding):
    def __init__(self, layout: Layout, fields: Mapping[str, type], tracked: bool) -> None:
        super().__init__(layout, fields, tracked)
        self._columns = [*fields, *self.count_columns, *self.number_columns]
        self.header = f"{_line(self._columns)}\n".encode()
        self._template = f",{NUMBER}" * len(self.number_columns)

    def encode(self, records: Sequence[Record], first: bool) -> bytes:
        numbers, blank = iter(self.numbers(records).tolist()), "," * len(self.number_columns)
        lines = []
        for record in records:
            for counts in self.counts(record):
                rest = (self._template % tuple(next(numbers))).replace("nan", "") if record.faces else blank
                lines.append(f"{_line([*record.values, *counts])}{rest}\n")
        return "".join(lines).encode()

    def recover(self, file: BinaryIO) -> Iterator[tuple[Values, int]]:
        lines = takewhile(lambda line: line.endswith(b"\n"), file)
        for row in csv.reader(map(bytes.decode, lines)):
            if len(row) != len(self._columns):
                # A line break inside a name can make a row that was cut short look like a line.
                if file.read(1):
                    raise ValueError("a row has other columns")
                return
            faces, face = row[len(self.fields) :][:2]
            if int(face or -1) == int(faces) - 1:
                cells = zip(self.fields.values(), row, strict=False)
                yield tuple(kind(_unmarked(cell)) if cell else None for kind, cell in cells), file.tell()


def _line(cells: Sequence[Any]) -> str:
    return next(csv_lines([cells]))[:-1]


def _unmarked(cell: str) -> str:
    marked = cell.startswith("'") and next(csv.reader([_line([cell[1:]])])) == [cell]
    return cell[marked:]
