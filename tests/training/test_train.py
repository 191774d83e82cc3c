"""Training whole models, on kites of about 60 pixels that the tests draw."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from drawn import KITE, LAYOUT, QUICK, RECIPE, distances, kites, with_points
from PIL import Image

import lineament
from lineament import Layout, LineamentError
from lineament.shapes import geometry
from lineament.training.cascade import CascadeTraining
from lineament.training.state import TrainingState
from lineament.training.trainers.confidence import ConfidenceTrainer
from lineament.training.trainers.histogram import HistogramTrainer

DETECTOR = {"scanner_samples": 15_000, "verifier_samples": 10_000, "rounds": 2, "width": 16}
QUICK_DETECTOR = DETECTOR | {"kind": "train", "scanner_samples": 1000, "verifier_samples": 1000, "rounds": 1}


def train(data, recipe=RECIPE, **options):
    return lineament.train(data, recipe, **{"progress": False} | options)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return kites(tmp_path_factory.mktemp("kites"), 40, seed=0)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return kites(tmp_path_factory.mktemp("unseen"), 20, seed=1)


@pytest.fixture(scope="module")
def model(data):
    return train(data)


@pytest.fixture
def content(tmp_path):
    """A model's file."""
    return lambda model: model.save(tmp_path / "model") or (tmp_path / "model").read_bytes()


def test_a_model_places_unseen_points_far_better_than_the_mean_shape(model, data, unseen):
    assert np.linalg.norm(unseen.points - data.points.mean(0), axis=2).mean() > 4
    assert distances(model, unseen).mean() < 1.2
    assert model.layout == LAYOUT


@pytest.mark.parametrize(("zoom", "gain", "stages"), [(1, 0.9, 8), (6, 0.9, 12), (6, 1.1, 8), (9, 1, 16)])
def test_a_few_large_objects_get_finer_stages_unless_held_out_ones_lose(
    zoom, gain, stages, tmp_path, monkeypatch
):
    def measured(training, count=None):
        return {"objects": 1, "normaliser": "length", "mean_error": gain ** (count or 0)}

    monkeypatch.setattr(CascadeTraining, "held_out_errors", measured)
    monkeypatch.setattr(TrainingState, "scaled", lambda *_: 1)
    few = kites(tmp_path, 4, 0)
    for image in few.images():
        Image.open(image).resize((96 * zoom, 96 * zoom)).save(image, compress_level=1)
    model = lineament.train(with_points(few, (few.points + 0.5) * zoom - 0.5), progress=False)
    assert len(model.cascade.stages) == len(model.about["recipe"]["stages"]) == stages


def test_training_adds_no_shift(model, unseen):
    offsets = [model.detect(a.image)[0].points - a.points for a in unseen.annotations]
    assert abs(np.mean(offsets, axis=(0, 1))).max() < 0.3


def test_pictures_of_one_specimen_need_no_detector_at_any_resolution(model, unseen):
    first = unseen.annotations[0]
    with Image.open(first.image) as picture:
        [face] = model.detect(picture.resize((960, 960), Image.BICUBIC))
    assert face.box == (-0.5, -0.5, 959.5, 959.5)
    np.testing.assert_allclose((face.points + 0.5) / 10 - 0.5, first.points, atol=2.5)


def test_scores_tell_a_good_fit_from_an_empty_picture(model, unseen):
    assert np.mean([model.detect(image)[0].score for image in unseen.images()]) > 0.7
    for grain in (0, 9):
        assert model.detect(np.random.default_rng(0).normal(80, grain, (96, 96)))[0].score < 0.3


def test_the_model_records_its_recipe_data_and_held_out_error(model):
    assert (model.about["recipe"]["seed"], model.about["recipe"]["held_out"]) == (0, 0.1)
    assert model.about["landmarks"]["data"].startswith("40 objects from kites")
    assert model.about["held_out"]["objects"] == 4
    assert 0.003 < model.about["held_out"]["mean_error"] < 0.025


def test_the_held_out_error_comes_from_objects_that_training_did_not_see(data):
    """Labels that are pure noise can be learnt by heart, but not predicted."""
    few = data.subset(range(6))
    noisy = with_points(few, few.points + np.random.default_rng(0).normal(0, 6, few.points.shape))
    still = {"alter": False, "shift": 0, "zoom": [1, 1], "roll": 0, "balance": 0}
    model = train(noisy, RECIPE | {"held_out": 0.34, "samples": still, "detector": {"kind": "whole"}})
    assert (distances(model, noisy).mean(1) < 2).sum() == 4
    assert model.about["held_out"]["mean_error"] > 0.05


@pytest.mark.parametrize("detector", [{}, QUICK_DETECTOR], ids=["whole image", "own detector"])
def test_the_seed_alone_decides_the_model_on_any_number_of_threads(data, content, monkeypatch, detector):
    files = []
    for threads in ("1", "5"):
        monkeypatch.setenv("LINEAMENT_THREADS", threads)
        files.append(content(train(data.subset(range(12)), QUICK | {"detector": detector})))
    assert files[0] == files[1]


def test_another_seed_gives_another_model(data, unseen):
    first, second = (distances(train(data, QUICK, seed=seed), unseen) for seed in (0, 1))
    assert not np.allclose(first, second)


def test_missing_points_are_masked(data, unseen):
    missing = np.random.default_rng(0).random((len(data), 5, 1)) < 0.3
    model = train(with_points(data, np.where(missing, np.nan, data.points)))
    assert distances(model, unseen).mean() < 1.8


@pytest.mark.parametrize(("chosen", "limit"), [([4], 1), ([0, 2], 1.8), ([0, 4, 2], 1.5)], ids=str)
def test_one_point_two_points_and_points_on_a_line_can_be_learnt(data, unseen, chosen, limit):
    seen, new = (with_points(d, d.points[:, chosen], Layout.numbered(len(chosen))) for d in (data, unseen))
    assert distances(train(seen), new).mean() < limit


def test_an_object_without_mirror_pairs_is_not_mirrored(tmp_path):
    lopsided = KITE + np.array([(0.2, 0), (0.1, 0.2), (0, 0), (0.1, -0.15), (0.1, 0)])
    seen, new = (kites(tmp_path, count, count, shape=lopsided) for count in (30, 10))
    assert distances(train(replace(seen, layout=Layout(LAYOUT.names))), new).mean() < 1.2


def test_given_boxes_are_what_predict_expects_and_detect_still_works(data, unseen):
    def boxed(dataset):
        boxes = geometry.bounding_box(dataset.points) + np.array([-25, 0, 5, 10])
        pairs = zip(dataset.annotations, boxes.tolist(), strict=True)
        return replace(dataset, annotations=tuple(replace(a, box=tuple(box)) for a, box in pairs))

    model = train(boxed(data))
    found = [model.predict(a.image, [a.box])[0].points for a in boxed(unseen).annotations]
    assert np.linalg.norm(found - unseen.points, axis=2).mean() < 2
    assert distances(model, unseen).mean() < 2


def test_scattered_objects_get_a_detector_that_finds_unseen_ones(tmp_path, capsys):
    seen, new = (kites(tmp_path, count, count, scattered=True) for count in (25, 10))
    train(seen, RECIPE | {"detector": DETECTOR}, progress=True).save(tmp_path / "model")
    model = lineament.load(tmp_path / "model")
    assert "a detector trained for these objects" in capsys.readouterr().err
    assert np.mean(distances(model, new).mean(1) < 2.5) >= 0.9
    assert sum(len(model.detect(image)) for image in new.images()) <= len(new) + 1
    assert model.detect(np.full((160, 240), 80)) == []


def test_points_on_faces_take_a_copy_of_the_face_detector_and_its_terms(tmp_path):
    with pytest.importorskip("matplotlib.cbook").get_sample_data("grace_hopper.jpg") as file:
        portrait = Image.open(file).reduce(3)
    nose = lineament.detect(portrait)[0]["nose"]
    annotations = []
    for i in range(8):
        portrait.crop((-9 * i, 0, 200, 200)).save(tmp_path / f"{i}.png")
        annotations.append(lineament.Annotation(tmp_path / f"{i}.png", nose + np.array([9 * i, 0])))
    model = train(lineament.Dataset(tuple(annotations), Layout.numbered(len(nose))), QUICK)
    assert model.about["detector"] == lineament.load("mesh").about["detector"]
    [face] = model.detect(portrait.crop((0, -150, 400, 200)))
    np.testing.assert_allclose(face.points, nose + np.array([0, 150]), atol=6)


def test_several_starts_are_combined_into_one_shape(data, unseen):
    model = train(data, RECIPE | {"starts": 5, "samples": RECIPE["samples"] | {"start": "others"}})
    assert distances(model, unseen).mean() < 1.5
    boxes, image = [(0, 0, 95, 95), (3, 0, 99, 90)], unseen.annotations[0].image
    for box, face in zip(boxes, model.predict(image, boxes), strict=True):
        np.testing.assert_allclose(face.points, model.predict(image, box)[0].points, atol=1e-3)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("fresh", [True, False])
def test_an_interrupted_run_resumes_to_the_same_model(data, content, tmp_path, monkeypatch, fresh):
    recipe, file = QUICK | {"samples": {"fresh": fresh}}, tmp_path / "checkpoint"
    straight = content(train(data, recipe))
    with monkeypatch.context() as patch:
        patch.setattr(ConfidenceTrainer, "learn", interrupt)
        with pytest.raises(KeyboardInterrupt):
            train(data, recipe, checkpoint=file)
    monkeypatch.setattr(HistogramTrainer, "train", lambda *_: pytest.fail("A stage was trained again."))
    assert content(train(data, recipe, checkpoint=file)) == straight


@pytest.mark.parametrize("change", ["seed", "recipe", "label", "picture"])
def test_a_checkpoint_of_other_work_is_not_resumed(tmp_path, content, change):
    data, file = kites(tmp_path, 6, 0), tmp_path / "checkpoint"
    train(data, QUICK, checkpoint=file)
    options = {
        "seed": int(change == "seed"),
        "recipe": QUICK | {"samples": {"roll": 5}} if change == "recipe" else QUICK,
    }
    if change == "label":
        data.annotations[0].points[0] += 1
    if change == "picture":
        shutil.copy(data.annotations[0].image, data.annotations[1].image)
    assert content(train(data, checkpoint=file, **options)) == content(train(data, **options))


def test_other_detector_settings_do_not_cost_the_finished_stages(data, tmp_path, monkeypatch):
    train(data, QUICK, checkpoint=tmp_path / "checkpoint")
    monkeypatch.setattr(HistogramTrainer, "train", lambda *_: pytest.fail("A stage was trained again."))
    train(data, QUICK | {"detector": {"kind": "whole"}}, checkpoint=tmp_path / "checkpoint")


def test_a_checkpoint_never_replaces_another_kind_of_file(data, model, tmp_path):
    model.save(tmp_path / "model")
    (tmp_path / "notes").write_text("mine")
    for file in (tmp_path / "model", tmp_path / "notes"):
        before = file.read_bytes()
        with pytest.raises(LineamentError, match=file.name):
            train(data, QUICK, checkpoint=file)
        assert file.read_bytes() == before


def test_progress_goes_to_standard_error_and_can_be_silenced(data, capsys):
    train(data, QUICK)
    assert capsys.readouterr() == ("", "")
    train(data, QUICK, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert re.search(r"40 objects.*whole image.*stage 2.*error on 4 held-out", err, re.DOTALL)


def test_three_images_are_enough_and_objects_without_points_are_left_out(data):
    points = data.points[:4].copy()
    points[3] = np.nan
    model = train(with_points(data.subset(range(4)), points), QUICK)
    assert model.about["landmarks"]["data"].startswith("3 objects")


def test_data_that_cannot_be_trained_on_is_refused(data, tmp_path):
    no_spot = data.points.copy()
    no_spot[:, 4] = np.nan
    absent = replace(data.annotations[0], image=tmp_path / "gone.png", origin="kites.csv:7")
    for faulty, message in [
        (data.subset([0, 1]), "at least 3"),
        (with_points(data, no_spot), "'spot' is missing in all"),
        (with_points(data, data.points * np.nan), "no usable point"),
        (replace(data, annotations=(*data.annotations, absent)), r"kites\.csv:7.*gone\.png"),
        (tmp_path / "gone.tps", r"gone\.tps"),
        ([1, 2], "file or folder"),
    ]:
        with pytest.raises(LineamentError, match=message):
            train(faulty, QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed is -1"),
        ({"seed": 0.5}, r"seed is 0\.5"),
        ({"recipe": QUICK | {"detector": {"kind": "face"}}}, "finds none"),
        ({"recipe": {"stages": [{"kind": "crop", "size": 512, "margin": 2}]}}, "within 1024"),
    ],
)
def test_options_that_cannot_work_are_refused(data, options, message):
    with pytest.raises(LineamentError, match=message):
        train(data.subset(range(4)), **options)


def test_a_test_split_is_not_trained_on(data):
    marked = [
        replace(a, labels={"split": "test" if i < 15 else "train"}) for i, a in enumerate(data.annotations)
    ]
    model = train(replace(data, annotations=tuple(marked)), QUICK)
    assert model.about["landmarks"]["data"].startswith("25 objects")
