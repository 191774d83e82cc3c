import numpy as np
import pytest
from scipy import ndimage

from lineament.channels.orientation import (
    BINS,
    LEVELS,
    describe_sites,
    orientation_cells,
    orientation_levels,
    orientation_sums,
)
from lineament.stages.histogram import Sites

SIZES = [(2, 16), (10, 32), (36, 48)]


def crops_of(height, width):
    return np.random.default_rng(0).uniform(0, 255, (2, height, width)).astype(np.float32)


def naive_cells(crops):
    """Each gradient, split between its two neighbouring directions by the law of sines."""
    padded = np.pad(crops.astype(float), [(0, 0), (1, 1), (0, 0)], "edge")
    gx = np.pad(crops[..., 2:] - crops[..., :-2], [(0, 0), (0, 0), (1, 1)])
    gradient = (gx + 1j * (padded[:, 2:] - padded[:, :-2]))[..., None]
    away = abs(np.angle(gradient * np.exp(-2j * np.pi * np.arange(BINS) / BINS)))
    shares = abs(gradient) * np.sin(np.maximum(np.pi / 4 - away, 0)) / np.sin(np.pi / 4)
    count, height, width = crops.shape
    return shares.reshape(count, height // 2, 2, width // 2, 2, BINS).sum((2, 4))


@pytest.mark.parametrize("size", SIZES)
def test_cells_match_their_naive_twin(size):
    np.testing.assert_allclose(orientation_cells(crops_of(*size)), naive_cells(crops_of(*size)), atol=1e-3)


@pytest.mark.parametrize("size", SIZES)
def test_sums_are_the_integral_image_of_the_cells(size):
    expected = np.pad(naive_cells(crops_of(*size)).cumsum(1).cumsum(2), [(0, 0), (1, 0), (1, 0), (0, 0)])
    np.testing.assert_allclose(orientation_sums(crops_of(*size)), expected, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("size", SIZES)
def test_levels_match_their_naive_twin(size):
    cells = naive_cells(crops_of(*size))
    near = ndimage.convolve(cells.sum(-1), np.ones((1, 5, 5)), mode="constant")[..., None]
    expected = np.minimum(LEVELS * np.sqrt(10 * cells / (near + 200)), LEVELS)
    np.testing.assert_allclose(orientation_levels(crops_of(*size)), expected, atol=0.55)


def test_a_flat_picture_has_no_orientation():
    assert not orientation_levels(np.full((1, 8, 16), 200, np.float32)).any()


REFERENCE = np.float32([(10, 10), (30, 20), (20, 30)])
SITES = Sites(REFERENCE, np.int32([(0, 0), (1, 2), (2, 2)]), np.float32([-7.5, -3, 0, 3, 7.5]), 4.0)


def describe(crops, shapes):
    sums = orientation_sums(crops)
    return describe_sites(sums, shapes, SITES.reference, SITES.between, SITES.edges, SITES.gain)[:, :, 0]


def naive_descriptor(cells, place, usual_place):
    def overlaps(centre, count):
        """(4, count): the share of each 2 px cell that lies in each of the site's cells."""
        inside = np.clip((centre + SITES.edges[:, None] + 0.5) / 2 - np.arange(count), 0, 1)
        return np.diff(inside, axis=0) / np.diff(SITES.edges)[:, None]

    rows, columns, _ = cells.shape
    density = np.einsum("jy,kx,yxb->jkb", overlaps(place[1], rows), overlaps(place[0], columns), cells)
    contrast, usual = density.sum(), 4 * cells.sum() / ((rows + 1) * (columns + 1))
    dx, dy = (place - usual_place) * SITES.gain
    histograms = LEVELS * np.sqrt(8 * density.ravel() / (contrast + usual / 4))
    return np.clip([*histograms, dx, -dx, dy, -dy, LEVELS * contrast / (contrast + usual)], 0, LEVELS)


@pytest.mark.parametrize("stray", [0.7, 4, 15])
def test_descriptors_match_their_naive_twin_inside_and_across_the_edge(stray):
    crops = crops_of(40, 48)
    shapes = (REFERENCE + np.random.default_rng(1).normal(0, stray, (2, 3, 2))).astype(np.float32)
    for cells, shape, got in zip(naive_cells(crops), shapes, describe(crops, shapes), strict=True):
        expected = [
            naive_descriptor(cells, shape[pair].mean(0), REFERENCE[pair].mean(0)) for pair in SITES.between
        ]
        np.testing.assert_allclose(got[:, : len(expected[0])], expected, atol=1)
        assert not got[:, len(expected[0]) :].any()


def test_descriptors_ignore_brightness_and_contrast():
    crops, shapes = crops_of(40, 48), np.stack([REFERENCE] * 2)
    np.testing.assert_allclose(describe(crops / 5 + 90, shapes), describe(crops, shapes).astype(int), atol=1)


@pytest.mark.parametrize("place", [np.nan, np.inf, -np.inf, 1e30, -500])
def test_a_site_that_is_nowhere_sees_nothing(place):
    got = describe(crops_of(40, 48), np.full((2, 3, 2), place, np.float32))
    assert not got[..., : 16 * BINS].any()
    assert got.max() <= LEVELS
