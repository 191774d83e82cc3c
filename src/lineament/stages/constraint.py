"""The shape constraint: points that were found one by one, drawn towards a shape that objects can have."""

from dataclasses import dataclass

import numpy as np

from lineament.compute.kernels import allocating, kernel
from lineament.core.parts import Part
from lineament.core.types import Array, Floats

_ROUNDS = 4
_TAIL = 0.3  # the share of a point's squared misfit that is added to its variance


@dataclass(frozen=True, eq=False, repr=False)
class Constraint(Part):
    """A Gaussian model of how a stage moves its shape, and errors with heavy tails on what was found.

    From the mean shape, it is a point distribution model. After other stages, it models their errors.
    """

    kind = "constraint"
    mean: Floats  # (points, 2)
    modes: Floats  # (2 * points, k), each as long as its deviation
    rest: float  # the variance of a coordinate that the modes leave
    noise: float  # the variance of a coordinate that was found well

    def __post_init__(self) -> None:
        points, _ = self.array("mean", np.float32, None, 2)
        _, count = self.array("modes", np.float32, 2 * points, None)
        self.expect(count <= 2 * points and (abs(self.modes) < 1e4).all(), "impossible modes")
        self.number("rest", 0, 1e8)
        self.number("noise", 1e-4, 1e8)

    def __call__(self, moves: Floats, sharpness: Floats) -> Floats:
        """The likeliest moves behind (points, 2) found ones. A sharper peak is trusted more."""
        return _likeliest(moves, sharpness, self.mean, self.modes, float(self.rest), float(self.noise))


@kernel
def _likeliest(
    moves: Floats, sharpness: Floats, mean: Floats, modes: Floats, rest: float, noise: float
) -> Floats:
    """Iteratively reweighted least squares."""
    points, count = len(mean), modes.shape[1]
    usual, variances, out = np.empty(points), np.empty(points), np.empty((points, 2), np.float32)
    typical = 0.0
    for p in range(points):
        typical += (sharpness[p] + 1e-3) / points
    for p in range(points):
        usual[p] = noise * (typical / (sharpness[p] + 1e-3)) ** 2
        variances[p] = 4 * usual[p]  # lenient at first, or a stray point bends the shape to itself
    for _ in range(_ROUNDS):
        system = np.zeros((count, count + 1))
        for row in range(2 * points):
            p, axis, mode = row // 2, row % 2, modes[row]
            for j in range(count):
                weight, line = mode[j] / (variances[p] + rest), system[j]
                for k in range(count):
                    line[k] += weight * mode[k]
                line[count] += weight * (moves[p, axis] - mean[p, axis])
        amounts = _solve_with_prior(system)
        for p in range(points):
            misfit = 0.0
            for axis in range(2):
                off = float(moves[p, axis] - mean[p, axis])
                for j in range(count):
                    off -= modes[2 * p + axis, j] * amounts[j]
                off *= variances[p] / (variances[p] + rest)
                out[p, axis], misfit = moves[p, axis] - off, misfit + off * off
            variances[p] = usual[p] + _TAIL * misfit
    return out


@allocating
def _solve_with_prior(system: Array) -> Array:
    """x in (A + I) x = b, from [A b]. That matrix is positive definite, so elimination needs no pivots."""
    count = len(system)
    for j in range(count):
        system[j, j] += 1
        pivot = system[j]
        for i in range(count):
            if i != j:
                factor, line = system[i, j] / pivot[j], system[i]
                for k in range(count + 1):
                    line[k] -= factor * pivot[k]
    solution = np.empty(count)
    for j in range(count):
        solution[j] = system[j, count] / system[j, j]
    return solution
