"""Delimited tables, as programs and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from lineament.core.errors import LineamentError, require
from lineament.datasets.syntax.text import EMPTY, numbers, read_text, shown, split_lines

_TITLE_ROWS = 50
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"-?\d{1,3}(?:([ '])\d{3}(?:[.,]\d+)?|(,)\d{3}\.\d+|(\.)\d{3},\d+)")
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![\d.]+$))")


class Table:
    """The rows under the first one that `is_header` accepts, with whichever separator makes it so."""

    def __init__(self, file: Path, is_header: Callable[[list[str]], object], wanted: str) -> None:
        self.file, self._text = file, read_text(file)
        self._marks: dict[str, tuple[str, str]] = {}  # the first use of each decimal mark
        self._certain = False  # that a comma does not group thousands
        # The wrong separator can make a header too, but never a wider one.
        headers = [self._find_header(separator, is_header) for separator in ",;\t|"]
        self.header, self.origin, self._separator, self._rows = max(headers, key=lambda found: len(found[0]))
        require(self.header, f"{file}: found no header row with {wanted}. Add one.")
        while not self.header[-1]:
            self.header.pop()

    def _find_header(
        self, separator: str, is_header: Callable[[list[str]], object]
    ) -> tuple[list[str], str, str, Iterator[tuple[str, list[str]]]]:
        rows = self._split(separator)
        try:
            origin, header = next((o, row) for o, row in islice(rows, _TITLE_ROWS) if is_header(row))
        except StopIteration, LineamentError:
            origin, header = "", []
        return header, origin, separator, rows

    def _split(self, separator: str) -> Iterator[tuple[str, list[str]]]:
        reader = csv.reader(split_lines(self._text), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
                    yield f"{self.file}:{reader.line_num}", cells
        except csv.Error as error:
            raise LineamentError(f"{self.file}:{reader.line_num}: {error}. Close the quotes.") from error

    def peek(self) -> list[str]:
        """The first row under the header, or nothing."""
        first = list(islice(self._rows, 1))
        self._rows = chain(first, self._rows)
        return first[0][1] if first else []

    def __iter__(self) -> Iterator[tuple[str, list[str]]]:
        """("file:line", cells) for each row. Loop to the end: only then is the decimal mark judged."""
        width = len(self.header)
        for origin, row in self._rows:
            if row[0].startswith("#") and not any(row[1:]):
                continue
            if len(row) < width or any(row[width:]):
                raise LineamentError(
                    f"{origin}: the row has {len(row)} cells, but the header has {width}. "
                    "Give each row every column, with empty cells for missing points."
                )
            if row[:width] != self.header:
                yield origin, row[:width]
        if "," in self._marks and ("." in self._marks or not (self._certain or self._separator == ";")):
            origin, cell = self._marks[","]
            raise LineamentError(
                f"{origin}: the comma in {shown(cell)} could mark decimals or thousands. "
                "Save the numbers with one decimal mark and no thousands separator."
            )

    def numbers(self, cells: Sequence[str], origin: str) -> list[float]:
        """The cells as floats, with NaN for empty ones."""
        joined = "".join(cells)
        if not joined.isascii() or " " in joined or ("," in joined and "." in joined):
            cells = [_ungrouped(cell) for cell in cells]
            joined = "".join(cells)
        for mark in ".,":
            if mark in joined and mark not in self._marks:
                self._marks[mark] = origin, next(cell for cell in cells if mark in cell)
        if "," in joined:
            self._certain = self._certain or any("," in c and not _THOUSANDS.fullmatch(c) for c in cells)
            cells = [
                cell.replace(",", ".") if cell.count(",") + cell.count(".") == 1 else cell for cell in cells
            ]
        return numbers(["nan" if cell.lower() in EMPTY else cell for cell in cells], origin)


def _ungrouped(cell: str) -> str:
    """A number without typographic signs, and without thousands separators that cannot be anything else."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    found = _GROUPED.fullmatch(cell)
    return cell.replace(found[1] or found[2] or found[3], "") if found else cell


@lru_cache(1024)
def column_key(title: str) -> str:
    """A column's title without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]", "", title).lower()


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "1,0", "true", "yes")


def csv_lines(rows: Iterable[Iterable[str | float]]) -> Iterator[str]:
    """NaN becomes an empty cell. Text that a spreadsheet would run gets an apostrophe; Table removes it."""
    line = io.StringIO()
    # The writer quotes a carriage return only if its own line ending has one.
    writer = csv.writer(line, lineterminator="\r\n")
    for row in rows:
        line.seek(0)
        line.truncate()
        writer.writerow(map(_cell, row))
        yield line.getvalue()[:-2] + "\n"


def _cell(value: str | float) -> str | float:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return value if value == value else ""
