"""What a table says of each face: blocks of numbers, each a key in JSON and some columns in a flat table."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.model.face import Face
from lineament.model.model import Model
from lineament.shapes.pose import Pose, has_pose, head_poses

# Attributes of a face that only some models give, and how each of their numbers is called in a flat table.
MEASURES = {"aspect_ratios": "{}_ratio", "expressions": "{}", "gaze": "gaze_{}"}


class Block(NamedTuple):
    key: str
    columns: Sequence[str]
    of: Callable[[Sequence[Face]], Any]  # its numbers for each face
    shape: tuple[int, ...] = (-1,)  # in JSON, where it has no `parts`
    parts: Sequence[str] = ()  # the keys of an object in JSON
    kind: type = float
    decimals: int = 3  # a thousandth of a pixel is all that single precision holds in a large image


@dataclass(frozen=True)
class Columns:
    layout: Layout
    tracked: bool = False
    points: bool = True
    measures: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as `measures_of` gives them
    files: Sequence[str] = ()  # the kinds of file that are written for each face, such as "crop"
    scale: float | None = None  # a pixel's length, to give the points in its unit as well

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.layout, self.tracked, self.points, self.measures, self.files, self.scale)

    @cached_property
    def blocks(self) -> list[Block]:
        layout, points = self.layout, self.points

        def block(
            key: str, *columns: str, read: Callable[[Face], Any] | None = None, **options: Any
        ) -> Block:
            one = read or (lambda face: getattr(face, key))
            return Block(key, columns, lambda faces: [one(face) for face in faces], **options)

        def each(*endings: str) -> list[str]:
            return [f"{name}_{ending}" for name in layout.names for ending in endings]

        def measure(key: str, parts: Sequence[str]) -> Block:
            names = map(MEASURES[key].format, parts)
            return block(
                key, *names, read=lambda face: list(_named(getattr(face, key)).values()), parts=parts
            )

        def poses(faces: Sequence[Face]) -> Array:
            return head_poses(np.array([face.coordinates for face in faces]), layout)

        def scaled(scale: float) -> Block:
            names = each(*(f"{axis}_scaled" for axis in "xyz"[: layout.dimensions]))
            options = {"shape": (-1, layout.dimensions), "decimals": 3 - math.floor(math.log10(scale))}
            return block(
                "scaled", *names, read=lambda face: face.coordinates.astype(float) * scale, **options
            )

        solid = points and layout.dimensions == 3
        return [
            block("box", "box_x1", "box_y1", "box_x2", "box_y2"),
            block("score", "score", shape=()),
            *[Block("pose", Pose._fields, poses, parts=Pose._fields)] * has_pose(layout),
            *[block("points", *each("x", "y"), shape=(-1, 2))] * points,
            *[block("point_scores", *each("score"))] * points,
            *[block("z", *each("z"), read=lambda face: face.points_3d[:, 2])] * solid,
            *[block("visible", *each("visible"), kind=int)] * solid,
            *(block(key, key, shape=()) for key in ("detector_score", "fit_score")),
            *(measure(key, parts) for key, parts in self.measures.items()),
            *([scaled(self.scale)] if self.scale else []),
        ]

    @cached_property
    def names(self) -> list[str]:
        return [name for block in self.blocks for name in block.columns]

    def numbers(self, faces: Sequence[Face]) -> Array:
        """A row of `names` for each face, with NaN for what is missing."""
        if not faces:
            return np.empty((0, len(self.names)))
        return np.hstack([np.array(block.of(faces), float).reshape(len(faces), -1) for block in self.blocks])

    def split(self, numbers: Array) -> list[tuple[Block, Array]]:
        ends = list(accumulate(len(block.columns) for block in self.blocks))
        return list(zip(self.blocks, np.split(numbers, ends[:-1], axis=1), strict=True))


def check_scale(scale: float | None) -> None:
    valid = scale is None or 1e-30 < scale < 1e30
    require(valid, f"The scale is {scale}; give the length of a pixel, such as 0.05.")


def measures_of(model: Model, wanted: Sequence[str] = tuple(MEASURES)) -> dict[str, Sequence[str]]:
    """The measures that the model's faces have, each with the names of its numbers."""
    [face], found = model.predict(np.zeros((8, 8), np.uint8), [(0, 0, 8, 8)]), {}
    for key in wanted:
        try:
            found[key] = tuple(_named(getattr(face, key)))
        except LineamentError:
            continue
    return {key: parts for key, parts in found.items() if parts}


def _named(measure: Any) -> Mapping[str, float]:
    return measure if isinstance(measure, Mapping) else measure._asdict()
