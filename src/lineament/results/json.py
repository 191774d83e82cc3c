"""JSON and JSON Lines. Both give each record one line."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import BinaryIO

from lineament.results.records import NUMBER, Encoding, Record, Values


class JsonLines(Encoding):
    @cached_property
    def _template(self) -> str:
        """One `%` fills in a whole face, several times as fast as the json module writes it."""
        count = len(self.layout)
        pose = '"pose":{"yaw":#,"pitch":#,"roll":#},' * self.posed
        points, scores = ",".join(["[#,#]"] * count), ",".join("#" * count)
        face = f'"box":[#,#,#,#],"score":#,{pose}"points":[{points}],"point_scores":[{scores}]'
        return face.replace("#", NUMBER)

    def _objects(self, records: Sequence[Record]) -> Iterator[str]:
        numbers = iter(self.numbers(records).tolist())
        for values, faces in records:
            texts = []
            for face in faces:
                track = f'"track_id":{json.dumps(face.track_id)},' if self.tracked else ""
                texts.append(f"{{{track}{self._template % tuple(next(numbers))}}}".replace("nan", "null"))
            leading = json.dumps(dict(zip(self.fields, values, strict=True)), separators=(",", ":"))
            yield f'{leading[:-1]},"faces":[{",".join(texts)}]}}'

    def encode(self, records: Sequence[Record], first: bool) -> bytes:
        return "".join(f"{text}\n" for text in self._objects(records)).encode()

    def _values(self, line: bytes) -> Values:
        record = json.loads(line.decode())
        if not isinstance(record, dict) or list(record) != [*self.fields, "faces"]:
            raise ValueError("it has other fields")
        if any(len(face["points"]) != len(self.layout) for face in record.pop("faces")):
            raise ValueError("it has another number of points")
        return tuple(record.values())

    def _check_torn(self, line: bytes) -> None:
        start = f'{{"{next(iter(self.fields))}":'.encode()
        if not start.startswith(line.rstrip(b"\0")[: len(start)]):
            raise ValueError("it ends with something other than a record")

    def recover(self, file: BinaryIO) -> Iterator[tuple[Values, int]]:
        for line in file:
            if line.endswith(b"\n"):
                yield self._values(line), file.tell()
            else:
                self._check_torn(line)


class Json(JsonLines):
    header, trailer = b"[\n", b"\n]\n"

    def encode(self, records: Sequence[Record], first: bool) -> bytes:
        return (",\n" * (not first) + ",\n".join(self._objects(records))).encode()

    def recover(self, file: BinaryIO) -> Iterator[tuple[Values, int]]:
        for line in file:
            text = line.rstrip(b",\n")
            if text in (b"", b"]"):
                continue
            try:
                yield self._values(text), file.tell() - len(line) + len(text)
            except json.JSONDecodeError:
                if line.endswith(b"\n"):
                    raise
                self._check_torn(text)
