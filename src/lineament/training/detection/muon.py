"""Descent with orthogonal steps (Muon, by Jordan et al.), which a detector learns from in fewer samples."""

import numpy as np

from lineament.core.types import Floats
from lineament.stages.network import Network
from lineament.training.solvers.descent import CENTRE, SPREAD, NetworkTrainer

_MOMENTUM = 0.9
_PACE = 3  # the singular values of a step, in rates


class MuonTrainer(NetworkTrainer):
    """For layers with one set of weights. The last layer, and the biases, stay with Adam."""

    def move_weights(self, position: int, gradient: Floats, rate: float) -> None:
        layer = self.layers[position]
        if layer is self.layers[-1]:
            super().move_weights(position, gradient, rate)
            return
        momentum = layer.moments[0][0].reshape(gradient.shape)
        # The tiny term keeps an idle weight's momentum from sinking into slow subnormal numbers.
        momentum[:] = _MOMENTUM * momentum + gradient + 1e-15
        layer.weights *= 1 - _PACE * rate * self.decay
        layer.weights -= _PACE * rate * orthogonalised((gradient + _MOMENTUM * momentum)[0])

    def start_from(self, network: Network) -> None:
        """Undo `export` of a network with the same plans. A hidden level becomes what an input level does."""
        for own, layer in zip(self.layers, network.layers, strict=True):
            weights, gain = layer.weights.reshape(own.weights.shape) * layer.scale[:, None], 1
            if own is self.layers[-1]:
                gain = SPREAD
            own.weights[:] = weights * gain
            own.bias[:] = (layer.bias + CENTRE * weights.sum(1) * (own is self.layers[0])) * gain / SPREAD


def orthogonalised(matrix: Floats) -> Floats:
    """With its singular values near one, by five Newton-Schulz steps."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / np.linalg.norm(matrix)
    for _ in range(5):
        square = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * square @ square - 4.775 * square)
    return matrix
