"""Descent with orthogonal steps (Muon, by Jordan et al.), which learns more from each sample than Adam."""

from functools import reduce
from typing import Any

import numpy as np

from lineament.core.types import Floats
from lineament.training.solvers.descent import NetworkTrainer

_MOMENTUM = 0.9


class MuonTrainer(NetworkTrainer):
    """The last layer, and the biases, stay with Adam."""

    def __init__(self, *plan: Any, pace: float = 7) -> None:
        """`pace` gives the singular values of a step, in rates."""
        super().__init__(*plan)
        self.pace = pace

    def move_weights(self, position: int, gradient: Floats, rate: float) -> None:
        layer = self.layers[position]
        if layer is self.layers[-1]:
            super().move_weights(position, gradient, rate)
            return
        momentum = layer.moments[0][0].reshape(gradient.shape)
        # The tiny term keeps an idle weight's momentum from sinking into slow subnormal numbers.
        momentum[:] = _MOMENTUM * momentum + gradient + 1e-15
        layer.weights *= 1 - self.pace * rate * self.decay
        layer.weights -= self.pace * rate * orthogonalised(gradient + _MOMENTUM * momentum)


def orthogonalised(matrices: Floats) -> Floats:
    """With their singular values near one, by five Newton-Schulz steps on the smaller Gram matrix."""
    if matrices.shape[-2] < matrices.shape[-1]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / np.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
    square, one = matrices.mT @ matrices, np.eye(matrices.shape[-1], dtype=np.float32)
    steps = [one]
    for _ in range(5):
        square = steps[-1] @ square @ steps[-1] if len(steps) > 1 else square
        steps.append(3.4445 * one - 4.775 * square + 2.0315 * square @ square)
    return matrices @ reduce(np.matmul, steps[1:])
