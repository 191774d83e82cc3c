import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from drawn import RECIPE, kites
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lineament import Face, Layout, LineamentError, load, read_dataset
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68
from lineament.datasets.dataset import Annotation, Dataset
from lineament.evaluation.matching import match_objects
from lineament.evaluation.measuring import cross_validate, evaluate

KITE = Layout(("nose", "tail", "fin"))
SHAPE = np.array([(10, 20), (110, 20), (60, 50)], np.float32)  # 100 px long
BELOW = SHAPE + np.float32([0, 100])
BOX = (10, 20, 110, 50)


@dataclass
class Fixed:
    """A model that detects the given shapes in every image, and places SHAPE 1 px right of any box."""

    shapes: list
    layout: Layout = KITE

    def _face(self, points):
        return Face(np.float32(points), BOX, 1.0, np.ones(len(points)), self.layout)

    def detect(self, image):
        return [self._face(points) for points in self.shapes]

    def predict(self, image, boxes):
        return [self._face(SHAPE + box[:2] - (9, 20)) for box in boxes]


@pytest.fixture
def labelled(tmp_path):
    """Makes a data set from one list of shapes for each image."""

    def make(*images, box=None, layout=KITE):
        annotations = []
        for i, shapes in enumerate(images):
            Image.new("L", (300, 300)).save(path := tmp_path / f"{i}.png")
            annotations += [Annotation(path, np.float32(points), box) for points in shapes]
        return Dataset(tuple(annotations), layout, "kites.csv")

    return make


def test_a_single_point_is_measured_against_its_box_or_else_its_image(labelled):
    one = Layout(("spot",))
    model = Fixed([[(53, 40)]], one)
    assert evaluate(model, labelled([[(50, 40)]], layout=one)).mean_error == pytest.approx(3 / 300)
    boxed = labelled([[(50, 40)]], box=(20, 20, 80, 80), layout=one)
    assert evaluate(model, boxed, detect=True).mean_error == pytest.approx(3 / 60)


def test_the_figures_follow_from_the_errors_of_the_points(labelled):
    report = evaluate(Fixed([SHAPE + np.array([(0, 1), (0, 2), (0, 6)])]), labelled([SHAPE]))
    assert (report.normaliser, report.threshold) == ("length", 0.05)
    assert report.error_by_point == pytest.approx({"nose": 0.01, "tail": 0.02, "fin": 0.06})
    figures = report.mean_error, report.within, report.failure_rate, report.auc
    assert figures == pytest.approx((0.03, 2 / 3, 0, 0.4))
    assert "3.00%  of the object's length" in str(report)


def test_the_datas_boxes_are_used_unless_detection_is_asked_for(labelled):
    model, data = Fixed([SHAPE + np.array([0, 4])]), labelled([SHAPE], box=BOX)
    from_boxes, detected = evaluate(model, data), evaluate(model, data, detect=True)
    assert (from_boxes.mean_error, from_boxes.detected) == pytest.approx((0.01, 0))
    assert (detected.mean_error, detected.detected) == pytest.approx((0.04, 1))
    assert evaluate(model, data, normaliser="box").mean_error == pytest.approx(1 / 3000**0.5)


def test_an_image_may_mix_objects_with_and_without_boxes(labelled):
    data = labelled([SHAPE, BELOW])
    data = replace(data, annotations=(replace(data.annotations[0], box=BOX), data.annotations[1]))
    report = evaluate(Fixed([BELOW, SHAPE]), data)
    assert (report.errors[:, 0].tolist(), report.unlabelled) == (pytest.approx([0.01, 0]), 0)


def test_a_missed_object_is_a_failure_and_a_stray_detection_does_not_stand_in_for_it(labelled):
    report = evaluate(Fixed([SHAPE + 180, BELOW]), labelled([SHAPE, BELOW]))
    assert (report.missed.tolist(), report.unlabelled) == ([True, False], 1)
    assert (report.failure_rate, report.within, report.auc) == (0.5, 0.5, 0.5)


def test_a_model_that_finds_nothing_has_no_mean_error_and_fails_everything(labelled):
    figures = json.loads(json.dumps(evaluate(Fixed([]), labelled([SHAPE])).as_dict(), allow_nan=False))
    assert [figures[key] for key in ("mean_error", "failure_rate", "auc", "missed")] == [None, 1, 0, 1]


def test_a_point_that_the_model_leaves_out_fails_its_object_unless_the_label_lacks_it_too(labelled):
    partial = np.where([[False], [False], [True]], np.nan, SHAPE)
    report = evaluate(Fixed([partial]), labelled([SHAPE], [partial]))
    assert (report.failure_rate, report.within, report.unplaced_points) == (0.5, 0.8, 1)
    assert report.worst(1) == [0]


def test_swapped_labels_come_first_among_the_worst_cases(labelled):
    report = evaluate(Fixed([SHAPE]), labelled([SHAPE + 1], [SHAPE[[1, 0, 2]]], [SHAPE + 3]))
    assert report.worst(5) == [1, 2, 0]


def test_an_object_without_the_normalisers_points_is_counted_as_not_scored(labelled):
    face = mean_face()[:, :2] * 100 + 120
    profile = np.where(np.arange(68)[:, None] == 36, np.nan, face)
    model = Fixed([face], FACE_68)
    report = evaluate(model, labelled([face], [profile], layout=FACE_68))
    assert (report.normaliser, report.as_dict()["unscored"], report.failure_rate) == ("outer_eyes", 1, 0)
    assert "Not scored" in str(report)
    with pytest.raises(LineamentError, match="another normaliser"):
        evaluate(model, labelled([profile], layout=FACE_68))


@given(st.permutations(range(5)), st.integers(0, 5))
def test_each_result_is_matched_to_its_own_object_in_any_order(order, count):
    truth = np.array([SHAPE + np.array([0, 30 * i]) for i in range(5)])
    results, objects = match_objects(truth[order[:count]] + 2, truth, np.full(5, 100))
    assert (results.tolist(), objects.tolist()) == (list(range(count)), order[:count])


def test_points_are_matched_by_name_and_the_model_may_have_more(labelled):
    model = Fixed([[(0, 0), *SHAPE[::-1]]], Layout(("string", "fin", "tail", "nose")))
    assert evaluate(model, labelled([SHAPE])).mean_error == 0


@pytest.mark.parametrize("names", [("0", "1", "2"), ("1", "2", "3"), ("p1", "p2", "p3")])
def test_points_that_are_only_numbered_are_matched_by_position(labelled, names):
    assert evaluate(Fixed([SHAPE]), labelled([SHAPE], layout=Layout(names))).mean_error == 0
    assert (
        evaluate(Fixed([SHAPE], Layout(names)), labelled([SHAPE], layout=Layout.numbered(3))).mean_error == 0
    )


@pytest.mark.parametrize(
    ("own", "datas", "message"),
    [
        (Layout(("nose", "tail", "wing")), KITE, "lacks 1 of the points in kites.csv, such as 'fin'"),
        (FACE_68, Layout.numbered(3), "has 68 points and kites.csv has 3"),
        (Layout.numbered(12), Layout.numbered(3), "has 12 points and kites.csv has 3"),
    ],
)
def test_a_model_of_other_points_is_refused(labelled, own, datas, message):
    with pytest.raises(LineamentError, match=message):
        evaluate(Fixed([], own), labelled([SHAPE], layout=datas))


@pytest.mark.parametrize("threshold", [8, 0, np.nan, "0.08"])
def test_a_threshold_that_is_no_fraction_is_refused(labelled, threshold):
    with pytest.raises(LineamentError, match=r"such as 0\.08"):
        evaluate(Fixed([]), labelled([SHAPE]), threshold=threshold)


def test_a_set_without_points_is_refused(labelled):
    with pytest.raises(LineamentError):
        evaluate(Fixed([SHAPE]), labelled([SHAPE * np.nan]))


def test_an_absent_image_stops_the_run_unless_it_is_to_be_skipped(labelled):
    data = labelled([SHAPE], [SHAPE])
    data.annotations[1].image.unlink()
    with pytest.raises(LineamentError, match=r"1\.png"):
        evaluate(Fixed([SHAPE]), data)
    assert evaluate(Fixed([SHAPE]), data, skip_absent=True).as_dict()["objects"] == 1


@pytest.fixture
def trained(monkeypatch):
    """Training becomes taking the mean shape; this lists the recipe of each run."""
    recipes = []

    def train(data, recipe, **_):
        recipes.append(recipe)
        return Fixed([data.points.mean(0)])

    monkeypatch.setattr("lineament.evaluation.measuring.train", train)
    return recipes


def test_cross_validation_scores_each_object_with_the_model_that_did_not_see_it(labelled, trained):
    data = labelled(*([SHAPE + np.array([shift, 0])] for shift in (0, 2, 10)))
    report = cross_validate(data, 3, recipe="fast")
    assert report.errors[:, 0] == pytest.approx([0.06, 0.03, 0.09])
    assert sorted(report.error_by_fold) == pytest.approx([0.03, 0.06, 0.09])
    assert trained == ["fast"] * 3


@pytest.mark.parametrize(
    "options", [{"folds": 1}, {"folds": 3}, {"normaliser": "outer_eyes"}, {"threshold": 5}]
)
def test_cross_validation_refuses_bad_settings_before_it_trains(labelled, trained, options):
    with pytest.raises(LineamentError):
        cross_validate(labelled([SHAPE], [SHAPE]), **{"folds": 2, **options})
    assert not trained


def test_the_bundled_model_is_scored_alike_from_boxes_and_from_its_detector(data_folder):
    data = read_dataset(data_folder / "300w" / "common").subset(range(0, 554, 14))
    boxed, found = evaluate(load(), data), evaluate(load(), data, detect=True)
    assert (boxed.normaliser, boxed.detected, found.detected) == ("outer_eyes", 0, 40)
    assert 0.02 < boxed.mean_error < 0.04
    assert found.mean_error == pytest.approx(boxed.mean_error, rel=0.1)


def test_cross_validation_with_real_training_puts_swapped_labels_first(tmp_path):
    data = kites(tmp_path, 40, 0)
    data.annotations[17].points[[0, 4]] = data.annotations[17].points[[4, 0]]
    report = cross_validate(data, 2, recipe=RECIPE)
    assert report.worst(1) == [17]
    assert np.median(report.errors) < 0.03


@pytest.mark.parametrize("layout", [FACE_68, Layout.numbered(68), Layout(FACE_68.names[36:])])
def test_a_dense_model_is_measured_by_its_68_points(labelled, layout):
    dense = Layout(Layout.numbered(136).names, to_68=[[(i, 0.5), (68 + i, 0.5)] for i in range(68)])
    face = mean_face()[:, :2] * 100 + 120
    model = Fixed([np.concatenate([face, face + np.array([4, 0])])], dense)
    report = evaluate(model, labelled([face[-len(layout) :]], layout=layout))
    assert (report.normaliser, report.mean_error) == ("outer_eyes", pytest.approx(0.02, rel=1e-3))


def test_a_model_may_be_named(labelled):
    data = labelled([mean_face()[:, :2] * 100 + 120], box=(40, 50, 200, 220), layout=FACE_68)
    assert evaluate("fast", data).mean_error == evaluate(load("fast"), data).mean_error > 0
    with pytest.raises(LineamentError, match="model first"):
        evaluate(data, "fast")


def test_labels_with_depth_keep_their_size_in_profile(labelled, tmp_path):
    profile = mean_face()[:, ::-1] * 100 + 120
    model = Fixed([profile[:, :2] + [0, 3]], FACE_68)
    report = evaluate(model, labelled([profile], layout=replace(FACE_68, dimensions=3)))
    assert report.mean_error == pytest.approx(0.03, rel=1e-3)
    report.save_html(tmp_path / "page.html")
    assert "3.00%" in (tmp_path / "page.html").read_text(encoding="utf-8")
