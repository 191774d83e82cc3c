"""What a reader has found so far, and the steps that make a data set of it in every format."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.layouts import FACE_LAYOUTS, MAX_POINTS
from lineament.core.types import Array, Box, Floats
from lineament.datasets.dataset import Annotation, Dataset, Size
from lineament.datasets.image_files import find_images, measure, origins, without_absent
from lineament.datasets.recognition import recognise_layout
from lineament.datasets.syntax.text import natural_order, numbers, shown

MAX_OBJECTS = 2_000_000
MAX_TOTAL_POINTS = 100_000_000


@dataclass(slots=True)
class Entry:
    """An object as its file has it."""

    image: str
    origin: str
    values: Sequence[float] | Array = ()  # x, y, x, y...; none for a box alone
    box: Sequence[float] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    hidden: Sequence[bool] | Array = ()
    names: Sequence[str] | None = None  # where each object names its own points
    curves: tuple[Floats, ...] = ()
    ignore: bool = False
    background: bool = False  # not an object, but a statement that the image has none


class DatasetBuilder:
    """A reader adds entries, and sets the attributes that its format has."""

    def __init__(self, source: Path) -> None:
        self.source = source
        home = source if source.is_dir() else source.parent
        self.folders = [home, home / "images", home / ".." / "images"]  # where image names may start
        self.names: Sequence[str] = ()
        self.renamed: Mapping[str, str] = {}
        self.mirror: Sequence[int] | None = None
        # For coordinates that depend on the image's size: from them and (width, height) to pixels.
        self.to_pixels: Callable[[Array, Array], Array] | None = None
        self.notes: list[str] = []
        self._entries: list[Entry] = []
        self._listed: dict[str, None] = {}
        self._sizes: dict[str, Size] = {}
        self._skipped: dict[str, list[str]] = {}
        self._name_lists: dict[Sequence[str], Sequence[str]] = {}

    def add(self, entry: Entry) -> None:
        if not entry.image or not entry.image.isprintable():
            require(entry.image.strip(), f"{entry.origin}: this entry names no image. Add its file name.")
            require(min(entry.image) >= " ", f"{entry.origin}: {shown(entry.image)} is not a file name.")
        if len(self._entries) == MAX_OBJECTS:
            raise LineamentError(f"{self.source} has over {MAX_OBJECTS:,} objects. Split it.")
        entry.values = np.array(entry.values, np.float32).reshape(-1, 2)
        if entry.background and np.isnan(entry.values).all():
            self._listed[entry.image] = None
            return
        entry.hidden = np.array(entry.hidden, bool) if any(entry.hidden) else ()
        if entry.names is not None:
            names = tuple(entry.names)
            if names not in self._name_lists and len(set(names)) < len(names):
                twice = Counter(names).most_common(1)[0][0]
                raise LineamentError(
                    f"{entry.origin}: one object has the point {shown(twice)} twice. Remove one."
                )
            entry.names = self._name_lists.setdefault(names, names)
        self._entries.append(entry)

    def list_image(self, image: str, origin: str) -> None:
        """The image is a background unless an object names it."""
        self.add(Entry(image, origin, background=True))

    def state_size(self, image: str, width: object, height: object, origin: str) -> None:
        size = numbers([width or 0, height or 0], origin)
        if size[0] >= 1 and size[1] >= 1:
            self._sizes[image] = int(size[0]), int(size[1])

    def skip(self, what: str, origin: str) -> None:
        self._skipped.setdefault(what, []).append(origin)

    def finish(self, skip_absent: bool) -> Dataset:
        names = self._point_names()
        points, hidden = self._arrays(names)
        names = [self.renamed.get(name, name) for name in names]
        for face in FACE_LAYOUTS:
            if self.mirror is None and set(face.names) == set(names) and len(face) == len(names):
                order = [names.index(name) for name in face.names]
                names, points, hidden = face.names, points[:, order], hidden[:, order]
        files = find_images({*self._listed, *(entry.image for entry in self._entries)}, self.folders)
        kept: list[Annotation] = []
        ignored: list[Annotation] = []
        for e, shape, marks in zip(self._entries, points, hidden, strict=True):
            covered = marks if len(e.hidden) and marks.any() else None
            annotation = Annotation(files[e.image], shape, _box(e), e.labels, e.origin, covered, e.curves)
            (ignored if e.ignore else kept).append(annotation)
        used = {files[entry.image] for entry in self._entries}
        try:
            layout = recognise_layout(names, points[:0], self.mirror)
        except LineamentError as error:
            raise LineamentError(f"{self.source}: {error}") from error
        left_out = (f"{at[0]}: left out {what} ({len(at)} in all)." for what, at in self._skipped.items())
        data = Dataset(
            tuple(kept),
            layout,
            str(self.source),
            backgrounds=tuple(dict.fromkeys(files[name] for name in self._listed if files[name] not in used)),
            ignored=tuple(ignored),
            sizes={files[name]: size for name, size in self._sizes.items() if name in files},
            notes=(*self.notes, *left_out),
        )
        if skip_absent or self.to_pixels:
            reason = "" if skip_absent else ", and this format's coordinates depend on its size"
            data = without_absent(data, skip=skip_absent, reason=reason)
        if self.to_pixels:
            data = _in_pixels(data, self.to_pixels)
            points = data.points
        return replace(data, layout=recognise_layout(layout.names, points, self.mirror))

    def _point_names(self) -> Sequence[str]:
        """The declared names, then any others in natural order; or numbers, for the usual count of points."""
        own = {name for names in self._name_lists for name in names}.difference(self.names)
        names = [*self.names, *sorted(sorted(own), key=natural_order)]
        counts = Counter(len(entry.values) for entry in self._entries if len(entry.values))
        require(names or counts, f"{self.source} holds no points. Export the labels with their key points.")
        count = len(names) or counts.most_common(1)[0][0]
        require(
            count <= MAX_POINTS, f"{self.source} has {count} points an object; the limit is {MAX_POINTS}."
        )
        require(
            count * len(self._entries) <= MAX_TOTAL_POINTS,
            f"{self.source} has over {MAX_TOTAL_POINTS:,} points in all. Split it.",
        )
        return names or [str(i) for i in range(count)]

    def _arrays(self, names: Sequence[str]) -> tuple[Floats, Array]:
        position = {name: i for i, name in enumerate(names)}
        points = np.full((len(self._entries), len(names), 2), np.nan, np.float32)
        hidden = np.zeros(points.shape[:2], bool)
        for i, entry in enumerate(self._entries):
            if not len(entry.values):
                continue
            if entry.names is None and len(entry.values) != len(names):
                raise LineamentError(
                    f"{entry.origin}: this object has {len(entry.values)} points, but the set has "
                    f"{len(names)}. Give each object every point, and mark those that are missing."
                )
            where = slice(None) if entry.names is None else [position[name] for name in entry.names]
            points[i, where] = entry.values
            if len(entry.hidden):
                hidden[i, where] = entry.hidden
        missing = np.isnan(points)
        for i, point in np.argwhere(missing[..., 0] != missing[..., 1])[:1]:
            raise LineamentError(
                f"{self._entries[i].origin}: point {shown(names[point])} has only one of x and y. "
                "Give both or neither."
            )
        return points, hidden & ~missing[..., 0]


def _box(entry: Entry) -> Box | None:
    if entry.box is None:
        return None
    if any(value != value for value in entry.box):
        raise LineamentError(f"{entry.origin}: the box lacks a value. Give all four or none.")
    x1, y1, x2, y2 = entry.box
    return x1, y1, x2, y2


def _in_pixels(data: Dataset, to_pixels: Callable[[Array, Array], Array]) -> Dataset:
    named, objects = origins(data), data.annotations
    sizes = {image: measure(image, named[image]) for image in data.by_image()}
    own = np.reshape([sizes[a.image] for a in objects], (-1, 1, 2))
    points = to_pixels(data.points, own).astype(np.float32)
    boxes = to_pixels(np.reshape([a.box or (0, 0, 0, 0) for a in objects], (-1, 2, 2)), own).reshape(-1, 4)
    placed = (
        replace(
            a,
            points=shape,
            box=a.box and tuple(box),
            curves=tuple(to_pixels(curve, size).astype(np.float32) for curve in a.curves),
        )
        for a, shape, box, size in zip(objects, points, boxes.tolist(), own, strict=True)
    )
    return replace(data, annotations=tuple(placed), sizes=sizes)
