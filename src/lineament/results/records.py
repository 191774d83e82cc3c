"""What every format of results shares: the record, a face's numbers, and the job of an encoding."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.model.face import Face
from lineament.shapes.pose import Pose, has_pose, head_poses

Values = tuple[Any, ...]
NUMBER = "%.3f"  # a thousandth of a pixel, which is all that single precision holds in a large image


class Record(NamedTuple):
    values: Values
    faces: Sequence[Face]


def readable(text: str) -> str:
    """The text with escapes for bytes that are not UTF-8, and for returns, which would end a CSV row."""
    return text.encode(errors="backslashreplace").decode().replace("\r", "\\r")


class Encoding:
    """Turns records into bytes that are only ever appended, and finds the whole records in such bytes."""

    header = b""
    trailer = b""
    patience = 0.1  # seconds for which records gather, since one head pose costs as much as a hundred

    def __init__(self, layout: Layout, fields: Mapping[str, type], tracked: bool) -> None:
        self.layout, self.fields, self.tracked, self.posed = layout, fields, tracked, has_pose(layout)
        self.count_columns = ["faces", "face", *["track_id"] * tracked]
        self.number_columns = [
            *("box_x1", "box_y1", "box_x2", "box_y2", "score"),
            *Pose._fields * self.posed,
            *(f"{name}_{axis}" for name in layout.names for axis in "xy"),
            *(f"{name}_score" for name in layout.names),
        ]

    def numbers(self, records: Sequence[Record]) -> Array:
        """A row of `number_columns` for each face."""
        faces = [face for record in records for face in record.faces]
        if not faces:
            return np.empty((0, len(self.number_columns)))
        points = np.array([face.points for face in faces])
        return np.hstack(
            [
                [(*face.box, face.score) for face in faces],
                *([head_poses(points, self.layout)] if self.posed else []),
                points.reshape(len(faces), -1),
                [face.point_scores for face in faces],
            ]
        )

    def counts(self, record: Record) -> list[Values]:
        """The `count_columns` of each row that a flat table gives the record."""
        rows: list[Values] = [(len(record.faces), i, face.track_id) for i, face in enumerate(record.faces)]
        return [row[: len(self.count_columns)] for row in rows or [(0, None, None)]]

    def encode(self, records: Sequence[Record], first: bool) -> bytes:
        raise NotImplementedError

    def recover(self, file: BinaryIO) -> Iterator[tuple[Values, int]]:
        """From after the header, each whole record's values and the position at which it ends.

        A record that the file's end cuts short is passed over. Anything else is a ValueError.
        """
        raise NotImplementedError

    @staticmethod
    def stream_path(path: Path) -> Path:
        """Where the bytes go. If that is not `path`, then `finish` makes `path` from them."""
        return path

    def finish(self, path: Path) -> None:
        pass

    def reopen(self, path: Path) -> None:
        """Undo `finish`."""
