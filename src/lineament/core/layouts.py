"""Layouts: what each point is called, how points are grouped, and which of them swap in a mirror."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lineament.core.errors import LineamentError, require

MAX_POINTS = 2000


@dataclass(frozen=True)
class Layout:
    """Left and right are the subject's. `mirror[i]` is the point that takes i's place in a mirror image."""

    names: tuple[str, ...]
    groups: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    mirror: tuple[int, ...] | None = None
    name: str = "custom"

    def __post_init__(self) -> None:
        count = len(self.names)
        require(0 < count <= MAX_POINTS, f"A layout has 1 to {MAX_POINTS} points, not {count}.")
        require(all(isinstance(name, str) for name in self.names), "Point names must be text.")
        require(len(set(self.names)) == count, "Two points share a name; give each its own.")
        for group, members in self.groups.items():
            valid = all(isinstance(i, int) and 0 <= i < count for i in members)
            require(valid, f"Group {group!r} names a point outside 0 to {count - 1}.")
        if (mirror := self.mirror) is not None:
            swaps = sorted(mirror) == list(range(count)) and all(mirror[j] == i for i, j in enumerate(mirror))
            require(swaps, f"The mirror pairs {mirror} do not swap the {count} points two by two.")

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def numbered(cls, count: int) -> "Layout":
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


def _face(name: str, names: Iterable[str], **groups: Iterable[int]) -> Layout:
    """A layout whose mirror pairs follow from the left_ and right_ in its names."""
    names = tuple(names)
    other = {"left": "right", "right": "left"}
    mirrored = ["_".join(other.get(word, word) for word in point.split("_")) for point in names]
    mirror = tuple(names.index(point) for point in mirrored)
    return Layout(names, {group: tuple(members) for group, members in groups.items()}, mirror, name)


def _across(right: Iterable[str], *middle: str) -> list[str]:
    """Names along a line that runs from the subject's right, through the middle, to the left."""
    parts = list(right)
    return [*(f"right_{part}" for part in parts), *middle, *(f"left_{part}" for part in reversed(parts))]


FACE_68 = _face(
    "face-68",
    [
        *_across((f"jaw_{i}" for i in range(8)), "chin"),
        *_across(["eyebrow_outer", "eyebrow_1", "eyebrow_2", "eyebrow_3", "eyebrow_inner"]),
        *["nose_root", "nose_bridge_1", "nose_bridge_2", "nose_tip"],
        *_across(["nose_wing", "nostril"], "nose_base"),
        *(f"right_eye_{p}" for p in ["outer", "top_outer", "top_inner", "inner", "low_inner", "low_outer"]),
        *(f"left_eye_{p}" for p in ["inner", "top_inner", "top_outer", "outer", "low_outer", "low_inner"]),
        *_across(["mouth_corner", "upper_lip_1", "upper_lip_2"], "upper_lip"),
        *reversed(_across(["lower_lip_1", "lower_lip_2"], "lower_lip")),
        *_across(["inner_mouth_corner", "inner_upper_lip"], "inner_upper_lip"),
        *reversed(_across(["inner_lower_lip"], "inner_lower_lip")),
    ],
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
    [
        *_across(["pupil"]),
        *_across(["mouth_corner"]),
        *_across(["eyebrow_outer", "eyebrow_inner"]),
        *_across(["temple", "eye_outer", "eye_inner"]),
        "nose_tip",
        *_across(["nostril"]),
        *["upper_lip", "lower_lip", "chin"],
    ],
    right_eye=[9, 10],
    left_eye=[11, 12],
    nose=[14, 15, 16],
    mouth=[2, 17, 3, 18],
)

LFW_10 = _face(
    "lfw-10",
    [
        *["right_eye_outer", "right_eye_inner"],
        *_across(["mouth_corner"]),
        *["lower_lip", "upper_lip", "left_eye_inner", "left_eye_outer"],
        *_across(["nose_wing"]),
    ],
    right_eye=[0, 1],
    left_eye=[6, 7],
    nose=[8, 9],
    mouth=[2, 5, 3, 4],
)

FACE_LAYOUTS = (FACE_68, BIOID_20, LFW_10)
