"""Boosting ferns: correlation-based feature selection, and shrunken bin means (equation 5)."""

from itertools import pairwise
from typing import Any

import numpy as np

from lineament.compute.kernels import kernel
from lineament.compute.threads import ordered_map
from lineament.compute.vectors import load, store
from lineament.core.types import Array, Floats
from lineament.stages.ferns import Probes

_REFRESH = 50  # ferns between exact covariances
_GRAM = 4096  # samples that estimate the columns' covariance with each other
_CHUNK = 512


class Booster:
    """Fits ferns to the first `used` samples, and takes them off the residuals of all.

    `table` is (columns, samples) int8, and `residuals` is (samples, a multiple of 8). Selection needs each
    column's covariance with the residuals, and a pass over the table costs as much as a hundred ferns. So
    between passes, only the part of each fern that is linear in the columns is taken off that covariance.
    """

    def __init__(self, table: Array, residuals: Floats, used: int, probes: tuple[Probes, ...]) -> None:
        self.table, self.residuals, self.used, self.fitted = table, residuals, used, 0
        few = table[:, : used : -(-used // _GRAM)].astype(np.float32)
        self.means = few.mean(1)
        few -= self.means[:, None]
        self.gram = few @ few.T / few.shape[1]
        # var(a - b) = var(a) + var(b) - 2 cov(a, b) does not depend on the residuals: the fast form.
        own = np.diag(self.gram)
        self.deviations = np.sqrt(np.maximum(own[:, None] + own - 2 * self.gram, 0))
        self.inverse = (self.deviations > 0.1) / np.maximum(self.deviations, 0.1)
        # A column is compared only with the later ones of its channel, or with its channel's zeros.
        ends = np.cumsum([0, *(group.columns for group in probes)])
        self.partners = np.array(
            [
                (end - 1 if len(group.pairs) else i + 1, end)
                for group, (start, end) in zip(probes, pairwise(ends), strict=True)
                for i in range(start, end)
            ]
        )

    def _covariances(self) -> Floats:
        """(components, columns), summed in chunks that do not depend on the number of threads."""
        mean = self.residuals[: self.used].mean(0, float).astype(np.float32)

        def product(first: int) -> Any:
            starts = range(first, min(first + 8 * _CHUNK, self.used), _CHUNK)
            chunks = (slice(start, min(start + _CHUNK, self.used)) for start in starts)
            return sum(self.table[:, own].astype(np.float32) @ (self.residuals[own] - mean) for own in chunks)

        sums = sum(ordered_map(product, range(0, self.used, 8 * _CHUNK)))
        return np.ascontiguousarray(np.transpose(sums) / self.used)

    def add(self, depth: int, shrinkage: float, rng: np.random.Generator) -> tuple[Array, Array, Floats]:
        """One more fern: its (depth, 2) columns, its thresholds and its leaves."""
        if self.fitted % _REFRESH == 0:
            self.cross = self._covariances()
        self.fitted += 1
        directions = rng.standard_normal((depth, len(self.cross)), np.float32)
        pairs = _best_pairs(directions @ self.cross, self.inverse, self.partners)
        a, b = pairs.T
        cuts = np.floor(self.means[a] - self.means[b] + self.deviations[a, b] * rng.uniform(-0.7, 0.7, depth))
        bins, with_bits = _bins(self.table, pairs, cuts, self.used)
        leaves, counts = _fit_leaves(self.residuals, bins, self.used, 2**depth, float(shrinkage))
        # Regress the leaves on the fern's bits, and each bit on its feature.
        bits, shares = np.arange(2**depth) >> np.arange(depth)[:, None] & 1, counts / self.used
        centred = bits - (bits @ shares)[:, None]
        weighted = centred * shares
        slopes = np.linalg.solve(weighted @ centred.T + 1e-4 * np.eye(depth), weighted @ leaves)
        slopes *= (with_bits * self.inverse[a, b] ** 2)[:, None]
        self.cross -= slopes.T.astype(np.float32) @ (self.gram[a] - self.gram[b])
        return pairs, cuts + 0.5, leaves


@kernel
def _best_pairs(covariances: Floats, inverse: Floats, partners: Array) -> Array:
    """For each row of covariances with a random projection, the difference that correlates best with it."""
    best, records = np.zeros((len(covariances), 2), np.int32), np.zeros(len(covariances), np.float32)
    for i in range(len(inverse)):
        low, high = partners[i, 0], partners[i, 1]
        weights = inverse[i, low:high]
        for f in range(len(covariances)):
            own, others, record, beaten = covariances[f, i], covariances[f, low:high], records[f], 0
            for j in range(len(weights)):
                beaten |= abs(own - others[j]) * weights[j] > record
            for j in range(len(weights) if beaten else 0):
                score = abs(own - others[j]) * weights[j]
                if score > records[f]:
                    records[f], best[f, 0], best[f, 1] = score, i, low + j
    return best


@kernel
def _bins(table: Array, pairs: Array, cuts: Array, used: int) -> tuple[Array, Array]:
    """Each sample's bin, and each bit's covariance with its own feature."""
    bins, covariances = np.zeros(table.shape[1], np.uint8), np.empty(len(cuts))
    few = min(used, _GRAM)
    for f in range(len(cuts)):
        a, b, cut, bit = table[pairs[f, 0]], table[pairs[f, 1]], np.int16(cuts[f]), np.uint8(1 << f)
        for i in range(len(bins)):
            bins[i] |= bit if np.int16(a[i] - b[i]) <= cut else np.uint8(0)
        whole = below = count = np.int32(0)
        for i in range(few):
            feature = np.int32(a[i] - b[i])
            whole, count = np.int32(whole + feature), np.int32(count + (feature <= cut))
            below = np.int32(below + (feature if feature <= cut else np.int32(0)))
        covariances[f] = (below - whole * (count / few)) / few
    return bins, covariances


@kernel
def _fit_leaves(
    residuals: Floats, bins: Array, used: int, size: int, shrinkage: float
) -> tuple[Floats, Array]:
    """Equation 5, a bin's sum over its size plus beta, which is then taken off the residuals."""
    width = residuals.shape[1]
    leaves, counts = np.zeros((size, width), np.float32), np.zeros(size, np.int32)
    for i in range(used):
        counts[bins[i]] += 1
        for j in range(0, width, 8):
            at = bins[i] * width + j
            store(leaves, at, load(leaves, at, 8) + load(residuals, i * width + j, 8))
    for b in range(size):
        for j in range(width):
            leaves[b, j] /= max(counts[b] + shrinkage, 1.0)
    for i in range(len(bins)):
        for j in range(0, width, 8):
            at = i * width + j
            store(residuals, at, load(residuals, at, 8) - load(leaves, bins[i] * width + j, 8))
    return leaves, counts
