"""Several label files as one data set, as when corrections follow the first labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.layouts import Layout
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.recognition import is_numbered


def join_datasets(sets: Sequence[Dataset]) -> Dataset:
    """What a later set says about a picture replaces all that an earlier one says, unless it says nothing."""
    require(sets, "Name at least one label file.")
    if len(sets) == 1:
        return sets[0]
    # A format without names loses them, and one without a list of names loses the points that nobody placed.
    layout = max((s.layout for s in sets), key=lambda x: (not is_numbered(x.names), len(x), bool(x.mirror)))
    same_file = cache(Path.resolve)
    best: dict[Path, tuple[bool, int]] = {}
    for position, data in enumerate(sets):
        placed = (a.image for a in data.annotations if np.isfinite(a.points).any())
        said = {*placed, *set(data.backgrounds).difference(data.unconfirmed)}
        for image in data.images():
            best[same_file(image)] = max(best.get(same_file(image), (False, 0)), (image in said, position))
    parts = [
        _in_layout(data.within({i for i in data.images() if best[same_file(i)][1] == position}), layout)
        for position, data in enumerate(sets)
    ]
    return Dataset(
        tuple(a for part in parts for a in part.annotations),
        layout,
        " + ".join(data.source or "a data set" for data in sets),
        backgrounds=tuple(image for part in parts for image in part.backgrounds),
        ignored=tuple(a for part in parts for a in part.ignored),
        sizes={image: part.sizes[image] for part in parts for image in part.images() if image in part.sizes},
        notes=tuple(note for part in parts for note in part.notes),
        unconfirmed=frozenset(i for part in parts for i in part.backgrounds if i in part.unconfirmed),
        joined=tuple(source for data in sets for source in data.joined or (data.source,)),
    )


def _in_layout(data: Dataset, layout: Layout) -> Dataset:
    own, source = data.layout, data.source or "A data set"
    require(
        own.dimensions == layout.dimensions,
        f"{source} has {own.dimensions}-D points, unlike another of the files. Give z in all or in none.",
    )
    if own.names == layout.names or (len(own) == len(layout) and is_numbered(own.names)):
        return data
    if is_numbered(own.names) or not set(own.names) <= set(layout.names):
        strange = [name for name in own.names if name not in layout.names]
        has = f"{len(own)} points" if is_numbered(own.names) else f"the point {strange[0]!r}"
        raise LineamentError(
            f"{source} has {has}, but another of the files has these {len(layout)}: "
            f"{', '.join(layout.names):.200}. Give files with the same points."
        )
    places = [layout.names.index(name) for name in own.names]

    def rearranged(a: Annotation) -> Annotation:
        points = np.full((len(layout), layout.dimensions), np.nan, np.float32)
        hidden = np.zeros(len(layout), bool)
        points[places], hidden[places] = a.points, False if a.hidden is None else a.hidden
        return replace(a, points=points, hidden=hidden if hidden.any() else None)

    annotations, ignored = (tuple(map(rearranged, part)) for part in (data.annotations, data.ignored))
    return replace(data, layout=layout, annotations=annotations, ignored=ignored)
