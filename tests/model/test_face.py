import io
import pickle
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lineament import Face, Layout, LineamentError
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68
from lineament.shapes.drawing import SURE
from lineament.shapes.geometry import apply, similarity


@pytest.fixture
def face():
    points = apply(similarity(100 * np.exp(1j * np.radians(10)), 200 + 150j), mean_face()[:, :2])
    return Face(points.astype(np.float32), (110, 50, 280, 270), 0.9, np.ones(68, np.float32), FACE_68)


def test_points_and_groups_go_by_name_with_the_subjects_left_on_the_right(face):
    np.testing.assert_array_equal(face["nose_tip"], face.points[30])
    assert face["left_eye"].shape == (6, 2)
    assert face["left_eye"][:, 0].min() > face["right_eye"][:, 0].max()


def test_the_pose_has_named_angles_in_degrees(face):
    assert (face.pose.yaw, face.pose.pitch, face.pose.roll) == pytest.approx((0, 0, 10), abs=0.01)


def test_the_five_points_start_from_the_left_of_the_picture(face):
    expected = [face.points[36:42].mean(0), face.points[42:48].mean(0), *face.points[[30, 48, 54]]]
    np.testing.assert_allclose(face.five_points, expected, atol=1e-3)


def test_aspect_ratios_are_heights_over_widths_for_each_side(face):
    face.points[:36] = face.points[48:60] = np.nan  # no pose to allow for
    face.points[36:42] = [(0, 0), (3, -1), (7, -2), (10, 0), (7, 2), (3, 1)]
    face.points[[43, 44]] = face.points[[47, 46]]
    face.points[60:68] = [(0, 0), (5, 0), (10, 0), (15, 0), (20, 0), (15, 2), (10, 6), (5, 10)]
    expected = {"left_eye": 0, "right_eye": 0.3, "mouth": 0.3, "left_mouth": 0.1, "right_mouth": 0.5}
    assert face.aspect_ratios._asdict() == pytest.approx(expected)


@pytest.mark.parametrize("measure", ["pose", "aspect_ratios", "five_points"])
def test_an_object_that_is_no_face_says_what_it_lacks(face, measure):
    with pytest.raises(LineamentError, match="custom layout"):
        getattr(replace(face, layout=Layout.numbered(68)), measure)


@pytest.mark.parametrize("style", ["arcface", "ffhq", "plain"])
def test_a_crop_shows_a_point_where_its_transform_puts_it(face, style):
    image = np.zeros((400, 400), np.uint8)
    x, y = face["left_eye_outer"].round().astype(int)
    image[y - 5 : y + 6, x - 5 : x + 6] = 255
    crop = face.align(image, style, size=160, padding=0.1)
    place = apply(face.align_transform(style, size=160, padding=0.1), face.points)[45]
    assert (crop.size, crop.mode) == ((160, 160), "RGB")
    assert min(crop.getpixel(tuple(place.round()))) > 200


def test_a_face_survives_pickling(face):
    copy = pickle.loads(pickle.dumps(face))
    np.testing.assert_array_equal(copy.points, face.points)
    assert (copy.box, copy.score, copy.layout, copy.pose) == (face.box, face.score, face.layout, face.pose)


def test_a_notebook_gets_a_picture_of_the_shape(face):
    picture = Image.open(io.BytesIO(face._repr_png_()))
    assert picture.format == "PNG"
    assert (abs(np.asarray(picture) - np.array(SURE)).max(-1) < 100).sum() > 500
