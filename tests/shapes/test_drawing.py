from dataclasses import replace

import numpy as np
import pytest
from heads import head
from scipy import ndimage

from lineament import Face, Layout, LineamentError
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68
from lineament.shapes.drawing import SURE, UNSURE, draw


def face(side, layout=FACE_68):
    """A face in the middle of a picture of this side."""
    points = (mean_face()[:, :2] * 0.4 + [0.5, 0.4]) * side
    return Face(points, tuple(np.array([0.15, 0.1, 0.85, 0.9]) * side), 0.9, np.ones(68), layout)


def drawn(side, *faces, **options):
    return np.asarray(draw(np.zeros((side, side), np.uint8), faces, **options))


def colour_at(pixels, point):
    return tuple(pixels[round(point[1]), round(point[0])])


def test_the_68_points_are_joined_and_other_layouts_are_dots():
    points = face(900).points
    lines, dots = drawn(900, face(900)), drawn(900, face(900, Layout.numbered(68)))
    assert {colour_at(pixels, point) for pixels in (lines, dots) for point in points} == {SURE}
    assert colour_at(lines, points[4:6].mean(0)) == SURE
    assert colour_at(dots, points[4:6].mean(0)) == colour_at(lines, points[21:23].mean(0)) == (0, 0, 0)


def test_low_point_scores_and_a_low_face_score_change_colour_separately():
    sure = face(900)
    covered = drawn(900, replace(sure, point_scores=np.where(np.arange(68) >= 48, 0.2, 0.9)))
    doubtful = drawn(900, replace(sure, score=0.2))
    places = sure["left_eye_outer"], sure["lower_lip"], sure.box[2:]
    assert [colour_at(covered, place) for place in places] == [SURE, UNSURE, SURE]
    assert [colour_at(doubtful, place) for place in places] == [SURE, SURE, UNSURE]


def test_a_dot_is_smooth_and_centred_between_pixels():
    dot = Face(np.array([[30.3, 40.7]]), (0, 0, 99, 99), 1, np.ones(1), Layout.numbered(1))
    ink = drawn(100, dot)[30:50, 20:40, 2] / 255
    ink[ink < 0.07] = 0  # the shadow
    centre = [ink.sum(axis) @ np.arange(20) / ink.sum() for axis in (0, 1)]
    np.testing.assert_allclose(centre, [10.3, 10.7], atol=0.1)


def test_lines_keep_their_weight_relative_to_the_face():
    small, large = (drawn(side, face(side))[..., 2].mean() for side in (400, 1600))
    assert large == pytest.approx(small, rel=0.25)


def test_the_input_is_left_alone_and_no_faces_give_a_plain_copy():
    image = np.full((80, 80, 3), 99, np.uint8)
    assert (np.asarray(draw(image, [face(80)])) != 99).any()
    np.testing.assert_array_equal(draw(image, []), np.full((80, 80, 3), 99))


def test_a_track_id_is_written():
    assert (drawn(300, face(300)) != drawn(300, replace(face(300), track_id=0))).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stray", [np.nan, 1e9, -500])
@pytest.mark.parametrize("side", [1, 600])
def test_missing_and_distant_points_do_not_stop_the_rest(stray, side):
    partial = face(600)
    partial.points[:5] = stray
    pixels = drawn(side, partial, replace(partial, points=np.full((68, 2), stray)))
    assert pixels.shape == (side, side, 3)
    assert side == 1 or colour_at(pixels, partial["nose_tip"]) == SURE


def test_one_face_needs_no_list_and_bare_points_are_refused():
    image = np.zeros((200, 200), np.uint8)
    np.testing.assert_array_equal(draw(image, face(200)), drawn(200, face(200)))
    with pytest.raises(LineamentError, match="detect or predict"):
        draw(image, face(200).points)


@pytest.mark.parametrize(("side", "spread"), [(150, 8), (600, 200), (3000, 60)])
def test_each_point_gets_a_legible_number_of_its_own_however_close_they_lie(side, spread):
    points = side / 2 + np.random.default_rng(0).uniform(-spread, spread, (9, 2))
    crowd = Face(points, (-9, -9, 0, 0), 1, np.ones(9), Layout.numbered(9))
    added = drawn(side, crowd)[..., 2].astype(int) - drawn(side, crowd, numbers=False)[..., 2] > 60
    heights = [
        rows.stop - rows.start for rows, _ in ndimage.find_objects(ndimage.label(added, np.ones((3, 3)))[0])
    ]
    assert sum(height >= max(7, side / 160) for height in heights) >= 9


def test_faces_are_numbered_only_on_request():
    np.testing.assert_array_equal(drawn(600, face(600)), drawn(600, face(600), numbers=False))
    assert (drawn(600, face(600), numbers=True) != drawn(600, face(600))).any()


def test_a_doubtful_dot_has_a_ring():
    dots = Face(np.array([[100, 100], [400, 400]]), (0, 0, 9, 9), 1, np.array([0.2, 1]), Layout.numbered(2))
    ink = drawn(500, dots, numbers=False).max(-1) > 128
    assert [ndimage.label(ink[at - 30 : at + 30, at - 30 : at + 30])[1] for at in (100, 400)] == [2, 1]


def test_of_a_mesh_only_what_is_visible_is_drawn():
    front, back = drawn(600, head()), drawn(600, head(180))
    assert {colour_at(front, head()[name]) for name in ("chin", "left_eye_outer", "iris_0")} == {SURE}
    assert 0.1 < (front[150:200, 250:350, 0] > 30).mean() < 0.4  # the forehead has thin lines
    assert not back[150:450, 150:450].any()
