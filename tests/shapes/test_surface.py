from dataclasses import replace

import numpy as np
import pytest
from heads import FIRST, HEAD, REST, SURFACE, head

from lineament import Layout, LineamentError
from lineament.shapes.surface import visible_points


def seen(face, *names):
    return [bool(face.visible[HEAD.select(name)]) for name in names]


def test_from_the_front_the_whole_surface_shows_and_from_behind_nothing():
    assert head().visible[:SURFACE].all()
    assert not head(180).visible.any()


def test_a_turn_hides_the_far_side():
    assert seen(head(80), "right_eye_outer", "nose_tip", "left_eye_outer") == [True, True, False]
    assert seen(head(-80), "right_eye_outer", "nose_tip", "left_eye_outer") == [False, True, True]


def test_the_nose_hides_a_cheek_that_faces_the_camera():
    flat = REST.copy()
    flat[:, 2] = -np.sqrt(1 - (REST[:, :2] ** 2).sum(1))
    assert seen(head(50, shape=flat), "+0.3+0.0") == [True]
    assert seen(head(50), "+0.3+0.0", "+0.3+0.5") == [False, True]


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_a_ray_through_every_triangle(seed):
    points = head(*np.random.default_rng(seed).uniform(-100, 100, 3)).points_3d.astype(float)
    corners = points[np.array(HEAD.triangles)]
    towards = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] < 0
    flat = np.concatenate([corners[..., :2], np.ones((len(corners), 3, 1))], -1)
    shares = np.column_stack([points[:, :2], np.ones(len(points))]) @ np.linalg.inv(flat)
    in_front = np.where((shares >= 0).all(-1), points[:, 2] - (shares @ corners[..., 2:])[..., 0], 0).max(0)
    facing = np.isin(range(len(points)), np.array(HEAD.triangles)[towards])
    # Within a few pixels, surfaces only touch.
    decided = ((in_front < 1) | (in_front > 8))[:SURFACE]
    expected = (facing & (in_front < 1))[:SURFACE]
    np.testing.assert_array_equal(visible_points(points, HEAD)[:SURFACE][decided], expected[decided])
    assert decided.mean() > 0.9


def test_an_iris_shows_between_the_lids_of_an_eye_that_faces_the_camera():
    assert seen(head(), "iris_0", "iris_1", "iris_2", "iris_5") == [True, True, False, True]
    assert seen(head(85), "iris_0", "iris_5") == [True, False]
    wink = REST.copy()
    wink[[FIRST + 37, FIRST + 38]] = REST[[FIRST + 41, FIRST + 40]] - [0, 0.002, 0]
    assert seen(head(shape=wink), "iris_0", "iris_5") == [False, True]


@pytest.mark.filterwarnings("error")
def test_a_missing_point_is_not_visible_and_spoils_no_other():
    shape = REST.copy()
    shape[[FIRST + 30, SURFACE]] = np.nan
    assert seen(head(shape=shape), "nose_tip", "iris_0", "chin", "iris_5") == [False, False, True, True]
    assert not head(shape=REST * np.nan).visible.any()


def test_a_layout_without_triangles_says_so():
    with pytest.raises(LineamentError, match=r"no triangles.*mesh"):
        visible_points(np.zeros((3, 3)), Layout(["a", "b", "c"], dimensions=3))


def test_an_obj_file_stands_upright_and_faces_its_viewer(tmp_path):
    head().save_obj(tmp_path / "head.obj")
    rows = [line.split() for line in (tmp_path / "head.obj").read_text().splitlines()]
    vertices, faces = (np.array([row[1:] for row in rows if row[0] == kind], float) for kind in "vf")
    np.testing.assert_allclose(vertices, (REST - REST.mean(0)) * [200, -200, -200], atol=0.01)
    a, b, c = vertices[faces.astype(int).T - 1]
    assert len(a) == len(HEAD.triangles) and (np.cross(b - a, c - a)[:, 2] > 0).all()


def test_obj_overwrites_no_other_kind_of_file_and_writes_no_missing_point(tmp_path):
    (tmp_path / "photo.jpg").write_text("mine")
    with pytest.raises(LineamentError, match=r"ends in \.obj"):
        head().save_obj(tmp_path / "photo.jpg")
    with pytest.raises(LineamentError, match="missing points"):
        replace(head(), depths=np.full(len(HEAD), np.nan)).save_obj(tmp_path / "a.obj")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
