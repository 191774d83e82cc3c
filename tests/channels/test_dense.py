import numpy as np
import pytest
from scipy import ndimage

from lineament.channels.dense import ORIENTATIONS, WAVELENGTHS, gabor_planes
from lineament.channels.registry import find_channel

TEXTURE = (128 + 90 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64, 96)), 1)).astype("f")


def maps_of(name, crop, cell):
    return find_channel("filters", name).prepare(crop[None], cell)


@pytest.mark.parametrize(("name", "channels"), [("gabor", 43), ("hog", 8), ("intensity", 1)])
def test_channels_are_standardised_and_a_flat_crop_gives_none(name, channels):
    maps = maps_of(name, TEXTURE, 2)
    assert maps.shape == (1, 32, 48, channels)
    np.testing.assert_allclose(maps.mean((1, 2)), 0, atol=1e-3)
    np.testing.assert_allclose(maps.std((1, 2)), 1, atol=0.02)
    for level in (0, 200):
        assert abs(maps_of(name, np.full_like(TEXTURE, level), 2)).max() < 0.1


@pytest.mark.parametrize(("scale", "turn"), [(1, 0), (2, 2), (2, 7), (3, 4)])
def test_a_wave_answers_most_in_the_gabor_channel_of_its_length_and_direction(scale, turn):
    (y, x), angle = np.mgrid[:128, :128], np.pi * turn / ORIENTATIONS
    wave = 128 + 100 * np.cos(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / WAVELENGTHS[scale])
    assert gabor_planes(wave.astype("f"), 2)[:40, 32, 32].argmax() == scale * ORIENTATIONS + turn


def test_gabor_magnitudes_in_cells_of_two_are_those_of_every_other_pixel():
    fine, coarse = (maps_of("gabor", TEXTURE, cell)[0, ..., :40] for cell in (1, 2))
    correlations = (fine[::2, ::2] * coarse).mean((0, 1))
    assert correlations[ORIENTATIONS:].min() > 0.98
    assert correlations.min() > 0.85  # the shortest waves' band is wider than the cells can hold


def test_gabor_channels_do_not_depend_on_the_contrast():
    plain, faint = (maps_of("gabor", crop, 2)[..., :42] for crop in (TEXTURE, TEXTURE / 4 + 20))
    np.testing.assert_allclose(faint, plain, atol=0.05)
