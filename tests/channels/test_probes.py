import numpy as np
import pytest
from scipy import ndimage

from lineament import Channel, LineamentError, register_channel
from lineament.channels.registry import find_channel

CROPS = np.random.default_rng(0).uniform(0, 255, (2, 20, 32)).astype(np.float32)
STANDARD = (CROPS - CROPS.mean((1, 2), keepdims=True)) / CROPS.std((1, 2), keepdims=True)


def describe(name, places, extent=(0, 0)):
    channel, positions = find_channel("ferns", name), np.array([places] * 2, np.float32)
    return channel.describe(channel.prepare(CROPS), positions, np.array([extent] * len(places), np.float32))


def test_the_descriptors_are_those_of_equations_7_to_9():
    np.testing.assert_allclose(describe("pixel", [(4.6, 7.4)])[:, 0], STANDARD[:, 7, 5], atol=1e-3)
    region = STANDARD[:, 6:9, 3:8].mean((1, 2))
    np.testing.assert_allclose(describe("region", [(5, 7)], (2, 1))[:, 0], region, atol=1e-3)
    sobel = [np.hypot(ndimage.sobel(crop, 0), ndimage.sobel(crop, 1))[7, 5] for crop in STANDARD]
    np.testing.assert_allclose(describe("gradient", [(5, 7)])[:, 0], sobel, rtol=1e-3)


@pytest.mark.parametrize("name", ["pixel", "region"])
def test_a_position_outside_the_crop_reads_its_edge(name):
    values = describe(name, [(-40, 1e30), (np.inf, -np.inf), (np.nan, np.nan)])
    np.testing.assert_allclose(values, STANDARD[:, [-1, 0, 0], [0, -1, 0]], atol=1e-3)


def test_a_built_in_channel_cannot_be_replaced_and_an_unknown_one_says_what_to_register():
    with pytest.raises(LineamentError, match="built in"):
        register_channel("pixel", Channel(np.add))
    with pytest.raises(LineamentError, match=r"register_channel\('sift'"):
        find_channel("ferns", "sift")
