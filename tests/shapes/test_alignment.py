import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import map_coordinates

from lineament import Layout, LineamentError
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68, LFW_10
from lineament.shapes.alignment import ARCFACE_POINTS, crop_transform
from lineament.shapes.anatomy import five_points
from lineament.shapes.geometry import apply, bounding_box, invert, similarity
from lineament.shapes.warping import warp

POINTS = apply(similarity(90 + 30j, 300 + 250j), mean_face()[:, :2]) + np.random.default_rng(0).normal(
    0, 2, (68, 2)
)


def test_arcface_is_the_least_squares_similarity_to_its_five_points():
    x, y = five_points(POINTS, FACE_68).T
    one, zero = np.ones(5), np.zeros(5)
    system = np.concatenate([np.stack([x, -y, one, zero], 1), np.stack([y, x, zero, one], 1)])
    a, b, right, down = np.linalg.lstsq(system, ARCFACE_POINTS.T.ravel())[0]
    transform, size = crop_transform(POINTS, FACE_68, "arcface")
    np.testing.assert_allclose(transform, [[a, -b, right], [b, a, down]])
    assert size == 112


@pytest.mark.parametrize("stretch", [0.7, 1.5])
def test_ffhq_maps_its_square_to_the_edges_of_the_crop(stretch):
    points = POINTS * [1, stretch]
    first, second = points[36:42].mean(0), points[42:48].mean(0)
    e, m = second - first, (points[48] + points[54] - first - second) / 2
    x = np.array([e[0] + m[1], e[1] - m[0]])
    x *= max(2 * np.hypot(*e), 1.8 * np.hypot(*m)) / np.hypot(*x)
    y, centre = np.array([-x[1], x[0]]), (first + second) / 2 + 0.1 * m
    corners = apply(crop_transform(points, FACE_68, "ffhq")[0], np.array([centre - x - y, centre + x - y]))
    np.testing.assert_allclose(corners, [[-0.5, -0.5], [1023.5, -0.5]], atol=1e-6)


def test_the_plain_crop_levels_the_eyes_and_pads_the_points():
    moved = apply(crop_transform(POINTS, FACE_68, "plain", 200, 0.5)[0], POINTS)
    assert moved[36:42, 1].mean() == pytest.approx(moved[42:48, 1].mean())
    assert moved[36, 0] < moved[45, 0]
    box = bounding_box(moved)
    assert max(box[2:] - box[:2]) == pytest.approx(100)
    np.testing.assert_allclose(box[2:] + box[:2], 199)


def test_the_plain_crop_of_another_object_is_not_turned():
    points = np.array([[0, 0], [np.nan, np.nan], [100, 20]])
    transform, _ = crop_transform(points, Layout.numbered(3), "plain", 50, 0)
    np.testing.assert_allclose(transform, [[0.5, 0, -0.5], [0, 0.5, 19.5]])


@given(st.floats(0.08, 3), st.floats(-3.2, 3.2))
def test_a_spot_lands_where_the_transform_says(scale, angle):
    spot = np.array([[200.3, 170.6]])
    y, x = np.mgrid[:340, :400]
    image = np.exp(-((x - 200.3) ** 2 + (y - 170.6) ** 2) * scale**2 / 50)
    factor = scale * np.exp(1j * angle)
    transform = similarity(factor, 30.2 + 33.9j - factor * complex(*spot[0]))
    crop = np.asarray(warp(image, transform, 64))[..., 0].astype(float)
    centre = [(crop.sum(axis) @ np.arange(64)) / crop.sum() for axis in (0, 1)]
    np.testing.assert_allclose(centre, apply(transform, spot)[0], atol=0.15)


@pytest.mark.parametrize("scale", [0.55, 0.3, 0.07])
def test_stripes_too_fine_for_the_crop_become_grey_rather_than_bands(scale):
    stripes = np.tile(np.array([0, 255], np.uint8), (1000, 500))
    factor = scale * np.exp(0.2j)
    crop = np.asarray(warp(stripes, similarity(factor, 20 + 20j - factor * (500 + 500j)), 40))
    assert abs(crop - 127.5).max() < 8


def test_what_lies_outside_the_image_is_black():
    white = np.full((50, 50), 255, np.uint8)
    crop = np.asarray(warp(white, similarity(1, 20), 40))
    assert not crop[:, :20].any() and (crop[:, 20:] == 255).all()
    assert [warp(white, similarity(1, shift), 40).getbbox() for shift in (900, -900j)] == [None, None]


def test_only_the_face_region_of_a_large_strided_photograph_is_copied():
    photograph = np.broadcast_to(np.uint8(90), (4000, 6000, 3))
    tracemalloc.start()
    crop = warp(photograph, *crop_transform(POINTS + 2000, FACE_68, "arcface"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert crop.getcolors() == [(112 * 112, (90, 90, 90))]
    assert peak < 2_000_000


def test_a_file_a_picture_and_an_array_give_the_same_crop(tmp_path):
    array = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    Image.fromarray(array).save(tmp_path / "a.bmp")
    images = array, Image.fromarray(array), tmp_path / "a.bmp"
    assert len({warp(image, *crop_transform(POINTS, FACE_68, "arcface")).tobytes() for image in images}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((POINTS, FACE_68, "celeba"), "Use arcface, dlib, ffhq, plain"),
        ((POINTS, FACE_68, "plain", 0), "not 0"),
        ((POINTS, FACE_68, "plain", 10**6), "not 1000000"),
        ((POINTS, FACE_68, "plain", 64, np.nan), "not nan"),
        ((POINTS[:10], LFW_10, "arcface"), "nose_tip"),
        *[
            ((POINTS * fault, FACE_68, style), "missing or coincide")
            for style in ("arcface", "dlib", "ffhq", "plain")
            for fault in (0, np.nan)
        ],
    ],
)
def test_a_crop_that_cannot_be_made_is_refused(arguments, message):
    with pytest.raises(LineamentError, match=message):
        crop_transform(*arguments)


@pytest.mark.parametrize(("size", "zoom", "offset"), [(224, 2, 0), (128, 1, 8), (512, 4, 32), (896, 8, 0)])
def test_arcface_at_other_sizes_has_insightface_s_template(size, zoom, offset):
    usual, other = (apply(crop_transform(POINTS, FACE_68, "arcface", own)[0], POINTS) for own in (112, size))
    np.testing.assert_allclose(other, usual * zoom + [offset, 0], atol=1e-6)


def test_the_dlib_crop_is_the_chip_that_dlib_20_gave_for_these_points():
    points = np.round(apply(similarity(90 + 30j, 300 + 250j), mean_face()[:, :2]))
    back = invert(crop_transform(points, FACE_68, "dlib")[0])
    np.testing.assert_allclose(apply(back, np.array([[74.5, 74.5]]))[0], [297.7116, 260.8427], atol=1e-3)
    np.testing.assert_allclose(149 * complex(*back[:, 0]), 188.6925 * np.exp(0.3220856j), atol=1e-3)


@given(st.floats(0.85, 4), st.floats(-3.2, 3.2), st.integers(1, 70), st.complex_numbers(max_magnitude=60))
def test_a_crop_that_hardly_shrinks_is_plain_bilinear_interpolation(scale, angle, size, shift):
    image = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
    transform = similarity(scale * np.exp(1j * angle), shift)
    x, y = apply(invert(transform), np.mgrid[:size, :size].T).transpose(2, 0, 1)
    planes = [map_coordinates(plane, [y, x], float, 1, "grid-constant") for plane in image.transpose(2, 0, 1)]
    np.testing.assert_allclose(warp(image, transform, size), np.stack(planes, -1), atol=0.52)


@given(st.floats(0.02, 0.9), st.floats(-3.2, 3.2))
def test_filtering_darkens_no_edge_of_a_crop_inside_the_image(scale, angle):
    factor = scale * np.exp(1j * angle)
    crop = warp(
        np.full((900, 900, 3), (255, 90, 7), np.uint8), similarity(factor, 4 + 4j - factor * (450 + 450j)), 9
    )
    assert crop.getcolors() == [(81, (255, 90, 7))]
