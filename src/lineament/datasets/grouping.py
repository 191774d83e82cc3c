"""From the loose points and boxes of a drawing tool to objects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.image_files import folded
from lineament.datasets.syntax.text import shown

MAX_LOOSE_BOXES = 10_000  # in one image; each loose point is tried against each


@dataclass(slots=True, eq=False)
class Mark:
    """Something that the user drew. `values` are x, y, x, y...; for a box, two opposite corners."""

    label: str
    values: list[float]
    origin: str
    group: str = ""
    hidden: bool = False

    def box(self) -> list[float]:
        xs, ys = self.values[::2], self.values[1::2]
        return [min(xs), min(ys), max(xs), max(ys)]


@dataclass(slots=True)
class Drawing:
    """One image's marks."""

    image: str
    points: list[Mark] = field(default_factory=list)
    boxes: list[Mark] = field(default_factory=list)


def turned_box(box: Sequence[float], degrees: float, pivot: Sequence[float] | None = None) -> list[float]:
    """The upright box round one that is turned clockwise about the pivot, by default its middle."""
    if not degrees:
        return list(box)
    corners = np.array([complex(x, y) for x in box[::2] for y in box[1::2]])
    centre = corners.mean() if pivot is None else complex(*pivot)
    corners = (corners - centre) * np.exp(1j * np.radians(degrees)) + centre
    return [float(end(part)) for end in (min, max) for part in (corners.real, corners.imag)]


def add_drawings(drawings: Sequence[Drawing], builder: DatasetBuilder) -> None:
    marks = [mark for drawing in drawings for mark in drawing.points]
    if not builder.names:
        _unify_case(drawings)
    # Where no image mixes labels, a mark of many points is a whole object. Otherwise marks are named parts.
    unmixed = all(len({mark.label for mark in drawing.points}) <= 1 for drawing in drawings)
    whole = unmixed and (all(len(m.values) > 2 for m in marks) or len({m.label for m in marks}) == 1)
    lengths: dict[str, int] = {}
    for mark in marks:
        if len(mark.values) != lengths.setdefault(mark.label, len(mark.values)):
            raise LineamentError(
                f"{mark.origin}: {shown(mark.label)} has {len(mark.values) // 2} points here, but "
                f"{lengths[mark.label] // 2} before. Give it the same number each time."
            )
    for drawing in drawings:
        require(
            len(drawing.boxes) <= MAX_LOOSE_BOXES,
            f"{drawing.image} has over {MAX_LOOSE_BOXES:,} boxes. Split it.",
        )
        objects = _objects(drawing, whole)
        uses = Counter(box for _, box in objects)
        for parts, box in objects:
            entry = Entry(drawing.image, parts[0].origin, [value for mark in parts for value in mark.values])
            entry.hidden = [mark.hidden for mark in parts for _ in mark.values[::2]]
            if whole and len(entry.values) > 2:
                entry.labels = {"category": parts[0].label}
            else:
                entry.names = [name for mark in parts for name in _names(mark)]
            entry.box = box.box() if box and uses[box] == 1 else None
            builder.add(entry)
        for box in drawing.boxes:
            if uses[box] != 1:
                builder.add(Entry(drawing.image, box.origin, box=box.box(), ignore=True))
                builder.skip("a box without points", box.origin)


def _unify_case(drawings: Sequence[Drawing]) -> None:
    """Labels are typed, so Nose is nose, unless one image shows that they are two points."""
    usual: dict[str, str] = {}
    for label, _ in Counter(mark.label for drawing in drawings for mark in drawing.points).most_common():
        usual.setdefault(folded(label), label)
    for drawing in drawings:
        spellings = Counter(map(folded, {mark.label for mark in drawing.points}))
        for key in (key for key, count in spellings.items() if count > 1):
            usual.pop(key, None)
    for drawing in drawings:
        for mark in drawing.points:
            mark.label = usual.get(folded(mark.label), mark.label)


def _names(mark: Mark) -> list[str]:
    count = len(mark.values) // 2
    return [mark.label] if count == 1 else [f"{mark.label}_{i}" for i in range(count)]


def _objects(drawing: Drawing, whole: bool) -> list[tuple[list[Mark], Mark | None]]:
    """Marks belong together by their group; those without one, by the box that holds them."""
    groups: dict[str, list[Mark]] = {}
    for mark in drawing.points:
        groups.setdefault(mark.group, []).append(mark)
    own = {box.group: box for box in drawing.boxes if box.group and box.group in groups}
    free = [box for box in drawing.boxes if box.group not in own]
    corners = np.array([box.box() for box in free]).reshape(-1, 4)

    def holders(parts: list[Mark]) -> list[Mark]:
        """The free boxes that hold most of these marks' points."""
        if not free:
            return []
        points = np.reshape([value for mark in parts for value in mark.values], (-1, 1, 2))
        inside = ((corners[:, :2] <= points) & (points <= corners[:, 2:])).all(2).sum(0)
        return [free[i] for i in np.flatnonzero(inside > 0.6 * np.isfinite(points[:, 0, 0]).sum())]

    def with_box(parts: list[Mark]) -> tuple[list[Mark], Mark | None]:
        around = [own[parts[0].group]] if parts[0].group in own else holders(parts)
        return parts, around[0] if len(around) == 1 else None

    if whole:
        return [with_box([mark]) for mark in drawing.points]
    loose = groups.pop("", [])
    objects = [with_box(parts) for parts in groups.values()]
    repeats = len({mark.label for mark in loose}) < len(loose)
    if repeats or (len(free) > 1 and len({box.label for box in free}) == 1):
        boxed: dict[Mark, list[Mark]] = {}
        for mark in loose:
            if len(around := holders([mark])) == 1:
                boxed.setdefault(around[0], []).append(mark)
            elif repeats:
                raise LineamentError(
                    f"{mark.origin}: cannot tell which object the point {shown(mark.label)} belongs to. "
                    "Give each object's points a group of their own."
                )
            else:
                break
        else:
            return [*objects, *((parts, box) for box, parts in boxed.items())]
    return [*objects, with_box(loose)] if loose else objects
