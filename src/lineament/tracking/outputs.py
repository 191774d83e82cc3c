"""The tables and page of a tracking run, and what each of them still lacks when the run is resumed."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from lineament.results import Table
from lineament.results.settings import Earlier, require_same, source_key
from lineament.tracking.report import section_id


class Output(Earlier):
    """A table whose records are numbered within each video by the field `counter`.

    While it is unfinished, its note lists the videos of which it may have only a part.
    """

    table: Table

    def __init__(self, path: object, settings: str, counter: str) -> None:
        super().__init__(path, settings)
        self._counter = counter
        self._numbers: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._partial: set[str] = set()
        self.with_faces: set[str] = set()

    def __call__(self, row: Mapping[str, Any]) -> None:
        super().__call__(row)
        if row[self._counter] is not None:
            self._numbers[self._key].append(int(float(row[self._counter])))
        if row.get("status") == "ok":
            self.with_faces.add(self._key)

    def attach(self, table: Table, sources: list[str]) -> None:
        self.table, self._partial = table, set((table.note or {}).get("partial", ()))
        self.remaining(sources)  # for its refusal of a table about other videos

    def lacks(self, source: str) -> Collection[int] | None:
        """None if it has all of this video, and otherwise the numbers that it does have."""
        key = source_key(source)
        if key in self.statuses and (key not in self._partial or self.statuses[key] == "error"):
            return None
        return set(self._numbers[key])

    def start(self) -> None:
        self.table.start(partial=sorted(self._partial))

    def add(self, source: str, encoded: bytes | None, last: bool) -> None:
        key = source_key(source)
        if encoded:
            if key not in self._partial:
                self._partial.add(key)
                self.start()
            self.table.append(encoded)
        if last and key in self._partial:
            self._partial.remove(key)
            self.start()


class ReportOutput(Output):
    """The page has one record for each video, which does not give its path away."""

    def __call__(self, row: Mapping[str, Any]) -> None:
        require_same(self._path, row["settings"], self._settings)
        self._numbers[row["id"]].append(0)

    def lacks(self, source: str) -> Collection[int] | None:
        return None if section_id(source) in self._numbers else ()
