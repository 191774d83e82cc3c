"""Each solver against least squares over every circular shift, in the spatial domain (equation 1)."""

import numpy as np
import pytest

from lineament.channels.spectra import Band, to_complex, to_parts
from lineament.training.solvers.correlation import SOLVERS

SIDE, COUNT, RIDGE = 7, 10, 0.3
BAND = Band(SIDE, SIDE // 2, 0)
SHIFTS = [(y, x) for y in range(-3, 4) for x in range(-3, 4)]


def problem(channels):
    rng = np.random.default_rng(0)
    patches = rng.standard_normal((SIDE, SIDE, COUNT, channels), np.float32) / SIDE
    patches += np.roll(patches, 1, axis=0) / 2 + np.roll(patches, 1, axis=3) / 2
    return patches, rng.standard_normal((SIDE, SIDE, COUNT, 2), np.float32)


def solved(name, patches, targets, support=SIDE):
    """(shifts, channels, targets), from two batches."""
    solver = SOLVERS[name](BAND, patches.shape[3], 2, RIDGE, support)
    for rows in (slice(4), slice(4, None)):
        x, y = (BAND.analyse(np.ascontiguousarray(a[:, :, rows]), False) for a in (patches, targets))
        count = y.shape[2] // 2
        solver.add(x.reshape(len(BAND), 2, count, -1), to_complex(y).reshape(len(BAND), count, 2), count)
    return BAND.synthesise(to_parts(solver.solve()), SIDE // 2).reshape(SIDE**2, 2, -1).swapaxes(1, 2)


def dense(patches, targets, shifts=SHIFTS):
    design = np.stack([np.roll(patches, shift, (0, 1)) for shift in shifts], 3)
    design = design.reshape(targets.size // 2, -1).astype(float)
    normal = design.T @ design + RIDGE * patches.shape[2] * np.eye(design.shape[1])
    return np.linalg.solve(normal, design.T @ targets.reshape(-1, 2)).reshape(len(shifts), -1, 2)


@pytest.mark.parametrize(("name", "channels"), [("mccf", 3), ("mccf", 1), ("mosse", 1)])
def test_mccf_and_mosse_minimise_the_summed_squared_error(name, channels):
    patches, targets = problem(channels)
    np.testing.assert_allclose(solved(name, patches, targets), dense(patches, targets), atol=1e-4)


def test_mosse_averages_the_answers_of_several_channels():
    patches, targets = problem(2)
    alone = np.concatenate([dense(patches[..., [c]], targets) for c in range(2)], axis=1)
    np.testing.assert_allclose(solved("mosse", patches, targets), alone / 2, atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_asef_is_the_mean_of_each_samples_own_filter(channels):
    patches, targets = problem(channels)
    own = [dense(patches[:, :, [i]], targets[:, :, [i]]) for i in range(COUNT)]
    np.testing.assert_allclose(solved("asef", patches, targets), np.mean(own, 0), atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_limited_boundaries_finds_the_best_small_filter_for_large_patches(channels):
    patches, targets = problem(channels)
    inside = abs(np.array(SHIFTS)).max(1) <= 1
    found = solved("limited", patches, targets, support=3)
    np.testing.assert_allclose(found[inside], dense(patches, targets, np.array(SHIFTS)[inside]), atol=1e-3)
    np.testing.assert_allclose(found[~inside], 0, atol=1e-5)
