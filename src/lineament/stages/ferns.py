"""One first-level regressor of explicit shape regression: a cascade of random ferns (equations 2 to 7)."""

from dataclasses import dataclass

import numpy as np

from lineament.basics.errors import require
from lineament.basics.kernels import kernel
from lineament.basics.parts import Part
from lineament.basics.types import Array, Floats
from lineament.basics.vectors import convert, full, load, store
from lineament.channels.probes import find_channel
from lineament.stages.crop import poses
from lineament.stages.fit import Fit, Stage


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
        compared = find_channel(self.channel).compare is not None
        self.expect(compared == bool(len(self.pairs)), f"another comparison than {self.channel!r} now has")

    @property
    def columns(self) -> int:
        return len(self.pairs) + 1 if len(self.pairs) else len(self.anchors)

    def read(self, fit: Fit, turns: Floats) -> Floats:
        """(n, columns)."""
        channel = find_channel(self.channel)
        positions = _place(fit.shapes, turns, self.anchors, self.offsets)
        values = channel.describe(fit.channel(channel.prepare), positions, self.extents)
        if channel.compare is not None:
            compared = channel.compare(values[:, self.pairs[:, 0]], values[:, self.pairs[:, 1]])
            values = np.concatenate([compared, np.zeros_like(compared[:, :1])], axis=1)
        if values.shape != (len(fit), self.columns):
            require(
                False, f"Channel {self.channel!r} must give one number for each feature, not {values.shape}."
            )
        return values


def read_columns(probes: tuple[Probes, ...], fit: Fit, turns: Floats) -> Floats:
    return np.concatenate([group.read(fit, turns) for group in probes], axis=1, dtype=np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class FernStage(Stage):
    """Leaves are int8 coefficients of `basis`, the leading components of the training residuals."""

    kind = "ferns"
    reference: Floats
    probes: tuple[Probes, ...]
    tests: Array  # (ferns, depth, 2): the columns that each feature subtracts
    thresholds: Floats  # (ferns, depth)
    leaves: Array  # (ferns, 2 ** depth, components)
    scales: Floats  # (ferns,)
    basis: Floats  # (components, 2 * points)

    def __post_init__(self) -> None:
        points, _ = self.array("reference", np.float32, None, 2)
        self.expect(self.probes and all(isinstance(group, Probes) for group in self.probes), "no probes")
        for group in self.probes:
            group.array("anchors", np.int32, None, below=points)
        ferns, depth, _ = self.array(
            "tests", np.int32, None, None, 2, below=sum(g.columns for g in self.probes)
        )
        self.expect(depth <= 12, "ferns that are too deep")
        self.array("thresholds", np.float32, ferns, depth)
        self.array("scales", np.float32, ferns)
        components, _ = self.array("basis", np.float32, None, 2 * points)
        self.array("leaves", np.int8, ferns, 2**depth, components)
        self.expect(components % 16 == 0, "components that do not fill whole vectors")

    def apply(self, fit: Fit) -> None:
        turns = poses(fit.shapes, self.reference, 1.0)
        values = read_columns(self.probes, fit, turns)
        _move(fit.shapes, turns, values, self.tests, self.thresholds, self.leaves, self.scales, self.basis)

    def summary(self) -> str:
        return f"{len(self.tests)} of depth {self.tests.shape[1]}"

    def features_by_channel(self) -> dict[str, int]:
        """How many of the selected features each channel gave."""
        ends = np.cumsum([group.columns for group in self.probes])
        counts = np.bincount(np.searchsorted(ends, self.tests[..., 0].ravel(), "right"), minlength=len(ends))
        return {group.channel: int(count) for group, count in zip(self.probes, counts, strict=True)}


@kernel
def _place(shapes: Floats, turns: Floats, anchors: Array, offsets: Floats) -> Floats:
    """Equation 6: each offset is turned and scaled with the shape, then added to its landmark."""
    positions = np.empty((len(shapes), len(anchors), 2), np.float32)
    for i in range(len(shapes)):
        a, b = turns[i, 0], turns[i, 1]
        for p in range(len(anchors)):
            positions[i, p, 0] = shapes[i, anchors[p], 0] + a * offsets[p, 0] - b * offsets[p, 1]
            positions[i, p, 1] = shapes[i, anchors[p], 1] + b * offsets[p, 0] + a * offsets[p, 1]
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
