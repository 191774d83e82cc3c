import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from benchmarks.mean_face import factorise
from lineament import Layout, LineamentError
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68, LFW_10
from lineament.shapes import geometry
from lineament.shapes.pose import head_poses


def turned(shape, yaw=0, pitch=0, roll=0):
    """With y down and z away, turning to the picture's right and looking up are negative rotations."""
    return Rotation.from_euler("xyz", [-pitch, -yaw, roll], degrees=True).apply(np.array(shape))


def pose(points, layout=FACE_68):
    return head_poses(points[None, :, :2] * 150 + 400, layout)[0]


@pytest.fixture(scope="module")
def training_points(data_folder):
    files = sorted((data_folder / "300w" / "train").glob("*.pts"))
    return np.array([np.loadtxt(file, skiprows=3, max_rows=68) for file in files])


@given(st.floats(-75, 75), st.floats(-50, 50), st.floats(-179, 179))
def test_a_known_rotation_is_recovered(yaw, pitch, roll):
    np.testing.assert_allclose(pose(turned(mean_face(), yaw, pitch, roll)), [yaw, pitch, roll], atol=0.05)


def test_the_signs_are_nose_to_the_right_nose_up_and_clockwise():
    right, up = mean_face().copy(), mean_face().copy()
    right[28:36, 0] += 0.1
    up[28:36, 1] -= 0.1
    assert pose(right)[0] > 5 and pose(up)[1] > 5
    assert pose(geometry.apply(geometry.similarity(1 + 1j), mean_face()[:, :2]))[2] == pytest.approx(45)


@pytest.mark.parametrize("angles", [(0, 0, 0), (30, 0, 0), (-40, 15, 20), (10, -25, -60)])
def test_another_head_seen_in_perspective_with_noise_is_within_a_few_degrees(angles):
    rng = np.random.default_rng(0)
    head = turned(mean_face() * [0.95, 1.05, 0.9] + rng.normal(0, 0.015, (68, 3)), *angles)
    # A camera at about 70 cm.
    np.testing.assert_allclose(pose(head / (1 + head[:, 2:] / 8)), angles, atol=6)


def test_an_open_mouth_and_shut_eyes_move_the_pose_by_under_a_degree():
    head = mean_face().copy()
    head[[*range(4, 13), *range(55, 60), 65, 66, 67], 1] += 0.4
    head[[48, 54, 60, 64], 1] += 0.15
    head[[37, 38, 43, 44]] = head[[41, 40, 47, 46]]
    np.testing.assert_allclose(pose(turned(head, 20, -10, 5)), [20, -10, 5], atol=1)


@pytest.mark.filterwarnings("error")
def test_missing_points_are_passed_over_until_too_few_are_left():
    points = np.stack([turned(mean_face(), 25, 10)[:, :2]] * 4)
    points[0, :29] = points[1, :44] = points[2] = np.nan
    points[3] = 7
    poses = head_poses(points, FACE_68)
    np.testing.assert_allclose(poses[0], [25, 10, 0], atol=0.05)
    assert np.isnan(poses[1:]).all()
    assert head_poses(points[:0], FACE_68).shape == (0, 3)


def test_a_layout_without_face_names_is_refused():
    with pytest.raises(LineamentError, match="custom layout gives no head pose"):
        pose(mean_face(), Layout.numbered(68))


def test_yaw_follows_the_pose_classes_of_lfw(data_folder):
    lines = (data_folder / "lfw" / "lfw_ffd_ann.txt").read_text().splitlines()
    table = np.array([line.split()[5:27] for line in lines if ".jpg" in line], float)
    # LFW counts towards the picture's left.
    classes, poses = -table[:, 0], head_poses(table[:, 2:].reshape(-1, 10, 2), LFW_10)
    medians = [np.median(poses[classes == k, 0]) for k in range(-2, 3)]
    assert (np.diff(medians) > 4).all()
    assert abs(np.median(poses[classes == 0], axis=0)).max() < 2
    assert (np.sign(poses[:, 0]) == np.sign(classes))[abs(classes) == 2].mean() > 0.95


def test_the_typical_training_face_is_frontal_and_its_mirror_image_has_the_mirrored_pose(training_points):
    poses = head_poses(training_points, FACE_68)
    assert abs(np.median(poses, axis=0)).max() < 2
    mirrored = head_poses(training_points[:, list(FACE_68.mirror)] * [-1, 1], FACE_68)
    np.testing.assert_allclose(mirrored, poses * [-1, 1, -1], atol=0.05)


def test_the_mean_face_is_what_its_script_makes(training_points):
    np.testing.assert_allclose(factorise(training_points), mean_face(), atol=1e-3)


def test_the_factorisation_recovers_a_known_depth_from_flat_views():
    head = mean_face() * [1, 1, 0.7]
    views = [turned(head, yaw, pitch, yaw / 2)[:, :2] for yaw in range(0, 41, 10) for pitch in (-15, 0, 15)]
    np.testing.assert_allclose(pdist(factorise(np.array(views))), pdist(head), atol=1e-3)
