import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineament import LineamentError
from lineament.core.images import read_image
from lineament.shapes import geometry
from lineament.stages.crop import Crop
from lineament.stages.stage import ShapeBatch

REFERENCE = np.float32([(8, 8), (24, 9), (15, 25), (20, 18)])
PIXELS = read_image(np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8))


def fit_of(shape, frame=None, pixels=PIXELS):
    frame = np.eye(2, 3) if frame is None else frame
    return ShapeBatch.start(pixels[None], np.zeros(1, np.intp), frame[None], shape)


@given(st.integers(0, 999), st.floats(0.01, 100), st.floats(-4, 4))
def test_a_crop_moves_the_frame_to_the_least_squares_pose_and_leaves_the_points(seed, scale, angle):
    shape = REFERENCE + np.random.default_rng(seed).normal(0, 2, (4, 2))
    shape = geometry.apply(geometry.similarity(scale * np.exp(1j * angle), 3 * scale), shape)
    fit = fit_of(shape, geometry.similarity((2 + 1j) / scale, 40 + 9j))
    before = fit.points()
    Crop(REFERENCE, 32, 32, 1.0).apply(fit)
    np.testing.assert_allclose(fit.points(), before, atol=1e-3)
    np.testing.assert_allclose(fit.to_image, geometry.fit_similarity(REFERENCE, before), atol=1e-3)
    np.testing.assert_allclose(fit.in_crop(before), fit.shapes, atol=1e-3)


def test_an_object_on_its_side_gives_the_upright_crop():
    upright = fit_of(REFERENCE + 10)
    x, y = (REFERENCE + 10).T
    turned = fit_of(np.column_stack([y, 63 - x]), pixels=read_image(np.rot90(PIXELS)))
    for fit in (upright, turned):
        Crop(REFERENCE, 32, 32, 1.0).apply(fit)
        np.testing.assert_allclose(fit.crops[0], PIXELS[10:42, 10:42, 0], atol=0.02)


@pytest.mark.parametrize("count", [1, 4])
def test_a_shape_without_a_size_takes_the_crop_s_zoom(count):
    fit = fit_of(np.full((count, 2), 30))
    Crop(REFERENCE[:count], 32, 32, 0.5).apply(fit)
    np.testing.assert_allclose(fit.to_image[0, :, :2], np.eye(2) / 2)
    np.testing.assert_allclose(fit.points(), 30, atol=1e-4)


def test_a_channel_is_computed_once_for_each_crop():
    fit, seen = fit_of(REFERENCE), []
    for height in (32, 20):
        Crop(REFERENCE, height, 32, 1.0).apply(fit)
        fit.maps(seen.append)
        fit.maps(seen.append)
    assert [crops.shape for crops in seen] == [(1, 32, 32), (1, 20, 32)]


@pytest.mark.parametrize("size", [(33, 32), (32, 40), (0, 32), (32, 0), (32, 2**20)])
def test_a_size_that_kernels_cannot_cut_is_refused(size):
    with pytest.raises(LineamentError, match="crop part"):
        Crop(REFERENCE, *size, 1.0)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_batch_s_points_are_its_shapes_through_any_frame(dimensions):
    rng = np.random.default_rng(0)
    shape, frame = rng.normal(0, 9, (5, dimensions)), rng.normal(0, 2, (2, 3))
    np.testing.assert_allclose(fit_of(shape, frame).points()[0], geometry.apply(frame, shape), atol=1e-4)
