import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from lineament import Layout, LineamentError
from lineament.core.layouts import BIOID_20, FACE_68, LFW_10
from lineament.shapes import geometry, metrics

TRUTH = np.random.default_rng(0).uniform(0, 100, (3, 68, 2))
OFF = np.array([3.0, 4.0])
nan, inf = np.nan, np.inf


def gap(first, second):
    return np.linalg.norm(first - second, axis=-1)


@pytest.mark.parametrize(
    ("normaliser", "layout", "sizes"),
    [
        ("outer_eyes", FACE_68, gap(TRUTH[:, 36], TRUTH[:, 45])),
        ("eye_centres", FACE_68, gap(TRUTH[:, 36:42].mean(1), TRUTH[:, 42:48].mean(1))),
        ("eye_centres", BIOID_20, gap(TRUTH[:, 0], TRUTH[:, 1])),
        ("eye_centres", LFW_10, gap(TRUTH[:, 0:2].mean(1), TRUTH[:, 6:8].mean(1))),
        ("box", FACE_68, np.ptp(TRUTH, axis=1).prod(1) ** 0.5),
        ("length", FACE_68, [pdist(points).max() for points in TRUTH]),
    ],
)
def test_an_error_is_a_distance_over_the_named_size(normaliser, layout, sizes):
    truth = TRUTH[:, : len(layout)]
    errors = metrics.point_errors(truth + OFF, truth, layout, normaliser)
    np.testing.assert_allclose(errors, np.outer(5 / np.array(sizes), np.ones(len(layout))))


def test_a_given_box_is_used_and_an_absent_one_is_the_box_round_the_points():
    boxes = np.array([[0, 0, 40, 10], [nan] * 4])
    errors = metrics.point_errors(TRUTH[:2] + OFF, TRUTH[:2], FACE_68, "box", boxes)
    np.testing.assert_allclose(errors[:, 0], [5 / 20, 5 / np.ptp(TRUTH[1], axis=0).prod() ** 0.5])


@given(
    st.complex_numbers(min_magnitude=0.1, max_magnitude=10),
    st.sampled_from(["outer_eyes", "eye_centres", "length"]),
)
def test_turning_and_scaling_the_picture_leaves_errors_alone(factor, normaliser):
    moved = [geometry.apply(geometry.similarity(factor, 9j), points) for points in (TRUTH + OFF, TRUTH)]
    expected = metrics.point_errors(TRUTH + OFF, TRUTH, FACE_68, normaliser)
    np.testing.assert_allclose(metrics.point_errors(*moved, FACE_68, normaliser), expected)


def test_missing_truth_is_nan_and_a_missing_prediction_is_infinite():
    truth, predicted = TRUTH.copy(), TRUTH.copy()
    truth[0, :2] = predicted[0, 1:3] = truth[1, 36] = nan
    truth[2, 36] = truth[2, 45]
    errors = metrics.point_errors(predicted, truth, FACE_68, "outer_eyes")
    np.testing.assert_array_equal(errors[0, :4], [nan, nan, inf, 0])
    assert np.isnan(errors[1:]).all()


def test_summaries_count_what_was_not_placed_and_leave_out_what_has_no_truth():
    errors = np.array([[0.01, 0.03], [0.06, nan], [0.01, inf], [inf, inf], [0.05, 0.35], [nan, nan]])
    assert metrics.mean_error(errors) == pytest.approx((0.02 + 0.06 + 0.01 + 0.2) / 4)
    assert metrics.rate_within(errors, 0.08) == pytest.approx(5 / 9)
    assert metrics.failure_rate(errors, 0.08) == pytest.approx(3 / 5)
    assert metrics.auc(errors, 0.08) == pytest.approx((0.75 + 0.25) / 5)


def test_the_auc_is_the_area_under_the_cumulative_curve():
    errors = np.random.default_rng(1).exponential(0.05, (200, 5))
    curve = [metrics.rate_within(errors.mean(1), x) for x in np.linspace(0, 0.08, 1000)]
    assert metrics.auc(errors, 0.08) == pytest.approx(np.mean(curve), abs=1e-3)


def test_nothing_to_score_is_never_an_error_of_zero():
    errors = np.full((2, 3), nan)
    assert np.isnan(
        [metrics.mean_error(errors), metrics.failure_rate(errors, 0.1), metrics.auc(errors, 0.1)]
    ).all()


def test_faces_default_to_their_eye_corners_and_other_objects_to_their_length():
    layouts = FACE_68, LFW_10, Layout.numbered(12)
    assert [layout.normaliser for layout in layouts] == ["outer_eyes", "outer_eyes", "length"]


@pytest.mark.parametrize(
    ("normaliser", "message"),
    [("ears", "Use outer_eyes"), ("outer_eyes", "left_eye_outer"), ("eye_centres", "eyes")],
)
def test_a_normaliser_that_does_not_apply_is_refused(normaliser, message):
    with pytest.raises(LineamentError, match=message):
        metrics.point_errors(TRUTH, TRUTH, Layout.numbered(68), normaliser)
