"""Layouts: what each point is called, and what it means to everything that uses the points."""

import pickle
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from lineament.core import face_names
from lineament.core.errors import LineamentError, require
from lineament.core.face_names import Indices, PoseAnchors
from lineament.core.parts import contents

MAX_POINTS = 2000


class Measure(NamedTuple):
    """A weighted sum of coordinates, in the frame of shapes/expressions.py."""

    points: Indices
    weights: tuple[tuple[float, float, float], ...]
    offset: float


@dataclass(frozen=True, repr=False)
class Layout:
    """Lists, ranges and arrays do for tuples. Left and right are the subject's.

    What is left out after `dimensions` follows from the names, as far as those are the 68 face points'.
    """

    names: tuple[str, ...]
    groups: dict[str, Indices] = field(default_factory=dict)
    mirror: Indices | None = None  # mirror[i] is the point that takes i's place in a mirror image
    name: str = "custom"
    _: KW_ONLY
    dimensions: Literal[2, 3] = 2
    outlines: tuple[Indices, ...] = ()  # lines through points; a closed one ends with its first
    # The surface. Corners run anticlockwise in a picture that shows the triangle's outer side.
    triangles: tuple[tuple[int, int, int], ...] = ()
    normaliser: Literal["", "outer_eyes", "eye_centres", "box", "length"] = ""  # what errors are divided by
    pose: PoseAnchors | None = None
    # The places that ratios, crops and normalisers read (face_names.ANCHORS), each the mean of some points.
    anchors: dict[str, Indices] = field(default_factory=dict)
    irises: tuple[Indices, ...] = ()  # the right, then the left: the centre, then points on the rim
    # Each of the 68 face points as a sum over (point, weight) pairs.
    to_68: tuple[tuple[tuple[int, float], ...], ...] = ()
    measures: dict[str, Measure] = field(default_factory=dict)  # of expressions and gaze

    def __post_init__(self) -> None:
        for spec in fields(self):
            try:
                plain = msgspec.to_builtins(getattr(self, spec.name), enc_hook=_plain)
                object.__setattr__(self, spec.name, msgspec.convert(plain, spec.type))
            except (msgspec.ValidationError, TypeError) as error:
                raise LineamentError(f"A layout cannot have such {spec.name}: {error}.") from error
        require(0 < len(self) <= MAX_POINTS, f"A layout has 1 to {MAX_POINTS} points, not {len(self)}.")
        places = {name: i for i, name in enumerate(self.names)}
        require(len(places) == len(self), "Two points share a name; give each its own.")
        for name in ("outlines", "normaliser", "pose", "to_68"):
            object.__setattr__(self, name, getattr(self, name) or getattr(face_names, name)(places))
        object.__setattr__(self, "anchors", face_names.anchors(places) | self.anchors)
        self._check()

    def _check(self) -> None:
        """Kernels trust these indices."""
        count, pose = len(self), self.pose
        indices: dict[str, Iterable[int]] = {
            **{f"Group {name!r}": members for name, members in self.groups.items()},
            **{f"Anchor {name!r}": members for name, members in self.anchors.items()},
            **{f"Measure {name!r}": measure.points for name, measure in self.measures.items()},
            "An outline": chain(*self.outlines),
            "A triangle": chain(*self.triangles),
            "An iris": chain(*self.irises),
            "The pose": pose.points if pose else (),
            "to_68": (point for point, _ in chain(*self.to_68)),
        }
        for what, members in indices.items():
            require(all(0 <= i < count for i in members), f"{what} names a point outside 0 to {count - 1}.")
        if (mirror := self.mirror) is not None:
            swaps = sorted(mirror) == list(range(count)) and all(mirror[j] == i for i, j in enumerate(mirror))
            require(swaps, f"The mirror pairs {mirror} do not swap the {count} points two by two.")
        for name, members in self.anchors.items():
            require(
                name in face_names.ANCHORS and members, f"The anchor {name!r} is unknown or has no point."
            )
        require(len(self.to_68) in (0, 68) and all(self.to_68), "to_68 needs points for each of the 68.")
        require(len(self.irises) in (0, 2) and all(self.irises), "List the points of both irises.")
        for name, (points, weights, offset) in self.measures.items():
            usable = len(points) == len(weights) > 0 and np.isfinite([*chain(*weights), offset]).all()
            require(
                usable and pose and self.dimensions == 3,
                f"The measure {name!r} needs a pose in 3-D, and weights.",
            )
        if pose:
            whole = len(pose.points) == len(pose.rest) == len(pose.weights) > 0 and min(pose.weights) > 0
            finite = np.isfinite([*chain(*pose.rest), *pose.weights, pose.level]).all()
            require(whole and finite, "The pose needs a rest position and a positive weight for each point.")

    def __hash__(self) -> int:
        """Quick, since it finds the tables that are made once for each layout."""
        return hash((self.name, len(self.names), self.names[:4]))

    def __reduce__(self) -> tuple[Any, ...]:
        """Each face that a worker sends holds its layout, and would otherwise bring a whole copy."""
        return _decoded, (self._encoded,)

    @cached_property
    def _encoded(self) -> bytes:
        return pickle.dumps(contents(self))

    def __repr__(self) -> str:
        return (
            f"Layout({self.names}, {self.groups}, {self.mirror}, {self.name!r}, dimensions={self.dimensions})"
        )

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def numbered(cls, count: int) -> Layout:
        """Points that have no names of their own: "0", "1" and so on."""
        require(count <= MAX_POINTS, f"A layout has at most {MAX_POINTS} points, not {count}.")
        return cls(tuple(map(str, range(count))))

    def select(self, name: str) -> int | list[int]:
        """The index of a named point, or the indices of a named group."""
        if name in self.groups:
            return list(self.groups[name])
        if name in self.names:
            return self.names.index(name)
        known = ", ".join([*self.groups, *self.names][:16])
        raise LineamentError(f"There is no point or group {name!r}. Names include: {known}.")


@lru_cache
def _decoded(encoded: bytes) -> Layout:
    return Layout(**pickle.loads(encoded))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else list(value)


def _face(name: str, names: Iterable[str], **groups: Iterable[int]) -> Layout:
    """A layout whose mirror pairs follow from the left_ and right_ in its names."""
    names = tuple(names)
    other = {"left": "right", "right": "left"}
    mirrored = ["_".join(other.get(word, word) for word in point.split("_")) for point in names]
    mirror = tuple(names.index(point) for point in mirrored)
    return Layout(names, {group: tuple(own) for group, own in groups.items()}, mirror, name)


FACE_68 = _face(
    "face-68",
    face_names.NAMES_68,
    jaw=range(17),
    right_eyebrow=range(17, 22),
    left_eyebrow=range(22, 27),
    nose=range(27, 36),
    right_eye=range(36, 42),
    left_eye=range(42, 48),
    mouth=range(48, 68),
    outer_lips=range(48, 60),
    inner_lips=range(60, 68),
)

BIOID_20 = _face(
    "bioid-20",
    face_names.NAMES_20,
    right_eye=[9, 10],
    left_eye=[11, 12],
    nose=[14, 15, 16],
    mouth=[2, 17, 3, 18],
)

LFW_10 = _face(
    "lfw-10",
    face_names.NAMES_10,
    right_eye=[0, 1],
    left_eye=[6, 7],
    nose=[8, 9],
    mouth=[2, 5, 3, 4],
)

FACE_LAYOUTS = (FACE_68, BIOID_20, LFW_10)
