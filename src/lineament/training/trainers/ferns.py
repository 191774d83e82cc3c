"""Training a cascade of ferns: correlation-based feature selection, and shrunken bin means (equation 5)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lineament.basics import geometry
from lineament.basics.errors import require
from lineament.basics.kernels import kernel
from lineament.basics.threads import ordered_map, thread_count
from lineament.basics.types import Array, Floats
from lineament.channels.probes import find_channel
from lineament.stages.crop import poses
from lineament.stages.ferns import FernStage, Probes, read_columns
from lineament.training.course import Course, Trainer
from lineament.training.samples import Batch
from lineament.training.settings import setting

_MEMORY = 2**30  # for the table of samples by columns


@dataclass(frozen=True)
class FernTrainer(Trainer):
    """The defaults are the paper's K, F, p, beta, super- and sub-sampling. See docs/training.md."""

    kind = "ferns"
    channels: tuple[str, ...] = setting(("pixel", "region", "gradient"))
    ferns: int = setting(500, 1, 5000)
    depth: int = setting(5, 1, 8)
    positions: int = setting(400, 2, 2000)
    shrinkage: float = setting(1000.0, 0, 1e6)
    supersample: int = setting(20, 1, 1000)
    subsample: float = setting(0.6, 0.01, 1)
    radius: float = setting(0.2, 0.001, 2)
    region: float = setting(0.05, 0, 0.5)
    components: int = setting(64, 1, 512)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            0 < len(self.channels) == len(set(self.channels)), "Name at least one channel, and each once."
        )
        for name in self.channels:
            find_channel(name)

    def effort(self) -> float:
        return self.supersample * self.subsample * (0.3 + self.ferns * len(self.channels) / 3000)

    def train(self, course: Course) -> FernStage:
        rng = course.rng()
        probes = tuple(self._place_probes(name, course, rng) for name in self.channels)
        values, unit, residuals = self._read_samples(course, probes)
        basis = np.linalg.eigh(residuals.T.astype(float) @ residuals)[1][:, ::-1][:, : self.components].T
        basis = np.pad(basis, [(0, -len(basis) % 16), (0, 0)]).astype(np.float32)
        booster = _Booster(values, residuals @ basis.T, probes)
        tests, thresholds, leaves = [], [], []
        for k in range(self.ferns):
            pairs, cuts = booster.select(self.depth, rng)
            leaves.append(booster.fit(pairs, cuts, self.shrinkage))
            tests.append(pairs)
            thresholds.append(cuts * unit[pairs[:, 0]])
            course.report((k + 1) / self.ferns)
        scales = np.maximum(np.abs(leaves).max(axis=(1, 2)), 1e-12) / 127
        whole = np.rint(leaves / scales[:, None, None]).astype(np.int8)
        return FernStage(
            course.reference, probes, np.array(tests), np.array(thresholds, np.float32), whole, scales, basis
        )

    def _place_probes(self, channel: str, course: Course, rng: np.random.Generator) -> Probes:
        count, size = self.positions, course.size
        offsets = self.radius * size * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        # Without the fast covariance form, only a sample of the p * p pairs can be candidates.
        pairs = 4 * count if find_channel(channel).compare else 0
        return Probes(
            channel,
            rng.integers(len(course.reference), size=count, dtype=np.int32),
            np.column_stack([offsets.real, offsets.imag]).astype(np.float32),
            rng.uniform(0, self.region * size, (count, 2)).astype(np.float32),
            rng.integers(count, size=(pairs, 2), dtype=np.int32),
        )

    def _read_samples(self, course: Course, probes: tuple[Probes, ...]) -> tuple[Array, Array, Floats]:
        """A sub-sample's columns as int8, what one step of each column is, and the residuals.

        Integers make the sums over samples exact, so they do not depend on how threads share them.
        """

        def read(batch: Batch, rng: np.random.Generator) -> tuple[Floats, Floats]:
            turns = poses(batch.fit.shapes, course.reference, 1.0)
            kept = rng.permutation(len(turns))[: max(round(self.subsample * len(turns)), 1)]
            upright = geometry.as_complex(batch.residuals()) / geometry.as_complex(turns)[:, None]
            residuals = np.nan_to_num(upright.astype(np.complex64)).view(np.float32)
            return read_columns(probes, batch.fit, turns)[kept], residuals[kept]

        widths = [group.columns for group in probes]
        first = np.concatenate([values for values, _ in course.map(read, 256)])
        require(np.isfinite(first).all(), f"One of the channels {self.channels} gave NaN or infinity.")
        peaks = [np.quantile(abs(part), 0.999) for part in np.split(first, np.cumsum(widths)[:-1], axis=1)]
        unit = np.repeat(np.maximum(peaks, 1e-6) / 127, widths).astype(np.float32)

        def quantised(batch: Batch, rng: np.random.Generator) -> tuple[Array, Floats]:
            values, residuals = read(batch, rng)
            return np.rint(values / unit).clip(-127, 127).astype(np.int8), residuals

        count = min(
            self.supersample * len(course.samples.sources),
            _MEMORY // (sum(widths) + 4 * course.reference.size),
        )
        values, residuals = map(np.concatenate, zip(*course.map(quantised, count), strict=True))
        return values, unit, residuals


class _Booster:
    """Residuals, and their covariance with every column, kept up to date as ferns are added."""

    def __init__(self, values: Array, residuals: Floats, probes: tuple[Probes, ...]) -> None:
        self.values, self.by_column, self.residuals = values, np.ascontiguousarray(values.T), residuals
        self.means = values.mean(0)
        gram, self.cross = np.zeros((values.shape[1],) * 2), np.zeros((values.shape[1], residuals.shape[1]))

        def products(first: int) -> tuple[Floats, Floats]:
            centred = values[first : first + 4096] - self.means.astype(np.float32)
            return centred.T @ centred, centred.T @ residuals[first : first + 4096]

        for own, cross in ordered_map(products, range(0, len(values), 4096)):
            gram, self.cross = gram + own, self.cross + cross
        # var(a - b) = var(a) + var(b) - 2 cov(a, b) does not depend on the residuals: the fast form.
        self.deviations = np.sqrt(
            np.maximum(np.diag(gram)[:, None] + np.diag(gram) - 2 * gram, 0) / len(values)
        )
        self.inverse = np.where(self.deviations > 0.1, 1 / np.maximum(self.deviations, 0.1), 0).astype(
            np.float32
        )
        # A column is compared only with the later ones of its channel, or with its channel's zeros.
        ends = np.cumsum([0, *(group.columns for group in probes)])
        self.partners = np.array(
            [
                (end - 1 if len(group.pairs) else i + 1, end)
                for group, (start, end) in zip(probes, pairwise(ends), strict=True)
                for i in range(start, end)
            ]
        )

    def select(self, depth: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """For each of `depth` random directions, the best correlated feature and a random threshold."""
        projected = rng.standard_normal((depth, self.cross.shape[1])) @ self.cross.T
        pairs = _best_pairs(projected.astype(np.float32), self.inverse, self.partners)
        a, b = pairs.T
        cuts = self.means[a] - self.means[b] + self.deviations[a, b] * rng.uniform(-0.7, 0.7, depth)
        return pairs, np.floor(cuts) + 0.5

    def fit(self, pairs: Array, cuts: Array, shrinkage: float) -> Floats:
        """The fern's leaves, which are then taken off the residuals."""
        bins, size = _bins(self.by_column, pairs, cuts), 2 ** len(cuts)
        edges = np.linspace(0, len(bins), min(thread_count(), len(bins) // 8192 + 1) + 1).astype(int)
        shares = ordered_map(
            lambda e: _sum_columns(self.values[e[0] : e[1]], bins[e[0] : e[1]], size), pairwise(edges)
        )
        sums = sum(shares)
        counts = np.bincount(bins, minlength=size)[:, None]
        leaves = _fit_leaves(self.residuals, bins, np.maximum(counts + shrinkage, 1.0))
        self.cross -= (sums - counts * self.means).T @ leaves
        return leaves


@kernel
def _best_pairs(covariances: Floats, inverse: Floats, partners: Array) -> Array:
    best = np.zeros((len(covariances), 2), np.int32)
    scores = np.empty(len(inverse), np.float32)
    for f in range(len(covariances)):
        record = np.float32(0)
        for i in range(len(inverse)):
            low, high = partners[i]
            own, others, weights, beaten = (
                covariances[f, i],
                covariances[f, low:high],
                inverse[i, low:high],
                False,
            )
            for j in range(high - low):
                scores[j] = abs(own - others[j]) * weights[j]
                beaten |= scores[j] > record
            if beaten:
                j = np.argmax(scores[: high - low])
                record, best[f, 0], best[f, 1] = scores[j], i, low + j
    return best


@kernel
def _bins(by_column: Array, pairs: Array, cuts: Array) -> Array:
    bins = np.zeros(by_column.shape[1], np.uint8)
    for f in range(len(cuts)):
        a, b, cut = by_column[pairs[f, 0]], by_column[pairs[f, 1]], np.int16(np.ceil(cuts[f]))
        for i in range(len(bins)):
            bins[i] |= (np.int16(a[i] - b[i]) < cut) << f
    return bins


@kernel
def _sum_columns(values: Array, bins: Array, size: int) -> Array:
    """Sums in 16 bits are twice as quick; each is emptied before 256 values can overflow it."""
    width = values.shape[1]
    sums, recent, held = (
        np.zeros((size, width), np.int32),
        np.zeros((size, width), np.int16),
        np.zeros(size, np.intp),
    )
    for i in range(len(values)):
        b = bins[i]
        for j in range(width):
            recent[b, j] += values[i, j]
        held[b] += 1
        if held[b] % 256 == 0:
            for j in range(width):
                sums[b, j] += recent[b, j]
                recent[b, j] = 0
    return sums + recent


@kernel
def _fit_leaves(residuals: Floats, bins: Array, divisors: Array) -> Floats:
    """Equation 5: a bin's sum over its size plus beta."""
    leaves = np.zeros((len(divisors), residuals.shape[1]), np.float32)
    for i in range(len(bins)):
        leaf = leaves[bins[i]]
        for j in range(len(leaf)):
            leaf[j] += residuals[i, j]
    for b in range(len(leaves)):
        for j in range(leaves.shape[1]):
            leaves[b, j] /= divisors[b, 0]
    for i in range(len(bins)):
        leaf = leaves[bins[i]]
        for j in range(len(leaf)):
            residuals[i, j] -= leaf[j]
    return leaves
