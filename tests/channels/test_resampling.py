import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lineament.channels.resampling import BEND_STEP, as_images, crop, crop_image
from lineament.core.images import read_image
from lineament.shapes import geometry


def noise(seed, *shape):
    return read_image(np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8))


def grey(pixels):
    return pixels @ (np.array([5, 9, 2]) / 16 if pixels.shape[2] == 3 else [1.0])


def places(to_image, height, width):
    """(height, width, 2): where each pixel of a crop lies in the image."""
    return geometry.apply(to_image, np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1))


def bilinear(plane, where):
    return ndimage.map_coordinates(plane, [where[..., 1], where[..., 0]], order=1, mode="nearest")


@given(
    st.tuples(st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 3])),
    st.floats(0.1, 1.7),
    st.floats(-4, 4),
    st.complex_numbers(max_magnitude=80),
    st.sampled_from([1, -1]),
)
def test_a_crop_is_bilinear_and_continues_the_edge(shape, scale, angle, shift, mirror):
    pixels = noise(0, *shape)
    to_image = geometry.similarity(scale * np.exp(1j * angle), shift) * [mirror, 1, 1]
    expected = bilinear(grey(pixels), places(to_image, 9, 32))
    np.testing.assert_allclose(crop_image(pixels, to_image, 9, 32)[0], expected, atol=0.02)


@pytest.mark.parametrize("factor", [2, 4])
@pytest.mark.parametrize("depth", [1, 3])
def test_shrinking_averages_squares_of_pixels(factor, depth):
    pixels = noise(1, 20 * factor, 32 * factor, depth)
    to_image = geometry.similarity(factor, (factor - 1) / 2 * (1 + 1j))
    expected = grey(pixels).reshape(20, factor, 32, factor).mean((1, 3))
    np.testing.assert_allclose(crop_image(pixels, to_image, 20, 32)[0], expected, atol=0.01)


@pytest.mark.parametrize("scale", [1.8, 2.5, 3, 3.8, 5, 6, 7, 8, 11, 16, 30, 45])
def test_shrinking_moves_nothing(scale):
    side = int(60 * scale)
    y, x = np.mgrid[:side, :side]
    slope = min(1, 127 / side)
    # Dithered, so that the slope is finer than one grey level.
    pixels = read_image((slope * (x + y) + np.random.default_rng(0).random(x.shape)).astype(np.uint8))
    to_image = geometry.similarity(scale * np.exp(0.2j), scale * (15.3 + 10.7j))
    off = crop_image(pixels, to_image, 32, 32)[0] - slope * places(to_image, 32, 32).sum(-1)
    assert abs(off.mean()) / (2 * slope * scale) < 0.01  # in pixels of the crop


@pytest.mark.parametrize("scale", [3, 6, 13, 40])
def test_shrinking_calms_noise_and_white_stays_white(scale):
    to_image = geometry.similarity(scale, 0.3 + 0.3j)
    assert crop_image(noise(2, 40 * scale, 40 * scale, 1), to_image, 32, 32).std() < 30  # from 74
    white = read_image(np.full((40 * scale, 40 * scale, 3), 255, np.uint8))
    assert (as_images(crop_image(white, to_image, 32, 32)) == 255).all()


def test_each_crop_reads_its_own_image_through_its_own_bend():
    images, owners = noise(3, 3 * 50, 60, 1).reshape(3, 50, 60, 1), np.array([2, 0, 2])
    to_image = geometry.similarity(np.array([1, 0.8 + 0.3j, 1.2]), 5 + 4j).astype(np.float32)
    bends = np.random.default_rng(0).normal(0, 4, (3, 3, 3, 2)).astype(np.float32)
    nodes = places(np.eye(2, 3) / BEND_STEP, 30, 32)
    for i, got in enumerate(crop(images, owners, to_image, 30, 32, bends)):
        offsets = np.stack([bilinear(bends[i, ..., axis], nodes) for axis in range(2)], -1)
        expected = bilinear(grey(images[owners[i]]), places(to_image[i], 30, 32) + offsets)
        np.testing.assert_allclose(got, expected, atol=0.02)


@given(
    st.sampled_from([(1, 1), (1, 90), (90, 1), (33, 47)]),
    st.lists(st.floats(width=32) | st.floats(-50, 50), min_size=6, max_size=6),
)
def test_no_transform_reads_outside_the_image(size, values):
    # The image lies between two white ones.
    images = as_images(np.ones((3, *size), np.float32) * np.float32([255, 7, 255])[:, None, None])
    crops = crop(images, np.array([1]), np.float32(values).reshape(1, 2, 3), 8, 16, None)
    np.testing.assert_allclose(crops, 7, atol=1e-3)


def test_crops_become_images_by_rounding():
    images = as_images(np.float32([[[0, 0.49, 0.51, 254.6, 255]]]))
    assert images.ravel().tolist() == [0, 0, 1, 255, 255]
    assert not images.flags.writeable


@pytest.mark.parametrize("mix", [(16, 0, 0), (3, -8, 5), (0, -7, -9)])
@pytest.mark.parametrize("factor", [1, 2, 4])
def test_a_mix_weighs_the_colours_and_counts_negative_shares_from_white(mix, factor):
    pixels = noise(4, 8 * factor, 32 * factor, 3)
    to_image = geometry.similarity(factor, (factor - 1) / 2 * (1 + 1j))
    levels = np.where(np.array(mix) < 0, 255 - pixels, pixels) @ (np.abs(mix) / 16)
    expected = levels.reshape(8, factor, 32, factor).mean((1, 3))
    for own in (pixels, read_image(pixels[..., ::-1])[..., ::-1]):
        np.testing.assert_allclose(crop_image(own, to_image, 8, 32, mix)[0], expected, atol=0.01)
