"""Which objects and points each expert learns, by a label of the data."""

from typing import Any, NamedTuple

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array
from lineament.shapes.pose import Pose, head_poses
from lineament.training.data.samples import Samples
from lineament.training.settings import Settings

MAX_EXPERTS = 16


class SubsetSettings(Settings, frozen=True):
    """One expert: the label's `values`, or numbers `between` two limits; and names of points or groups."""

    values: tuple[str | int | float | bool, ...] = ()
    between: tuple[float, ...] = ()
    points: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        require(bool(self.values) != bool(self.between), "Give each expert either values or between.")
        require(len(self.between) in (0, 2), f"between is {list(self.between)}; give the two limits.")

    @property
    def name(self) -> str:
        return "{:g} to {:g}".format(*self.between) if self.between else " or ".join(map(str, self.values))

    def holds(self, label: str) -> bool:
        if self.between:
            return self.between[0] <= _number(label) <= self.between[1]
        return any(label == str(value) or _number(label) == value for value in self.values)


class Subset(NamedTuple):
    name: str
    objects: Array
    points: Array


def subsets(samples: Samples, label: str, experts: tuple[SubsetSettings, ...]) -> list[Subset]:
    """Without `experts`, each value gets one. By default each has the points that its objects have."""
    sources, layout = samples.sources, samples.layout
    labels = _labels(samples, label)
    seen = sorted(set(labels) - {""})
    shown = ", ".join(seen[:8]) + ", ..." * (len(seen) > 8)
    experts = experts or tuple(SubsetSettings(values=(value,)) for value in seen[: MAX_EXPERTS + 1])
    require(
        2 <= len(experts) <= MAX_EXPERTS,
        f"List 2 to {MAX_EXPERTS} experts, each with values or between; {label!r} has the values {shown}.",
    )
    result = []
    for expert in experts:
        objects = sources.objects[[expert.holds(own) for own in labels]]
        require(
            len(objects),
            f"The expert for {label} {expert.name} has no training samples; the values are {shown}. "
            "Widen it or remove it.",
        )
        known: Any = np.isfinite(sources.points[objects, :, 0]).any(0)
        points = np.flatnonzero(known)
        if expert.points:
            points = np.unique(np.hstack([layout.select(str(name)) for name in expert.points]))
        absent = ", ".join(layout.names[i] for i in points if not known[i])
        require(not absent, f"No sample of the expert for {label} {expert.name} has the points {absent}.")
        objects = objects[np.isfinite(sources.points[objects][:, points, 0]).any(1)]
        result.append(Subset(expert.name, objects, points.astype(np.int32)))
    return result


def _labels(samples: Samples, label: str) -> list[str]:
    """A column of the data or, failing that, an angle of the head that follows from the points."""
    sources = samples.sources
    columns = {column for own in sources.labels for column in own}
    if label in columns:
        return [sources.labels[i].get(label, "") for i in sources.objects]
    if label in ("yaw", "pitch"):
        angles = head_poses(sources.points[sources.objects], samples.layout)[:, Pose._fields.index(label)]
        return [f"{angle:.1f}" for angle in angles]
    known = ", ".join([*sorted(columns), "yaw", "pitch"])
    raise LineamentError(f"The data has no label {label!r}. Add that column to boxes.csv, or use: {known}.")


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan
