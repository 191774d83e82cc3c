"""What a face gives once its points have depth."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from heads import FIRST, HEAD, REST, head, rotation
from hypothesis import given
from hypothesis import strategies as st

import lineament
from lineament import LineamentError
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68, LFW_10
from lineament.shapes import metrics
from lineament.shapes.pose import head_poses, head_rotations
from lineament.stages.stage import ShapeBatch


def test_a_model_of_three_dimensions_gives_flat_points_and_their_depths(monkeypatch):
    image, boxes, flat = np.zeros((99, 99), np.uint8), [(0, 0, 50, 50), (9, 9, 80, 80)], ShapeBatch.points
    model = lineament.load("fast")
    plain = model.predict(image, boxes)[1]
    monkeypatch.setattr(
        ShapeBatch, "points", lambda batch: flat(batch)[..., [0, 1, 0]] * np.float32([1, 1, -1])
    )
    deep = pickle.loads(pickle.dumps(model.predict(image, boxes)[1]))
    np.testing.assert_array_equal(deep.points, plain.points)
    np.testing.assert_array_equal(deep.points_3d, np.column_stack([plain.points, -plain.points[:, 0]]))


@pytest.mark.parametrize(
    "ask", [lambda f: f.points_3d, lambda f: f.visible, lambda f: f.points_68, lambda f: f.save_obj("a.obj")]
)
def test_asking_for_what_a_model_lacks_names_the_one_that_has_it(ask):
    with pytest.raises(LineamentError, match="mesh"):
        ask(replace(head(shape=REST[:10], layout=LFW_10), depths=None))


def test_the_68_points_are_the_named_ones_or_weighted_sums():
    face = head(30)
    np.testing.assert_array_equal(face.points_68, face.points[FIRST : FIRST + 68])
    shape = REST.copy()
    shape[0] = np.nan
    mixed = head(30, shape=shape, layout=replace(HEAD, to_68=[[(1, 0.25), (2, 0.75)], *[[(5, 1)]] * 67]))
    np.testing.assert_allclose(mixed.points_68[:2], [[0.25, 0.75] @ face.points[1:3], face.points[5]])


@given(st.floats(-55, 55), st.booleans(), st.floats(-60, 60), st.floats(-179, 179))
def test_the_pose_is_exact_from_the_front_and_from_behind(yaw, behind, pitch, roll):
    yaw += 180 * behind
    off = np.subtract(head(yaw, pitch, roll).pose, [yaw, pitch, roll])
    np.testing.assert_allclose((off + 180) % 360, 180, atol=0.01)


def test_it_has_the_signs_of_the_pose_from_flat_points():
    face = head(35, -20, 50)
    np.testing.assert_allclose(replace(face, depths=None).pose, face.pose, atol=0.05)


@pytest.mark.parametrize("pitch", [0, 20])
def test_through_full_profile_noise_swings_no_angle(pitch):
    yaws = np.arange(60, 120.1, 0.5)
    points = np.array([head(yaw, pitch, 10).points_3d for yaw in yaws])
    poses = head_poses(points + np.random.default_rng(0).normal(0, 2, points.shape), HEAD)
    assert abs(poses[:, 0] - yaws).max() < 1
    assert abs(np.diff(poses, axis=0)).max() < 3
    for yaw, pose in zip(yaws, poses, strict=True):
        assert abs(rotation(*pose) - rotation(yaw, pitch, 10)).max() < np.radians(2.5)


@given(st.floats(70, 110), st.floats(-40, 40), st.floats(-80, 80))
def test_in_profile_too_turning_the_picture_changes_only_the_roll(yaw, pitch, roll):
    np.testing.assert_allclose(
        np.subtract(head(yaw, pitch, roll).pose, head(yaw, pitch).pose), [0, 0, roll], atol=0.01
    )


def test_rotations_are_exact_in_profile_and_survive_missing_points():
    points = np.array([head(90, 25, -10).points_3d] * 4)
    points[1, :100], points[2], points[3] = np.nan, np.nan, 5
    found = head_rotations(points, HEAD)
    np.testing.assert_allclose(found[:2], [rotation(90, 25, -10)] * 2, atol=1e-5)
    assert np.isnan(found[2:]).all() and np.isnan(head_poses(points, HEAD)[2:]).all()


def test_ratios_and_the_size_for_errors_hold_as_the_head_turns():
    front, side = head(), head(90, 20, 30)
    np.testing.assert_allclose(side.aspect_ratios, front.aspect_ratios, rtol=1e-3)
    sizes = metrics.object_sizes(np.array([front.points_3d, side.points_3d]), HEAD, HEAD.normaliser)
    np.testing.assert_allclose(sizes, 120, rtol=1e-3)


@pytest.mark.parametrize("yaw", [20, 90, 110])
def test_the_plain_crop_stays_upright_in_profile(yaw):
    (a, _, _), (b, _, _) = head(yaw, 0, 25).align_transform()
    assert np.degrees(np.arctan2(b, a)) == pytest.approx(-25, abs=0.01)


@pytest.mark.parametrize("style", ["arcface", "dlib", "ffhq"])
def test_depth_and_gaze_do_not_move_a_crop_for_recognition(style):
    glancing = REST.copy()
    glancing[-10:, 0] += 0.05
    flat = replace(head(30), depths=None)
    np.testing.assert_allclose(head(30, shape=glancing).align_transform(style), flat.align_transform(style))


@pytest.mark.parametrize("angles", [(40, 0, 0), (-35, 15, 60), (0, -25, 0)])
def test_the_ratios_of_flat_points_hold_too(angles):
    shape = mean_face().copy()
    shape[[40, 41, 46, 47, 65, 66, 67]] = shape[[38, 37, 44, 43, 63, 62, 61]] + [0, 0.08, 0]
    front, turned = (replace(head(*own, shape=shape, layout=FACE_68), depths=None) for own in ((), angles))
    assert front.aspect_ratios.left_eye == pytest.approx(
        0.08 / np.hypot(*(shape[45] - shape[42])[:2]), rel=1e-3
    )
    np.testing.assert_allclose(turned.aspect_ratios, front.aspect_ratios, rtol=0.01)
