import numpy as np
import pytest

from lineament.channels.spectra import Band, cut_patches, to_complex, to_parts


@pytest.mark.parametrize(("side", "cycles", "taper"), [(9, 4, 1), (17, 3, 2), (5, 1, 0)])
def test_a_band_is_the_low_part_of_the_windowed_fft(side, cycles, taper):
    band = Band(side, cycles, taper)
    patches = np.random.default_rng(0).standard_normal((side, side, 3), np.float32)
    windowed = patches * np.outer(band.window, band.window)[..., None]
    whole = np.fft.fft2(np.fft.ifftshift(windowed, (0, 1)), axes=(0, 1))
    expected = whole[: cycles + 1, np.arange(-cycles, cycles + 1)].reshape(-1, 3)
    np.testing.assert_allclose(to_complex(band.analyse(patches)), expected, atol=1e-5)


def test_the_whole_band_gives_the_patch_back():
    band, patches = Band(11, 5), np.random.default_rng(0).standard_normal((11, 11, 2), np.float32)
    np.testing.assert_allclose(band.synthesise(band.analyse(patches, windowed=False), 5), patches, atol=1e-5)


def test_a_target_is_a_gaussian_of_height_one_between_the_cells():
    band, (y, x) = Band(21, 10), np.mgrid[-10:11, -10:11] / 2
    values = band.synthesise(to_parts(band.gaussians(np.array([[1.5, -2.25]]), 2)), 10, 0.5)[..., 0]
    np.testing.assert_allclose(values, np.exp(-((x - 1.5) ** 2 + (y + 2.25) ** 2) / 4), atol=1e-4)


@pytest.mark.parametrize("depth", [1, 8, 43])
def test_patches_hold_zeros_beyond_the_maps_wherever_their_centres_are(depth):
    maps = np.random.default_rng(0).standard_normal((2, 6, 8, depth), np.float32)
    centres = np.array([(3.4, 2.6), (-50, 1e9), (np.nan, np.inf)], np.float32)
    patches, middles = cut_patches(maps, np.array([1, 0, 1]), centres, 5)
    assert middles.tolist() == [[3, 3], [0, 5], [0, 5]]
    padded = np.pad(maps, [(0, 0), (2, 2), (2, 2), (0, 0)])
    for i, (owner, (x, y)) in enumerate(zip([1, 0, 1], middles.astype(int), strict=True)):
        np.testing.assert_array_equal(patches[:, :, i], padded[owner, y : y + 5, x : x + 5])
