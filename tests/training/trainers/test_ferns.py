from dataclasses import replace

import numpy as np
import pytest
from drawn import with_points

import lineament
from lineament import Channel, LineamentError, register_channel
from lineament.channels import registry
from lineament.model.summary import summarise
from lineament.stages.ferns import Probes
from lineament.training.solvers.boosting import Booster

CROP = {"kind": "crop", "size": 32, "margin": 0.4}
FERNS = {"kind": "ferns", "rounds": 4, "ferns": 60, "positions": 60, "pictures": 4, "supersample": 5}
FERNS["shrinkage"] = 100
TINY = FERNS | {"rounds": 1, "ferns": 3, "pictures": 1}
PIXEL = registry.find_channel("ferns", "pixel")


@pytest.fixture(scope="module")
def model(train):
    return train(CROP, FERNS)


@pytest.fixture
def register(monkeypatch):
    monkeypatch.setitem(registry._CHANNELS, "ferns", dict(registry._CHANNELS["ferns"]))
    return register_channel


def test_ferns_find_the_points_and_survive_saving(model, error, found, tmp_path):
    assert error(model) < 1.6
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(found(lineament.load(tmp_path / "m")), found(model))


def test_info_shows_each_channels_share_of_the_features(model):
    counts = model.cascade.stages[1].features_by_channel()
    assert counts.total() == 4 * 60 * 5
    assert min(counts.values()) > 0
    assert f"gradient {counts['gradient'] / counts.total():.1%}" in summarise(model)


def test_the_model_is_the_same_on_any_number_of_threads(train, monkeypatch, tmp_path):
    for threads in "13":
        monkeypatch.setenv("LINEAMENT_THREADS", threads)
        train(CROP, FERNS | {"rounds": 2, "ferns": 10, "supersample": 40}).save(tmp_path / threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_missing_points_are_learnt_from_the_objects_that_have_them(train, taught, error):
    points = taught.points
    points[::3, 1] = np.nan
    assert error(train(CROP, FERNS, data=with_points(taught, points))) < 1.8


def test_labels_that_lean_to_one_side_keep_their_lean_despite_mirroring(train, taught, unseen, found):
    model = train(CROP, FERNS, data=with_points(taught, taught.points + np.float32([3, 0])))
    assert (found(model) - unseen.points)[..., 0].mean() == pytest.approx(3, abs=0.7)


def test_a_channel_with_its_own_comparison_trains_and_is_needed_to_load(train, error, register, tmp_path):
    def neighbours(maps, positions, extents):
        return np.stack([PIXEL.describe(maps, positions + step, extents) for step in (-1, 1)], -1)

    register("pair", Channel(neighbours, lambda a, b: np.tanh(a - b).sum(-1) / 2))
    model = train(CROP, FERNS | {"channels": ["pair"]})
    assert error(model) < 2.2
    model.save(tmp_path / "m")
    del registry._CHANNELS["ferns"]["pair"]
    with pytest.raises(LineamentError, match=r"register_channel\('pair'"):
        lineament.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("channel", "message"),
    [
        (Channel(lambda maps, positions, _: positions), "single numbers"),
        (Channel(lambda maps, positions, _: maps[:, 0, 0]), "a descriptor for each position"),
        (Channel(lambda maps, positions, _: positions, np.subtract), "one number for each comparison"),
        (Channel(lambda maps, positions, _: positions[..., 0] * np.nan), "NaN"),
    ],
)
def test_a_faulty_channel_is_named(train, register, channel, message):
    register("mine", channel)
    with pytest.raises(LineamentError, match=f"'mine'.*{message}"):
        train(CROP, TINY | {"channels": ["mine"]})


def test_a_fern_takes_the_best_correlated_difference_and_shrunken_bin_means():
    rng = np.random.default_rng(0)
    table, residuals = rng.integers(-100, 100, (9, 700), np.int8), np.zeros((700, 8), np.float32)
    feature = table[2].astype(int) - table[6]
    residuals[:, 0] = feature + rng.normal(0, 20, 700)
    places = np.zeros((9, 2), np.float32)
    group = Probes("pixel", np.zeros(9, np.int32), places, places, np.zeros((0, 2), np.int32))
    booster = Booster(table, residuals.copy(), 500, (group,))
    pairs, cuts, leaves = booster.add(1, 100, rng)
    assert pairs.tolist() == [[2, 6]]
    bins = (feature < cuts[0]).astype(int)
    expected = [residuals[:500][bins[:500] == b].sum(0) / ((bins[:500] == b).sum() + 100) for b in (0, 1)]
    np.testing.assert_allclose(leaves, expected, rtol=1e-4)
    np.testing.assert_allclose(booster.residuals, residuals - leaves[bins], atol=1e-4)
    np.testing.assert_allclose(booster.cross, booster._covariances(), atol=0.05 * feature.var())


def test_indices_that_a_kernel_would_follow_out_of_bounds_are_refused(model):
    regressor = model.cascade.stages[1].regressors[0]
    with pytest.raises(LineamentError, match="tests outside"):
        replace(regressor, tests=regressor.tests + 100)
    group = replace(regressor.probes[0], anchors=regressor.probes[0].anchors + 1)
    with pytest.raises(LineamentError, match="anchors outside"):
        replace(regressor, probes=(group, *regressor.probes[1:]))
