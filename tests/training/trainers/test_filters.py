import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from drawn import with_points

import lineament
from lineament import Layout, LineamentError
from lineament.model.summary import summarise
from lineament.stages.filters import _peaks
from lineament.training.trainers.filters import FilterTrainer

BOX = {"kind": "box", "side": 64, "enlarge": 0.0}
FILTERS = {"kind": "filters", "levels": [64, 32, 16], "ridge": 5.0}
HOG = FILTERS | {"channels": "hog"}


@pytest.fixture(scope="module")
def model(train):
    return train(BOX, FILTERS | {"constraint": 0.35})


def test_the_cascade_finds_the_points_and_survives_saving(model, error, found, tmp_path):
    assert error(model) < 1
    assert "43 gabor channels; mccf 64, mccf 32, mccf 16; shape constraint" in summarise(model)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(found(lineament.load(tmp_path / "m")), found(model))


@pytest.mark.parametrize(
    "settings",
    [
        {"solvers": ["mosse"]},
        {"solvers": ["asef"]},
        {"solvers": ["limited"], "levels": [24, 12]},
        {"solvers": ["mccf", "asef", "limited"]},
        {"levels": [32]},
        {"channels": "intensity", "cell": 1, "solvers": ["mosse"]},
    ],
    ids=str,
)
def test_any_kind_of_filter_can_fill_a_level(train, error, settings):
    assert error(train(BOX, HOG | settings)) < 2


def test_filters_refine_what_ferns_found(train, error):
    ferns = {"kind": "ferns", "rounds": 2, "ferns": 20, "positions": 40, "shrinkage": 100}
    crop = {"kind": "crop", "size": 48, "margin": 0.4}
    refined = train(crop, ferns, HOG | {"levels": [24, 12], "search": 0.25})
    assert not refined.cascade.stages[-1].levels[0].scans
    assert error(refined) < 0.6 * error(train(crop, ferns))


def test_missing_points_are_learnt_from_the_objects_that_have_them(train, taught, error):
    points = taught.points
    points[::3, 1] = np.nan
    assert error(train(BOX, HOG | {"constraint": 0.35}, data=with_points(taught, points))) < 1.2


def test_a_single_point_can_be_learnt(train, taught, unseen, found):
    spots = with_points(taught, taught.points[:, 4:], Layout(("spot",)))
    model = train(BOX, HOG | {"constraint": 0.35}, data=spots)
    assert abs(found(model) - unseen.points[:, 4:]).mean() < 1


def test_peaks_lie_between_the_cells():
    y, x = np.mgrid[-4:5, -4:5]
    offsets, curvatures = _peaks(-((x - 1.3) ** 2 + (y + 2.4) ** 2)[..., None].astype(np.float32))
    np.testing.assert_allclose([*offsets[0], *curvatures], [1.3, -2.4, 2], atol=1e-4)


def test_a_hidden_point_has_a_blunt_peak(model, unseen):
    pixels = lineament.core.images.read_image(unseen.annotations[0].image)
    hidden, (x, y) = pixels.copy(), unseen.points[0, 1].astype(int)
    hidden[y - 10 : y + 10, x - 10 : x + 10] = 80
    frames = lineament.shapes.geometry.box_frames(np.array([[0, 0, 96, 96]]))
    plain, covered = (
        model.cascade.run(p[None], np.zeros(1, int), frames).sharpness[0] for p in (pixels, hidden)
    )
    assert covered[1] < 0.8 * plain[1]
    assert covered[3] > 0.9 * plain[3]


def test_the_model_is_the_same_on_any_number_of_threads(train, monkeypatch, tmp_path):
    for threads in "13":
        monkeypatch.setenv("LINEAMENT_THREADS", threads)
        train(BOX, HOG | {"constraint": 0.35}).save(tmp_path / threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_memory_does_not_grow_with_the_number_of_samples(train, monkeypatch):
    peaks, original = [], FilterTrainer.train

    def measured(self, state):
        tracemalloc.start()
        stage = original(self, state)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return stage

    monkeypatch.setenv("LINEAMENT_THREADS", "1")
    monkeypatch.setattr(FilterTrainer, "train", measured)
    for pictures in (12, 36):
        train(BOX, HOG | {"levels": [16], "pictures": pictures})
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize(
    ("box", "settings", "message"),
    [
        (BOX, {"levels": [128]}, "128 pixels is larger than its crop of 64 x 64"),
        (BOX, {"levels": [16, 32]}, "large to small"),
        (BOX, {"levels": []}, "0 levels"),
        (BOX, {"solvers": []}, "solvers is empty"),
        (BOX, {"solvers": ["mccf"] * 4}, "4 solvers for 3 levels"),
        (BOX, {"channels": "hog", "cell": 1}, "need cell = 2"),
        (BOX | {"side": 100}, {}, "multiple of 16"),
        (BOX | {"side": 512}, {"levels": [512, 256], "solvers": ["limited"], "cell": 1}, "GiB"),
    ],
)
def test_impossible_settings_are_refused_before_training(train, taught, monkeypatch, box, settings, message):
    monkeypatch.delattr(FilterTrainer, "train")
    with pytest.raises(LineamentError, match=message):
        train(box, FILTERS | settings, data=taught.subset(range(4)))


def test_filters_that_a_kernel_would_read_beyond_are_refused(model):
    stage = model.cascade.stages[1]
    with pytest.raises(LineamentError, match="another shape"):
        replace(stage, channels="hog")
    with pytest.raises(LineamentError, match="wrong shape"):
        replace(stage.levels[1], cycles=3)
    with pytest.raises(LineamentError, match="other points"):
        replace(
            stage,
            constraint=replace(stage.constraint, mean=np.zeros((1, 2), "f"), modes=np.eye(2, dtype="f")),
        )
