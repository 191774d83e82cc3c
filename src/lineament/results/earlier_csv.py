"""A CSV table that is to be resumed. It may have been cut short, or sorted and saved by a spreadsheet."""

import csv
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO

_TITLE_ROWS = 50
Row = dict[str, str]


class EarlierCsv:
    """`titles` are the columns as we write them, and `kinds` the types of all but a face's numbers."""

    def __init__(self, file: BinaryIO, titles: list[str], kinds: Mapping[str, type]) -> None:
        self._file, self._titles, self._kinds = file, titles, kinds
        self._size, self._last, self._count = os.fstat(file.fileno()).st_size, b"", 0
        self.end = self._size  # of what stays, once `records` has run
        self._names: list[str] = []  # perhaps in another order, and among the user's own
        known = {title.lower(): title for title in reversed(titles)} | {title: title for title in titles}
        for line in islice(self._lines(cut=False), _TITLE_ROWS):
            if "\r" in line.rstrip():
                raise ValueError("its lines end as on a classic Mac")
            for separator in ",;\t|":
                cells = map(str.strip, next(csv.reader([line.lstrip("\ufeff")], delimiter=separator), []))
                names = [known.get(name) or known.get(name.lower(), name) for name in cells]
                if titles[0] in names and len(names) > max(len(self._names), 1):
                    self._names = names
                    self._dialect: Any = {"delimiter": separator, "skipinitialspace": f"{separator} " in line}
            if self._names:
                break
        if absent := set(titles) - set(self._names):
            raise ValueError(f"it has no column {min(absent, key=titles.index)}")
        self._ending, self._decimal_comma = "\r\n" if self._last.endswith(b"\r\n") else "\n", False

    def _lines(self, cut: bool) -> Iterator[str]:
        for line in iter(self._file.readline, b""):
            self._last, self._count = line, self._count + 1
            yield line.decode(errors="replace" if cut and self._at_end else "strict")

    @property
    def _at_end(self) -> bool:
        return self._file.tell() == self._size

    def _rows(self, cut: bool) -> Iterator[tuple[Row, int]]:
        """Each row, and where it starts."""
        places = {name: self._names.index(name) for name in self._kinds}
        width = 1 + max(self._names.index(self._titles[-1]), *places.values())
        floats = [name for name in self._titles if self._kinds.get(name, float) is float]
        samples = [self._names.index(name) for name in floats[:6]]
        start = self._file.tell()
        try:
            for cells in csv.reader(self._lines(cut), **self._dialect, strict=True):
                if cut and self._at_end and len(cells) < width:
                    self.end = start
                    return
                own, start = start, self._file.tell()
                if len(list(islice(filter(str.strip, cells), 2))) < 2 or cells == self._names:
                    continue  # an empty row, a remark, or the header once more
                if len(cells) < width or any(cells[len(self._names) :]):
                    raise ValueError(f"line {self._count} has {len(cells)} cells, not {len(self._names)}")
                self._decimal_comma |= any("," in cells[i] for i in samples if i < len(cells))
                yield {name: cells[i] for name, i in places.items()}, own
        except csv.Error as error:
            if not (cut and self._at_end):
                raise ValueError(f"line {self._count} is not a row of CSV") from error
            self.end = start

    def records(self, fields: Sequence[str], cut: bool, untouched: bool) -> Iterator[Row]:
        """A row for each run of one record's rows.

        The last run is left out if it is all that the file has of a record that was being written at the cut.
        """
        run: list[Row] = []
        start, scattered = 0, set()  # the records of which some run is only a part

        def key(row: Row) -> tuple[str, ...]:
            """Without the last cell, in which the cut may lie."""
            return tuple(row[name] for name in fields if name != self._titles[-1])

        def is_part(run: list[Row]) -> bool:
            return run[0].get("faces", "0") not in ("0", str(len(run)))

        for row, position in self._rows(cut):
            if run and (key(row), row.get("face")) != (key(run[0]), str(len(run))):
                if cut and is_part(run):
                    scattered.add(key(run[0]))
                yield run[0]
                run = []
            start = start if run else position
            run.append(row)
        if run:
            alone = run[0].get("face", "") in ("", "0") and key(run[0]) not in scattered
            torn = not self._last.endswith(b"\n")
            if (
                cut
                and alone
                and ((torn and self.end == self._size) or (is_part(run) and (torn or untouched)))
            ):
                self.end = start
            else:
                yield run[0]

    def imitate(self, rows: Sequence[Sequence[str]]) -> bytes:
        """Our rows, with this file's order of columns, separator, decimal mark and line ending."""
        writer = csv.writer(text := io.StringIO(), **self._dialect, lineterminator=self._ending)
        for row in rows:
            cells = {
                name: cell.replace(".", ",")
                if self._decimal_comma and self._kinds.get(name) is not str
                else cell
                for name, cell in zip(self._titles, row, strict=True)
            }
            writer.writerow(cells.get(name, "") for name in self._names)
        return text.getvalue().encode()
