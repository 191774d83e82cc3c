"""What a reader has found so far, and the steps that make a data set of it in every format."""

import os
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.layouts import FACE_LAYOUTS, MAX_POINTS, Layout
from lineament.core.types import Array, Floats
from lineament.datasets.conventions import PIXELS, Convention, moved, moved_boxes, moved_curves
from lineament.datasets.dataset import Annotation, Dataset, Size
from lineament.datasets.image_files import (
    absent_images,
    find_images,
    read_header,
    usual_folders,
    without_absent,
)
from lineament.datasets.placeholders import note_on, placeholders
from lineament.datasets.recognition import mirror_suits, recognise_layout
from lineament.datasets.syntax.text import natural_order, numbers, shown

MAX_OBJECTS = 2_000_000
MAX_TOTAL_POINTS = 100_000_000


@dataclass(slots=True)
class Entry:
    """An object as its file has it."""

    image: str
    origin: str
    values: Sequence[float] | Array = ()  # x, y, x, y... or x, y, z...; none for a box alone
    box: Sequence[float] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    hidden: Sequence[bool] | Array = ()
    names: Sequence[str] | None = None  # where each object names its own points
    curves: tuple[Floats, ...] = ()
    ignore: bool = False
    background: bool = False  # not an object, but a statement that the image has none
    unconfirmed: bool = False  # that statement may only mean that nobody has labelled the image yet


class DatasetBuilder:
    """A reader adds entries, and sets the attributes that its format has."""

    def __init__(self, source: Path, convention: Convention) -> None:
        self.source, self._convention = source, convention
        self.folders = usual_folders(source if source.is_dir() else source.parent)
        self.names: Sequence[str] = ()
        self.renamed: Mapping[str, str] = {}
        self.mirror: Sequence[int] | None = None
        self.dimensions: Literal[2, 3] = 2
        self.notes: list[str] = []
        self._entries: list[Entry] = []
        # All entries' values end to end, and how many points each has: an array for each is far slower.
        self._values, self._counts = array("f"), array("q")
        self._listed: dict[str, bool] = {}  # whether it is sure to be a background
        self._sizes: dict[str, Size] = {}
        self._skipped: dict[str, tuple[str, int]] = {}
        self._name_lists: dict[Sequence[str], Sequence[str]] = {}

    def add(self, entry: Entry) -> None:
        if not entry.image or not entry.image.isprintable():
            require(entry.image.strip(), f"{entry.origin}: this entry names no image. Add its file name.")
            require(min(entry.image) >= " ", f"{entry.origin}: {shown(entry.image)} is not a file name.")
        if len(self._entries) == MAX_OBJECTS:
            raise LineamentError(f"{self.source} has over {MAX_OBJECTS:,} objects. Split it.")
        if entry.background and np.isnan(entry.values).all():
            self._listed[entry.image] = not entry.unconfirmed
            return
        before = len(self._values)
        if isinstance(entry.values, list):
            self._values.fromlist(entry.values)
        else:
            self._values.frombytes(np.asarray(entry.values, np.float32).tobytes())
        self._counts.append((len(self._values) - before) // self.dimensions)
        entry.values = ()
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

    def list_image(self, image: str, origin: str, *, done: bool = False) -> None:
        """The image is a background unless an object names it. `done`: the file says that it was labelled."""
        self.add(Entry(image, origin, background=True, unconfirmed=not done))

    def state_size(self, image: str, width: object, height: object, origin: str) -> None:
        size = numbers([width or 0, height or 0], origin)
        if size[0] >= 1 and size[1] >= 1:
            self._sizes[image] = int(size[0]), int(size[1])

    def skip(self, what: str, origin: str) -> None:
        first, count = self._skipped.get(what, (origin, 0))
        self._skipped[what] = first, count + 1

    def finish(self, skip_absent: bool) -> Dataset:
        files = find_images({*self._listed, *(entry.image for entry in self._entries)}, self.folders)
        names = self._point_names()
        transforms, sizes = self._transforms(files, skip_absent)
        entries = self._entries
        points, hidden = self._arrays(names)
        boxes, upward = self._boxes(), self._convention.upward
        if transforms:
            rank = {name: i for i, name in enumerate(transforms)}
            own = np.array(list(transforms.values()))[[rank[entry.image] for entry in entries]]
            points, boxes = moved(own, points, upward).astype(np.float32), moved_boxes(own, boxes)
        names = [self.renamed.get(name, name) for name in names]
        for face in FACE_LAYOUTS:
            if self.mirror is None and set(face.names) == set(names) and len(face) == len(names):
                order = [names.index(name) for name in face.names]
                names, points, hidden = face.names, points[:, order], hidden[:, order]
        kept: list[Annotation] = []
        ignored: list[Annotation] = []
        for i, (e, shape) in enumerate(zip(entries, points, strict=True)):
            box = tuple(boxes[i].tolist()) if e.box else None
            covered = hidden[i] if len(e.hidden) and hidden[i].any() else None
            curves = e.curves and moved_curves(transforms[e.image], e.curves, upward)
            annotation = Annotation(files[e.image], shape, box, e.labels, e.origin, covered, curves)
            (ignored if e.ignore else kept).append(annotation)
        layout = self._layout(names, points)
        used = {files[image] for image in {entry.image for entry in entries}}
        listed = {files[name]: done for name, done in self._listed.items() if files[name] not in used}
        left_out = (f"{at}: left out {what} ({count} in all)." for what, (at, count) in self._skipped.items())
        data = Dataset(
            tuple(kept),
            layout,
            str(self.source),
            backgrounds=tuple(listed),
            ignored=tuple(ignored),
            sizes=sizes,
            notes=(*self.notes, *left_out),
            unconfirmed=frozenset(image for image, done in listed.items() if not done),
        )
        return without_absent(data, skip=True) if skip_absent else data

    def _transforms(self, files: Mapping[str, Path], skip: bool) -> tuple[dict[str, Array], dict[Path, Size]]:
        """From the file's coordinates to ours for each name, if they differ; and the sizes that are known."""
        sizes = {files[name]: size for name, size in self._sizes.items() if name in files}
        if (convention := self._convention) == PIXELS:
            return {}, sizes
        first = {entry.image: entry.origin for entry in reversed(self._entries)}
        named = {files[name]: first[name] for name in dict.fromkeys(entry.image for entry in self._entries)}
        needed = {image: at for image, at in named.items() if convention.needs_size and image not in sizes}
        transforms = {}
        for name, origin in first.items():
            image, stated = files[name], self._sizes.get(name)
            try:
                size, orientation = read_header(image, origin)
                if stated is None or (orientation > 4 and stated == size[::-1]):
                    sizes[image] = size
            except LineamentError:
                if image in needed and not skip:
                    absent_images(
                        needed, skip=False, reason=", and this format's coordinates depend on its size"
                    )
                if image in needed and os.path.isfile(image):  # noqa: PTH113 (never raises)
                    raise
                # The data check reports it, and a conversion can do without.
                size, orientation = stated or (1, 1), 1
            transforms[name] = convention.to_pixels(size, orientation, stated)
        return transforms, sizes

    def _layout(self, names: Sequence[str], points: Floats) -> Layout:
        try:
            layout = recognise_layout(names, points, self.mirror, self.dimensions)
        except LineamentError as error:
            raise LineamentError(f"{self.source}: {error}") from error
        plain = layout if self.mirror is None else recognise_layout(names, points, None, self.dimensions)
        if layout.mirror == plain.mirror or mirror_suits(layout.mirror or (), points):
            return layout
        self.notes.append(
            f"{self.source}: left out flip_idx, since by its pairs a mirrored object is like none in the set."
        )
        return plain

    def _point_names(self) -> Sequence[str]:
        """The declared names, then any others in natural order; or numbers, for the usual count of points."""
        own = {name for names in self._name_lists for name in names}.difference(self.names)
        names = [*self.names, *sorted(sorted(own), key=natural_order)]
        counts = Counter(filter(None, self._counts))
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
        positions: dict[Any, Any] = {
            own: np.array([position[name] for name in own], int) for own in self._name_lists
        }
        entries, counts = self._entries, np.array(self._counts)
        named = np.array([entry.names is not None for entry in entries], bool)
        for i in np.flatnonzero(~named & (counts > 0) & (counts != len(names)))[:1]:
            raise LineamentError(
                f"{entries[i].origin}: this object has {counts[i]} points, but the set has "
                f"{len(names)}. Give each object every point, and mark those that are missing."
            )
        values = np.frombuffer(self._values, np.float32).reshape(-1, self.dimensions)
        if (counts == len(names)).all() and all(own == tuple(names) for own in positions):
            points = values.reshape(len(entries), len(names), self.dimensions)
        else:
            points = np.full((len(entries), len(names), self.dimensions), np.nan, np.float32)
            for shape, entry, own in zip(points, entries, np.split(values, counts.cumsum()), strict=False):
                shape[positions.get(entry.names, slice(len(own)))] = own
        hidden = np.zeros(points.shape[:2], bool)
        for i, entry in enumerate(entries):
            if len(entry.hidden):
                hidden[i, positions.get(entry.names, slice(None))] = entry.hidden
        missing = np.isnan(points)
        for i, point in np.argwhere(missing[..., 0] != missing[..., 1])[:1]:
            raise LineamentError(
                f"{self._entries[i].origin}: point {shown(names[point])} has only one of x and y. "
                "Give both or neither."
            )
        if (unplaced := placeholders(points)).any():
            self.notes.append(note_on(points, unplaced, [entry.origin for entry in self._entries]))
        placed = ~(missing[..., 0] | unplaced)
        points[~placed] = np.nan
        if self.dimensions == 3 and not np.nan_to_num(points[..., 2]).any():  # a flat picture in a 3-D tool
            self.dimensions, points = 2, points[..., :2]
            for entry in self._entries:
                entry.curves = tuple(curve[:, :2] for curve in entry.curves)
        for i, point in np.argwhere(placed & np.isnan(points[..., -1]))[:1]:
            raise LineamentError(
                f"{self._entries[i].origin}: point {shown(names[point])} has no z. Give all a z, or none."
            )
        return points, hidden & placed

    def _boxes(self) -> Array:
        boxes = np.zeros((len(self._entries), 4))
        if boxed := [i for i, entry in enumerate(self._entries) if entry.box]:
            boxes[boxed] = [self._entries[i].box for i in boxed]
        for i in np.flatnonzero(np.isnan(boxes).any(1))[:1]:
            raise LineamentError(f"{self._entries[i].origin}: the box lacks a value. Give all four or none.")
        return boxes
