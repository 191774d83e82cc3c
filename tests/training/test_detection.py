"""Training a detector: its descent, and going on from an earlier one."""

import numpy as np
import pytest

from lineament.training.solvers.descent import Plan
from lineament.training.solvers.muon import MuonTrainer, orthogonalised

SHAPE, PLANS = (6, 6, 8), [Plan(16, (2, 2), 2), Plan(32), Plan(1)]


@pytest.mark.parametrize("shape", [(200, 32), (16, 96)])
def test_a_step_keeps_its_directions_and_moves_equally_along_them(shape):
    rng, rank = np.random.default_rng(0), min(shape)
    left, right = (np.linalg.qr(rng.normal(size=(side, rank)))[0] for side in shape)
    step = orthogonalised((left * np.geomspace(1e-6, 1e-4, rank) @ right.T).astype(np.float32))
    np.testing.assert_allclose(left.T @ step @ right, 0.9 * np.eye(rank), atol=0.32)


def test_a_trainer_learns_and_another_takes_over_its_network():
    rng = np.random.default_rng(0)
    trainer, follower = (MuonTrainer(SHAPE, PLANS, 900, 0.004, 0.04, rng, pace=3) for _ in range(2))

    def problem():
        inputs = rng.integers(64, size=(128, *SHAPE), dtype=np.uint8)
        return inputs, (inputs[:, 1, 2, 3] / 16 - inputs[:, 4, 0, 5] / 16 + 3)[:, None]

    for _ in range(900):
        inputs, targets = problem()
        trainer.step(inputs, lambda outputs, targets=targets: outputs - targets)
    inputs, targets = problem()
    network = trainer.export(inputs)
    follower.start_from(network)
    outputs = network(inputs)[:, 0, 0, :1]
    assert np.std(outputs - targets) < 0.15 * targets.std()
    np.testing.assert_allclose(follower.export(inputs)(inputs)[:, 0, 0, :1], outputs, atol=0.15)
