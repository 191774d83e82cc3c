"""Landmarks from a box."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lineament import LineamentError
from lineament.shapes import geometry


def test_a_face_has_the_promised_form(bundled, portrait):
    [face] = bundled.predict(portrait, [(175, 110, 360, 330)])
    assert face.box == (175, 110, 360, 330)
    assert (face.points.shape, face.points.dtype, face.point_scores.shape) == ((68, 2), np.float32, (68,))
    assert type(face.score) is float
    assert 0.5 < face.score <= 1
    assert 0 <= face.point_scores.min() <= face.point_scores.max() <= 1
    assert face["right_eye"][:, 0].max() < face["nose_tip"][0] < face["left_eye"][:, 0].min()


def test_unseen_faces_are_fitted_well(bundled, labelled, error):
    pairs = [(bundled.predict(pixels, [box])[0].points, true) for pixels, box, true in labelled]
    assert np.mean([error(*pair) for pair in pairs]) < 0.04


def test_faces_come_in_order_and_do_not_depend_on_each_other(bundled, portrait, hopper):
    boxes = hopper.box + np.random.default_rng(0).normal(0, 30, (21, 4))
    for box, face in zip(boxes, bundled.predict(portrait, boxes), strict=True):
        [alone] = bundled.predict(portrait, box)
        assert face.box == tuple(box)
        np.testing.assert_allclose(face.points, alone.points, atol=1e-3)
        assert face.score == pytest.approx(alone.score, abs=1e-6)


@pytest.mark.parametrize("boxes", [[], (), np.empty((0, 4))])
def test_no_boxes_give_no_faces(default, portrait, boxes):
    assert default.predict(portrait, boxes) == []


@pytest.mark.parametrize(
    ("shift", "size"),
    [
        *[(shift, (1, 1)) for shift in [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1), (0.1, -0.1)]],
        *[((0, 0), size) for size in [(0.8, 0.8), (1.3, 1.3), (1.25, 0.85), (0.8, 1.3)]],
    ],
)
def test_another_detector_s_box_gives_nearly_the_same_points(bundled, labelled, error, shift, size):
    moved = []
    for pixels, box, _ in labelled:
        sides = box[2:] - box[:2]
        centre, half = geometry.box_centre(box) + sides * shift, sides * size / 2
        usual, other = bundled.predict(pixels, [box, [*centre - half, *centre + half]])
        moved.append(error(other.points, usual.points))
    assert np.median(moved) < 0.015
    assert np.mean(moved) < 0.02


def test_points_outside_the_picture_are_not_clipped(bundled, labelled, error):
    outside, errors = [], []
    for pixels, box, true in labelled:
        left = int(true[:, 0].min() + 0.15 * (box[2] - box[0]))
        [face] = bundled.predict(pixels[:, left:], [box - [left, 0, left, 0]])
        outside.append(face.points[:, 0].min() < -2)
        errors.append(error(face.points + np.array([left, 0]), true))
    assert np.mean(outside) > 0.8
    assert np.mean(errors) < 0.06


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((50, 60, 50, 200), r"\(50, 60, 50, 200\) is empty"),
        ((200, 60, 50, 200), r"\(200, 60, 50, 200\).*reversed"),
        ((50, 200, 90, 60), r"\(50, 200, 90, 60\).*reversed"),
        ((50, np.nan, 90, 200), r"\(50, nan, 90, 200\)"),
        ((50, 60, np.inf, 200), r"\(50, 60, inf, 200\)"),
        ((600, 60, 700, 200), r"\(600, 60, 700, 200\) lies outside the 512 x 600"),
        ((50, -90, 90, -10), r"\(50, -90, 90, -10\) lies outside"),
        ((0.3, 0.2, 0.7, 0.6), r"\(0.3, 0.2, 0.7, 0.6\).*pixels"),
        ((1, 2, 3), "x1, y1, x2, y2"),
        (("a", "b", "c", "d"), "x1, y1, x2, y2"),
        ((1, 2, 3, 10**400), "x1, y1, x2, y2"),
        (None, "x1, y1, x2, y2"),
    ],
)
def test_a_bad_box_is_shown(default, portrait, box, message):
    with pytest.raises(LineamentError, match=message):
        default.predict(portrait, [(10, 10, 90, 90), box])


@pytest.mark.parametrize("box", [(-1e7, -1e7, 1e7, 1e7), (200, 200, 202, 202), (200, 0, 200.01, 9999)])
def test_an_absurd_box_gives_finite_points_and_a_low_score(bundled, portrait, box):
    [face] = bundled.predict(portrait, [box])
    assert np.isfinite(face.points).all()
    assert face.score < 0.5


def test_a_box_on_a_wall_scores_low(bundled, portrait):
    rng = np.random.default_rng(0)
    walls = [np.full((200, 200), level) for level in (0, 128, 255)]
    walls += [rng.normal(128, spread, (200, 200)).clip(0, 255) for spread in (1, 50)]
    for wall in (*walls, portrait[:200, :160], portrait[400:]):
        assert bundled.predict(wall, [(20, 30, 140, 170)])[0].score < 0.2


def test_boxes_on_real_backgrounds_score_low(bundled, data_folder):
    files = sorted((data_folder / "backgrounds" / "test").glob("*.jpg"))[::2]
    boxes = [(20, 20, 120, 140), (60, 40, 110, 100), (0, 0, 160, 180)]
    assert np.mean([face.score > 0.5 for file in files for face in bundled.predict(file, boxes)]) < 0.01


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_upside_down_or_on_its_side_is_never_confidently_wrong(bundled, labelled, error, turns):
    for pixels, box, true in labelled:
        marks = np.concatenate([true, box.reshape(2, 2)])
        for _ in range(turns):
            marks = np.column_stack([marks[:, 1], pixels.shape[1] - 1 - marks[:, 0]])
            pixels = np.rot90(pixels)
        [face] = bundled.predict(pixels, geometry.bounding_box(marks[68:]))
        assert face.score < 0.5 or error(face.points, marks[:68]) < 0.1


@pytest.mark.parametrize("level", [30, 220])
def test_covering_the_mouth_lowers_its_scores_and_leaves_the_eyes(bundled, labelled, level):
    falls, moves = [], []
    for pixels, box, true in labelled:
        unit = np.hypot(*(true[36] - true[45]))
        x1, y1, x2, y2 = (geometry.bounding_box(true[48:]) + unit * np.array([-2, -1, 2, 2]) / 10).astype(int)
        covered = pixels.copy()
        covered[y1:y2, x1:x2] = level
        before, after = (bundled.predict(image, [box])[0] for image in (pixels, covered))
        fall = before.point_scores - after.point_scores
        falls.append((fall[48:].mean(), fall[36:48].mean()))
        moves.append(np.linalg.norm(after.points - before.points, axis=1)[36:48].mean() / unit)
    mouth, eyes = np.mean(falls, axis=0)
    assert mouth > max(0.3, 10 * eyes)
    assert np.mean(moves) < 0.02


@given(st.integers(0, 300), st.integers(0, 300))
def test_shifting_the_image_shifts_the_points(default, portrait, hopper, error, x, y):
    shifted = np.pad(portrait, [(y, 0), (x, 0), (0, 0)])
    [face] = default.predict(shifted, [np.add(hopper.box, [x, y, x, y])])
    assert error(face.points - np.array([x, y]), hopper.points) < 0.01


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.77, 1.5, 2, 4.3])
def test_scaling_the_image_scales_the_points(bundled, portrait, hopper, error, scale):
    scaled = Image.fromarray(portrait).resize((round(512 * scale), round(600 * scale)), Image.LANCZOS)
    factors = np.divide(scaled.size, (512, 600))
    [face] = bundled.predict(scaled, [((np.reshape(hopper.box, (2, 2)) + 0.5) * factors - 0.5).ravel()])
    [usual] = bundled.predict(portrait, [hopper.box])
    back = (face.points + 0.5) / factors - 0.5
    assert error(back, usual.points) < 0.02
    assert abs((back - usual.points).mean(0)).max() < 0.8


def test_a_mirror_image_gives_the_mirrored_points(bundled, labelled, error):
    differences = []
    for pixels, box, _ in labelled:
        last = pixels.shape[1] - 1
        [face] = bundled.predict(pixels[:, ::-1], [(last - box[2], box[1], last - box[0], box[3])])
        back = (face.points * [-1, 1] + [last, 0])[list(face.layout.mirror)]
        differences.append(error(back, bundled.predict(pixels, [box])[0].points))
    assert np.mean(differences) < 0.025


def test_a_poor_fit_is_tried_again_from_where_it_ended_and_a_good_one_is_not(default, labelled, error):
    once, always = (replace(default, cascade=replace(default.cascade, retry=bar)) for bar in (0.0, 0.82))
    gains = []
    for pixels, box, points in labelled:
        astray = box + 0.4 * (box[2] - box[0]) * np.array([1, 0.5, 1, 0.5])
        [good, first], [same, second] = (model.predict(pixels, [box, astray]) for model in (once, always))
        assert good.point_scores.mean() < 0.82 or (good.points == same.points).all()
        assert second.point_scores.sum() >= first.point_scores.sum()
        assert second.box == first.box
        gains.append(error(first.points, points) - error(second.points, points))
    assert np.mean(gains) > 0.005
