import numpy as np
import pytest
from drawn import with_points

import lineament
from lineament import Layout

CROP = {"kind": "crop", "size": 56, "margin": 0.3}
# Too briefly trained to be exact.
ROUGH = {"kind": "histogram", "local": 16, "cell": 0.1, "outer": 1.5, "samples": 40_000, "rate": 0.01}
POINTS = {"kind": "points", "cell": 0.04, "times": 2}


@pytest.fixture(scope="module")
def rough(train):
    return train(CROP, ROUGH)


def test_points_move_onto_their_corners(train, rough, error):
    assert error(train(CROP, ROUGH, POINTS)) < min(0.6 * error(rough), 0.5)


def test_slips_in_the_labels_are_averaged_away(train, taught, error):
    slips = np.random.default_rng(0).normal(0, 1, taught.points.shape).astype(np.float32)
    model = train(CROP, ROUGH, POINTS, data=with_points(taught, taught.points + slips))
    assert error(model) < 0.6 * np.linalg.norm(slips, axis=-1).mean()


def test_a_point_that_shows_nothing_stays(train, taught, found):
    """It lies on the plain sail, between the spot and the tail."""
    points = np.concatenate([taught.points[:, :4], taught.points[:, [2, 4]].mean(1, keepdims=True)], axis=1)
    data = with_points(taught, points, Layout(list("abcde")))
    small = POINTS | {"cell": 0.02, "outer": 1, "times": 1}
    before, after = (found(train(CROP, ROUGH, *more, data=data)) for more in ([], [small]))
    moves = np.linalg.norm(after - before, axis=-1).mean(0)
    assert moves[4] < 0.2 * moves[:4].mean()


def test_missing_labels_are_left_out_and_the_model_is_saved_whole(
    train, taught, rough, found, error, tmp_path
):
    points = taught.points.copy()
    points[np.random.default_rng(0).random(points.shape[:2]) < 0.2] = np.nan
    model = train(CROP, ROUGH, POINTS, data=with_points(taught, points))
    model.save(tmp_path / "model")
    assert np.array_equal(found(lineament.load(tmp_path / "model")), found(model))
    assert error(model) < 0.7 * error(rough)
