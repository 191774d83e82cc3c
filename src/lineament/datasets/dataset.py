"""A data set: annotated objects in image files."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lineament.core.layouts import Layout
from lineament.core.types import Array, Box, Floats

Size = tuple[int, int]  # width, height


@dataclass(frozen=True, slots=True, eq=False)
class Annotation:
    """One object. Coordinates are pixels of the upright image, counted from 0."""

    image: Path
    points: Floats  # (n, 2), or (n, 3) with z in pixels, smaller nearer; NaN where a point is missing
    box: Box | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # further columns, such as a pose class
    origin: str = ""  # "file:line", for messages
    hidden: Array | None = None  # (n,) booleans: placed although something covers it
    curves: tuple[Floats, ...] = ()  # TPS outlines, each like `points`; carried along, not trained on


@dataclass(frozen=True, eq=False)
class Dataset:
    """Annotations that share a layout. An image may hold several."""

    annotations: tuple[Annotation, ...]
    layout: Layout
    source: str = ""  # the file or folder that it was read from
    backgrounds: tuple[Path, ...] = ()  # listed images that hold no object
    ignored: tuple[Annotation, ...] = ()  # boxes that count neither as an object nor as background
    sizes: Mapping[Path, Size] = field(default_factory=dict)  # of the images, where known already
    notes: tuple[str, ...] = ()  # one sentence for each thing that reading left out
    unconfirmed: frozenset[Path] = frozenset()  # the backgrounds that may only be waiting for their labels
    joined: tuple[str, ...] = ()  # the sources, where there are several

    def __len__(self) -> int:
        return len(self.annotations)

    @property
    def points(self) -> Floats:
        """(objects, n, the layout's dimensions)."""
        points = np.array([a.points for a in self.annotations], np.float32)
        return points.reshape(len(self), len(self.layout), self.layout.dimensions)

    def by_image(self) -> dict[Path, list[int]]:
        """The positions of each image's annotations, with images in order of first appearance."""
        positions: dict[Path, list[int]] = {}
        for position, annotation in enumerate(self.annotations):
            positions.setdefault(annotation.image, []).append(position)
        return positions

    def images(self) -> list[Path]:
        """Every image once, those without an object included."""
        return list(
            dict.fromkeys([*(a.image for a in (*self.annotations, *self.ignored)), *self.backgrounds])
        )

    def flattened(self) -> Dataset:
        """Without z."""
        if self.layout.dimensions == 2:
            return self
        annotations, ignored = (
            tuple(replace(a, points=a.points[:, :2], curves=tuple(c[:, :2] for c in a.curves)) for a in part)
            for part in (self.annotations, self.ignored)
        )
        return replace(
            self, annotations=annotations, ignored=ignored, layout=replace(self.layout, dimensions=2)
        )

    def subset(self, positions: Iterable[int]) -> Dataset:
        return replace(self, annotations=tuple(self.annotations[i] for i in positions))

    def within(self, images: Container[Path]) -> Dataset:
        """Everything that belongs to these images."""
        return replace(
            self,
            annotations=tuple(a for a in self.annotations if a.image in images),
            ignored=tuple(a for a in self.ignored if a.image in images),
            backgrounds=tuple(image for image in self.backgrounds if image in images),
        )

    def folds(self, count: int, seed: int = 0) -> list[tuple[Dataset, Dataset]]:
        """`count` (training, held-out) pairs. All the objects of one image stay on one side."""
        images = list(self.by_image())
        order = [images[i] for i in np.random.default_rng(seed).permutation(len(images))]
        fold = {image: rank % count for rank, image in enumerate(dict.fromkeys([*order, *self.images()]))}
        return [
            (self.within({i for i in fold if fold[i] != k}), self.within({i for i in fold if fold[i] == k}))
            for k in range(count)
        ]
