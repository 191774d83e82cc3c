import numpy as np

from lineament.training.solvers.spread import Spread

RNG = np.random.default_rng(0)
# Twelve points that move together in three ways, and a little on their own.
MOVES = (RNG.normal(size=(400, 3)) @ RNG.normal(0, 3, (3, 24)) + RNG.normal(0, 0.3, (400, 24)) + 5).astype(
    "f"
)
MOVES = MOVES.reshape(400, 12, 2)


def constraint(moves=MOVES[1:]):
    spread = Spread(12)
    spread.add(moves[:100])
    spread.add(moves[100:])
    return spread.constraint(0.35)


def test_a_usual_shape_is_left_nearly_as_it_was_found():
    assert abs(constraint()(MOVES[0], np.ones(12, "f")) - MOVES[0]).max() < 0.6


def test_a_stray_point_is_brought_back_without_pulling_the_others():
    found = MOVES[0].copy()
    found[4] += 30
    assert abs(constraint()(found, np.ones(12, "f")) - MOVES[0]).max() < 1


def test_a_blunt_peak_gives_way_more_than_a_sharp_one():
    found, sharpness = MOVES[0].copy(), np.ones((2, 12), "f")
    found[4] += 0.3
    sharpness[:, 4] = 0.1, 3
    blunt, sharp = (abs(constraint()(found, own) - found)[4].sum() for own in sharpness)
    assert blunt > 3 * sharp


def test_missing_points_do_not_bias_the_mean():
    moves = MOVES.copy()
    moves[::2, 3] = np.nan
    np.testing.assert_allclose(constraint(moves).mean, np.nanmean(moves, 0), atol=1e-3)
