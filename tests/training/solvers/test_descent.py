import numpy as np
import pytest

from lineament.training.solvers import descent as module
from lineament.training.solvers.descent import NetworkTrainer, Plan

PLANS = {
    "convolutions": ((9, 8, 8), [Plan(16, (3, 2), 2), Plan(16, (2, 3)), Plan(16), Plan(3)]),
    "local": ((4, 1, 32), [Plan(16, (1, 1), local=True), Plan(32), Plan(3)]),
}


def setting(name, steps):
    shape, plans = PLANS[name]
    rng = np.random.default_rng(0)
    return (
        NetworkTrainer(shape, plans, steps, 0.01, 0.0, rng),
        rng.integers(48, size=(64, *shape), dtype=np.uint8),
        rng,
    )


def outputs(trainer, inputs):
    return trainer._forward(inputs, dropout=False)[-1].reshape(len(inputs), -1)


@pytest.mark.parametrize("name", PLANS)
def test_gradients_match_finite_differences(name, monkeypatch):
    trainer, inputs, rng = setting(name, 1)
    pull, gradients = rng.standard_normal((64, 3)), []
    monkeypatch.setattr(module, "_adam", lambda values, gradient, *_: gradients.append((values, gradient)))
    trainer.step(inputs, lambda _: pull)
    assert len(gradients) == 2 * len(trainer.layers)
    for values, gradient in gradients:
        losses, along = [], (gradient + gradient.std() * rng.standard_normal(gradient.shape)).astype("f")
        along *= 1e-3 / np.linalg.norm(along)
        for move in (along, -2 * along):
            values += move
            losses.append((outputs(trainer, inputs) * pull).sum() / len(inputs))
        values += along
        assert (losses[0] - losses[1]) / 2 == pytest.approx(gradient @ along, rel=0.03)


@pytest.mark.parametrize("name", PLANS)
def test_descent_fits_its_targets_and_the_integer_network_keeps_the_fit(name):
    trainer, inputs, rng = setting(name, 200)
    targets = rng.standard_normal((64, 3))
    for _ in range(200):
        trainer.step(inputs, lambda out: out - targets)
    assert abs(outputs(trainer, inputs) - targets).mean() < 0.02
    assert abs(trainer.export(inputs, 5.0)(inputs)[:, 0, 0, :3] / 5 - targets).mean() < 0.04
