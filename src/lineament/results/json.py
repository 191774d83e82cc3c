"""JSON and JSON Lines. Both give each record one line."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from typing import Any, BinaryIO

import msgspec

from lineament.core.types import Array
from lineament.results.records import Encoding, Record, Seen, rounded


class JsonLines(Encoding):
    def _faces(self, numbers: Array) -> Iterator[dict[str, Any]]:
        blocks = {}
        for block, own in self.columns.split(numbers) if self.columns and len(numbers) else ():
            rows = rounded(own.reshape(len(own), *block.shape), block)
            blocks[block.key] = (
                [dict(zip(block.parts, r, strict=True)) for r in rows] if block.parts else rows
            )
        return (dict(zip(blocks, face, strict=True)) for face in zip(*blocks.values(), strict=True))

    def _objects(self, records: Sequence[Record], numbers: Array) -> Iterator[bytes]:
        rest = self._faces(numbers)
        for values, faces, files in records:
            record = dict(zip(self.fields, map(_ascii, values), strict=True))
            if self.columns:
                record["faces"] = [
                    ({"track_id": face.track_id} if self.columns.tracked else {})
                    | next(rest)
                    | {kind: _ascii(files[i][k]) if files else None for k, kind in enumerate(self.file_kinds)}
                    for i, face in enumerate(faces)
                ]
            yield msgspec.json.encode(record)  # several times as fast as the json module, and NaN is null

    def _encode(self, records: Sequence[Record], numbers: Array) -> bytes:
        return b"".join(text + b"\n" for text in self._objects(records, numbers))

    def _show(self, record: Any, seen: Seen) -> None:
        if not isinstance(record, dict) or not record.keys() >= self.fields.keys():
            raise ValueError(f"its records lack one of {', '.join(self.fields)}")
        seen(record)

    def _lines(self, file: BinaryIO, seen: Seen, cut: bool, stop: bytes = b"") -> int:
        """The end of the last record's text."""
        end = 0
        for number, line in enumerate(file, 1):
            if (text := line.rstrip(b", \r\n")) in (b"", self.header.strip(), stop):
                continue
            try:
                record = json.loads(text)
            except ValueError as error:
                if cut and not line.endswith(b"\n"):
                    break
                raise ValueError(f"line {number} is not a whole record") from error
            self._show(record, seen)
            end = file.tell() - len(line) + len(text)
        return end

    def recover(self, file: BinaryIO, seen: Seen, cut: bool) -> int:
        file.seek(end := self._lines(file, seen, cut))
        return end and end + len(file.readline())


class Json(JsonLines):
    header, separator, trailer = b"[\n", b",\n", b"\n]\n"

    def _encode(self, records: Sequence[Record], numbers: Array) -> bytes:
        return self.separator.join(self._objects(records, numbers))

    def recover(self, file: BinaryIO, seen: Seen, cut: bool) -> int:
        # Another program may have laid the list out in its own way. Its faces are not read, to save memory.
        kind = msgspec.defstruct("Fields", [(name, Any, msgspec.UNSET) for name in self.fields])
        with mmap(file.fileno(), 0, access=ACCESS_READ) as text, suppress(msgspec.DecodeError):
            for record in msgspec.json.decode(text, type=list[kind]):  # type: ignore[valid-type]
                self._show(msgspec.to_builtins(record), seen)
            return text.rfind(b"}") + 1
        if not (cut and self.header.startswith(file.read(len(self.header)))):
            raise ValueError("it is not a whole JSON list of records")
        file.seek(0)
        return self._lines(file, seen, cut, b"]")


def _ascii(value: Any) -> Any:
    """Text with escapes reads the same in whichever encoding a program opens the file."""
    return msgspec.Raw(json.dumps(value)) if isinstance(value, str) else value
