"""Learning the shape constraint from how far the samples' points have to move."""

import numpy as np

from lineament.core.types import Floats
from lineament.stages.constraint import Constraint

_MODES = 48


class Spread:
    """Running sums for the mean and covariance of moves, over the points that each sample has."""

    def __init__(self, points: int) -> None:
        self.sums = np.zeros(2 * points)
        self.products, self.counts = np.zeros((2, 2 * points, 2 * points))

    def add(self, moves: Floats) -> None:
        flat = moves.reshape(len(moves), -1).astype(float)
        known, flat = np.isfinite(flat).astype(float), np.nan_to_num(flat)
        self.sums += flat.sum(0)
        self.products += flat.T @ flat
        self.counts += known.T @ known

    def constraint(self, deviation: float) -> Constraint:
        """Probabilistic principal components. `deviation` is that of a point that was found well."""
        counts = np.maximum(self.counts, 1)
        mean = self.sums / np.diag(counts)
        variances, vectors = np.linalg.eigh(self.products / counts - np.outer(mean, mean))
        variances, kept = np.maximum(variances, 0), min(_MODES, len(mean) * 2 // 3)
        rest = float(variances[:-kept].mean())
        modes = (vectors[:, -kept:] * np.sqrt(np.maximum(variances[-kept:] - rest, 0))).astype(np.float32)
        return Constraint(mean.reshape(-1, 2).astype(np.float32), modes, rest, max(deviation**2, 1e-4))
