import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineament.tracking.smoothing import Smoother

SIZE = 200
LIDS = [37, 38, 43, 44]


def smoothed(truth, noise=0.3, rate=30, size=SIZE):
    measured = (truth + np.random.default_rng(0).normal(0, noise, truth.shape)).astype(np.float32)
    smoother = Smoother(measured[0])
    return np.array([measured[0], *(smoother.update(m, float(size), 1 / rate) for m in measured[1:])])


def steps(shapes):
    return np.linalg.norm(np.diff(shapes, axis=0), axis=-1).mean()


@pytest.mark.parametrize("noise", [0.1, 0.3, 0.8])
@pytest.mark.parametrize("points", [1, 68])
def test_still_points_lose_most_of_their_jitter_and_do_not_drift(noise, points):
    result = smoothed(np.zeros((300, points, 2)), noise)
    assert steps(result) < 0.2 * noise * np.pi**0.5
    assert abs(result[-100:].mean(0)).max() < noise


@pytest.mark.parametrize("shaken", [False, True])
def test_a_blink_keeps_its_depth_and_its_frame_while_the_rest_stays_still(shaken):
    truth = np.zeros((90, 68, 2))
    truth[:60] += shaken * np.random.default_rng(1).normal(0, 10, (60, 1, 2))
    truth[75:78, LIDS, 1] = np.array([[3], [7], [3]])
    result = smoothed(truth)
    assert result[75:79, LIDS, 1].mean(1) == pytest.approx([3, 7, 3, 0], abs=1.6 if shaken else 0.7)
    assert result[76, LIDS, 1].mean() > 6
    assert steps(np.delete(result, LIDS, 1)[74:80]) < 0.1


@pytest.mark.parametrize(("speed", "frames"), [(1, 1), (3, 0.2), (20, 0.02)])
def test_the_faster_the_motion_the_less_the_lag(speed, frames):
    truth = np.zeros((60, 68, 2))
    truth[30:, :, 0] = speed * np.arange(1, 31)[:, None]
    assert abs((truth - smoothed(truth))[30:, :, 0].mean()) / speed < frames


def test_a_shift_below_the_noise_is_caught_up_with_in_the_same_time_at_any_frame_rate():
    ends = [
        smoothed(np.array([[[0, 0]]] + [[[0.02, 0]]] * (rate // 2)), 0, rate)[-1, 0, 0] for rate in (10, 60)
    ]
    assert ends[0] == pytest.approx(ends[1], rel=0.02)
    assert 0.01 < ends[0] < 0.02


def test_the_scale_of_the_picture_does_not_matter():
    truth = np.random.default_rng(2).normal(0, 0.5, (40, 5, 2)).cumsum(0)
    assert smoothed(8 * truth, 0, size=8 * SIZE) == pytest.approx(8 * smoothed(truth, 0), abs=1e-3)


def test_a_missing_point_stays_missing_and_returns_where_it_is_seen():
    truth = np.zeros((8, 2, 2))
    truth[2:4, 0], truth[4:, 0] = np.nan, 0.5
    assert smoothed(truth, 0) == pytest.approx(truth, nan_ok=True)


@given(st.lists(st.floats(-1e4, 1e4, width=32), min_size=2, max_size=30))
def test_a_point_never_overshoots(places):
    result = smoothed(np.array(places).repeat(2).reshape(-1, 1, 2), 0)[:, 0, 0]
    low, high = np.sort([result[:-1], places[1:]], axis=0)
    assert ((low - 0.01 <= result[1:]) & (result[1:] <= high + 0.01)).all()
