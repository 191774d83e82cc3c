"""A still face is fitted by the last stages alone, and that must not show."""

import numpy as np
import pytest
from clips import portrait, scene
from PIL import Image

from lineament import Tracker
from lineament.model.cascade import Cascade


@pytest.fixture
def whole_fits(monkeypatch):
    calls, run = [], Cascade.run
    monkeypatch.setattr(Cascade, "run", lambda *given: calls.append(0) or run(*given))
    return calls


def opened(pixels):
    """The portrait with its jaw dropped by that much."""
    head = np.array(portrait())
    head[103 + pixels :, 35:100], head[103 : 103 + pixels, 45:90] = (
        head[103 : -pixels or None, 35:100].copy(),
        30,
    )
    return Image.fromarray(head)


@pytest.mark.parametrize("model", ["mesh", "accurate", "fast"])
def test_a_still_face_seldom_needs_the_whole_cascade(model, whole_fits):
    tracker = Tracker(model, max_faces=1, smooth=False)
    shapes = np.array([tracker.update(scene((20, 40)))[0].points for _ in range(50)])
    assert len(whole_fits) <= 13
    assert np.linalg.norm(shapes[10:] - shapes[5], axis=-1).mean(1).max() < 0.5


@pytest.mark.parametrize("model", ["mesh", "accurate"])
@pytest.mark.parametrize("change", ["jump", "mouth"])
def test_a_sudden_change_is_followed_in_its_first_frame(model, change):
    after = scene((29, 45)) if change == "jump" else scene((20, 40), head=opened(12))
    tracker = Tracker(model, smooth=False)
    for _ in range(10):
        [before] = tracker.update(scene((20, 40)))
    [face], [expected] = tracker.update(after), tracker.model.detect(after)
    moved = np.linalg.norm(expected.points - before.points, axis=1)
    assert moved.max() > 5
    assert (
        np.linalg.norm(face.points - expected.points, axis=1)[moved > 5].mean()
        < 0.25 * moved[moved > 5].mean()
    )


def test_a_lost_shortcut_of_one_face_costs_the_other_nothing(whole_fits):
    tracker = Tracker(max_faces=2, smooth=False)
    for k in range(30):
        left, right = tracker.update(scene((20, 40), (240 + 9 * (k % 2), 40)))
    assert sorted(track.pace.offer() is None for track in tracker._tracks) == [False, True]
    assert abs(abs(left.points - right.points)[:, 0].mean() - 229) < 1
