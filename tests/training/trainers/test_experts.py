from dataclasses import replace

import numpy as np
import pytest
from drawn import KITE, kites

import lineament
from lineament import LineamentError
from lineament.model.summary import summarise
from lineament.training.trainers.experts import ExpertTrainer

CROP = {"kind": "crop", "size": 32, "margin": 0.4}
FERNS = {"kind": "ferns", "rounds": 3, "ferns": 40, "positions": 50, "pictures": 3, "shrinkage": 100}
FERNS["supersample"] = 5
ESTIMATOR = {"hidden": [16], "samples": 100_000, "rate": 0.01}
EXPERTS = {"kind": "experts", "label": "tail", "estimator": ESTIMATOR, "stages": [FERNS]}


def two_kinds(folder, count, seed):
    """Kites with a long tail; then ones with a short tail, whose spot nobody labelled."""
    long = kites(folder, count, seed)
    short = kites(folder, count, seed + 1, shape=KITE * [(1, 1), (1, 1), (1, 0.35), (1, 1), (1, 1)])
    for annotation in short.annotations:
        annotation.points[4] = np.nan
    labelled = [
        replace(a, labels={"tail": name, "length": str(length + i % 3)})
        for name, length, data in (("long", 10, long), ("short", 3, short))
        for i, a in enumerate(data.annotations)
    ]
    return replace(long, annotations=tuple(labelled))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return two_kinds(tmp_path_factory.mktemp("mixed"), 40, 3)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return two_kinds(tmp_path_factory.mktemp("new"), 6, 5)


@pytest.fixture(scope="module")
def model(train, mixed):
    return train(CROP, EXPERTS, data=mixed)


def test_the_estimator_picks_the_expert_whose_own_points_come_back(model, new, found):
    points = found(model, new)
    np.testing.assert_array_equal(np.isnan(points), np.isnan(new.points))
    assert np.nanmean(abs(points - new.points)) < 1.5
    assert model.detect(new.annotations[-1].image)[0].point_scores[4] == 0


def test_experts_survive_saving_and_show_in_info(model, new, found, tmp_path):
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(found(lineament.load(tmp_path / "m"), new), found(model, new))
    assert "by tail: long (5 points), short (4 points)" in summarise(model)
    assert "Fern features" in summarise(model)


def test_objects_of_both_kinds_in_one_call_get_what_they_get_alone(model, new):
    image = np.hstack([lineament.core.images.read_image(new.annotations[i].image) for i in (0, -1)])
    boxes = [(96, 0, 192, 96), (0, 0, 96, 96), (97, 0, 192, 96)]
    together = np.array([face.points for face in model.predict(image, boxes)])
    assert np.isnan(together[:, 4, 0]).tolist() == [True, False, True]
    np.testing.assert_allclose(together, [model.predict(image, [box])[0].points for box in boxes], atol=1e-3)


def test_overlapping_ranges_with_listed_points_hold_every_kind_of_stage(train, mixed, new, found):
    histogram = {"kind": "histogram", "local": 16, "hidden": [16], "cell": 0.1, "samples": 20_000}
    filters = {"kind": "filters", "channels": "hog", "levels": [24, 12], "ridge": 5.0, "search": 0.25}
    inner = EXPERTS | {"label": "length", "experts": [{"values": [3, 4, 10, 11]}, {"values": [4, 5, 11, 12]}]}
    inner["estimator"] = {"samples": 1}
    experts = [{"between": [0, 10], "points": ["nose", "tail", "left_wing"]}, {"between": [10, 99]}]
    stages = [inner, histogram, CROP | {"size": 48}, filters]
    model = train(CROP, EXPERTS | {"label": "length", "experts": experts, "stages": stages}, data=mixed)
    points = found(model, new)
    assert np.isnan(points[6:, [1, 4]]).all()
    assert np.isfinite(points[:, [0, 2, 3]]).all()
    assert np.nanmean(abs(points - new.points)) < 1.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"experts": [{"values": ["long"]}, {"values": ["none"]}]}, "tail none has no training samples"),
        ({"experts": [{"values": ["long"]}, {"values": ["short"], "points": ["spot"]}]}, "the points spot"),
        ({"experts": [{"values": ["long"]}, {"values": ["short"], "points": ["fin"]}]}, "no point or group"),
        ({"experts": [{"values": ["long"]}]}, "List 2 to 16 experts"),
        ({"experts": [{}, {}]}, "either values or between"),
        ({"experts": [{"values": "long"}]}, "give a list"),
        ({"experts": [{"between": [1]}]}, "two limits"),
        ({"label": "age"}, "no label 'age'.*length, tail"),
        ({"label": "yaw"}, "gives no head pose"),
        ({"stages": [{"kind": "filters"}]}, "larger than its crop"),
        ({"stages": []}, r"no \[\[stages\]\]"),
    ],
)
def test_impossible_experts_are_refused_before_training(train, new, monkeypatch, settings, message):
    monkeypatch.delattr(ExpertTrainer, "train")
    with pytest.raises(LineamentError, match=message):
        train(CROP, EXPERTS | settings, data=new)


def test_an_expert_for_points_that_the_model_lacks_is_refused(model):
    stage = model.cascade.stages[1]
    shifted = replace(stage.experts[0], points=stage.experts[0].points + 1)
    with pytest.raises(LineamentError, match="points outside"):
        replace(stage, experts=(shifted, stage.experts[1]))
