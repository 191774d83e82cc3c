"""Explicit shape regression: a cascade of regressors, each a cascade of random ferns (equations 2 to 7)."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineament.channels.registry import find_channel
from lineament.compute.kernels import kernel
from lineament.compute.vectors import convert, full, load, store
from lineament.core.errors import LineamentError
from lineament.core.parts import Part
from lineament.core.types import Array, Floats
from lineament.stages.crop import poses
from lineament.stages.stage import ShapeBatch, Stage


@dataclass(frozen=True, eq=False, repr=False)
class Probes(Part):
    """Shape-indexed positions in one channel. They yield columns of values, which ferns subtract.

    Without `pairs`, a column is one position's descriptor. With them, it is the channel's own comparison
    of two descriptors, and ferns subtract a column of zeros.
    """

    kind = "probes"
    channel: str
    anchors: Array  # (p,) point indices
    offsets: Floats  # (p, 2), in the reference shape's frame
    extents: Floats  # (p, 2)
    pairs: Array  # (q, 2)

    def __post_init__(self) -> None:
        count, _ = self.array("offsets", np.float32, None, 2)
        self.array("anchors", np.int32, count)
        self.array("extents", np.float32, count, 2)
        self.array("pairs", np.int32, None, 2, below=count)
        compared = find_channel("ferns", self.channel).compare is not None
        self.expect(compared == bool(len(self.pairs)), f"another comparison than {self.channel!r} now has")

    @property
    def columns(self) -> int:
        return len(self.pairs) + 1 if len(self.pairs) else len(self.anchors)

    def read(self, prepared: Callable[[Any], Any], shapes: Floats, turns: Floats, starts: int = 1) -> Floats:
        """(n, columns). Each crop holds `starts` shapes in a row; prepared(function) is function(crops)."""
        channel, count = find_channel("ferns", self.channel), len(self.anchors)
        positions = _place(shapes, turns, self.anchors, self.offsets).reshape(-1, starts * count, 2)
        extents = self.extents if starts == 1 else np.tile(self.extents, (starts, 1))
        values = channel.describe(prepared(channel.prepare), positions, extents)
        if channel.compare is None and values.shape == positions.shape[:2]:
            return values.reshape(-1, count)
        self._check(values.shape[:2], positions.shape[:2], "a descriptor for each position")
        if channel.compare is None:
            raise LineamentError(f"Channel {self.channel!r} must give single numbers, or have a comparison.")
        values = values.reshape(len(shapes), count, *values.shape[2:])
        compared = channel.compare(values[:, self.pairs[:, 0]], values[:, self.pairs[:, 1]])
        self._check(compared.shape, (len(shapes), len(self.pairs)), "one number for each comparison")
        return np.pad(compared, [(0, 0), (0, 1)])

    def _check(self, shape: tuple[int, ...], expected: tuple[int, ...], what: str) -> None:
        if shape != expected:
            raise LineamentError(f"Channel {self.channel!r} must give {what}: {expected}, not {shape}.")


@dataclass(frozen=True, eq=False, repr=False)
class Regressor(Part):
    """A first-level regressor. Leaves are int8 coefficients of `basis`, the residuals' main components."""

    kind = "regressor"
    probes: tuple[Probes, ...]
    tests: Array  # (ferns, depth, 2): the columns that each feature subtracts
    thresholds: Floats  # (ferns, depth)
    leaves: Array  # (ferns, 2 ** depth, components)
    scales: Floats  # (ferns,)
    basis: Floats  # (components, 2 * points)

    def __post_init__(self) -> None:
        components, coordinates = self.array("basis", np.float32, None, None)
        self.expect(self.probes and all(isinstance(group, Probes) for group in self.probes), "no probes")
        for group in self.probes:
            group.array("anchors", np.int32, None, below=coordinates // 2)
        columns = sum(group.columns for group in self.probes)
        ferns, depth, _ = self.array("tests", np.int32, None, None, 2, below=columns)
        self.expect(depth <= 12, "ferns that are too deep")
        self.array("thresholds", np.float32, ferns, depth)
        self.array("scales", np.float32, ferns)
        self.array("leaves", np.int8, ferns, 2**depth, components)
        self.expect(components % 16 == 0, "components that do not fill whole vectors")


@dataclass(frozen=True, eq=False, repr=False)
class FernStage(Stage):
    kind = "ferns"
    reference: Floats
    regressors: tuple[Regressor, ...]

    def __post_init__(self) -> None:
        self.array("reference", np.float32, None, 2)
        self.expect(
            self.regressors and all(isinstance(r, Regressor) for r in self.regressors), "no regressors"
        )
        fits = all(r.basis.shape[1] == self.reference.size for r in self.regressors)
        self.expect(fits, "regressors for other points")

    def apply(self, batch: ShapeBatch) -> None:
        for r in self.regressors:
            turns = poses(batch.shapes, self.reference, 1.0)
            columns = [group.read(batch.maps, batch.shapes, turns) for group in r.probes]
            values = np.concatenate(columns, axis=1, dtype=np.float32)
            _move(batch.shapes, turns, values, r.tests, r.thresholds, r.leaves, r.scales, r.basis)

    def summary(self) -> str:
        ferns, depth, _ = self.regressors[0].tests.shape
        return f"{len(self.regressors)} rounds of {ferns}, depth {depth}"

    def features_by_channel(self) -> Counter[str]:
        """How many of the selected features each channel gave."""
        counts: Counter[str] = Counter()
        for r in self.regressors:
            owners = np.repeat(np.arange(len(r.probes)), [group.columns for group in r.probes])[
                r.tests[..., 0]
            ]
            counts.update({group.channel: int((owners == i).sum()) for i, group in enumerate(r.probes)})
        return counts


@kernel
def _place(shapes: Floats, turns: Floats, anchors: Array, offsets: Floats) -> Floats:
    """Equation 6: each offset is turned and scaled with the shape, then added to its landmark."""
    positions = np.empty((len(shapes), len(anchors), 2), np.float32)
    flat = offsets.ravel()
    for i in range(len(shapes)):
        a, b, out = turns[i, 0], turns[i, 1], positions[i].ravel()
        for p in range(len(anchors)):
            store(out, 2 * p, load(shapes, 2 * (i * shapes.shape[1] + anchors[p]), 2))
        for p in range(len(anchors)):
            x, y = flat[2 * p], flat[2 * p + 1]
            out[2 * p], out[2 * p + 1] = out[2 * p] + a * x - b * y, out[2 * p + 1] + b * x + a * y
    return positions


@kernel
def _move(
    shapes: Floats,
    turns: Floats,
    values: Floats,
    tests: Array,
    thresholds: Floats,
    leaves: Array,
    scales: Floats,
    basis: Floats,
) -> None:
    ferns, bins, components = leaves.shape
    starts = np.empty(ferns, np.intp)
    summed, update = np.empty(components, np.float32), np.empty(basis.shape[1], np.float32)
    for i in range(len(shapes)):
        for k in range(ferns):
            leaf = 0
            for f in range(tests.shape[1]):
                feature = values[i, np.uintp(tests[k, f, 0])] - values[i, np.uintp(tests[k, f, 1])]
                leaf |= (feature < thresholds[k, f]) << f
            starts[k] = (k * bins + leaf) * components
        for c in range(0, components, 16):
            running = full(np.float32(0), 16)
            for k in range(ferns):
                running = running + convert(load(leaves, starts[k] + c, 16), np.float32) * scales[k]
            store(summed, c, running)
        update[:] = 0
        for c in range(components):
            weight = summed[c]
            for j in range(len(update)):
                update[j] += weight * basis[c, j]
        a, b = turns[i, 0], turns[i, 1]
        for p in range(shapes.shape[1]):
            shapes[i, p, 0] += a * update[2 * p] - b * update[2 * p + 1]
            shapes[i, p, 1] += b * update[2 * p] + a * update[2 * p + 1]
