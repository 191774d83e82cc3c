"""Training finds the colours in which the points show, and keeps to brightness where that does as well."""

import numpy as np
import pytest
from drawn import RECIPE, distances, kites
from PIL import Image
from scipy import ndimage

import lineament
from lineament.channels.resampling import LUMA


def painted(folder, count, seed, tint):
    """Kites that differ from their ground by a `tint`, under strong blotches of light and shade."""
    data, rng = kites(folder, count, seed), np.random.default_rng(seed)
    for image in data.images():
        kite = (np.asarray(Image.open(image))[..., None] - 80.0) / 140
        shade = 220 * ndimage.gaussian_filter(rng.standard_normal((96, 96)), 2)[..., None]
        Image.fromarray((128 + shade + kite * tint).clip(0, 255).astype(np.uint8)).save(image)
    return data


def test_objects_that_stand_out_only_by_their_colour_are_learned(tmp_path):
    data, unseen = (painted(tmp_path, count, seed, [45, -25, 0]) for count, seed in ((30, 0), (10, 1)))
    lineament.train(data, RECIPE, progress=False).save(tmp_path / "model")
    model, grey = (
        lineament.load(tmp_path / "model"),
        lineament.train(data, RECIPE | {"colours": False}, progress=False),
    )
    red, green, _ = model.cascade.mix
    assert red * green < 0
    assert grey.cascade.mix == LUMA
    assert distances(model, unseen).mean() < min(1.5, 0.5 * distances(grey, unseen).mean())
    bgr = np.array(Image.open(image := unseen.images()[0]))[..., ::-1].copy()
    np.testing.assert_array_equal(model.detect(bgr[..., ::-1])[0].points, model.detect(image)[0].points)
    assert lineament.train(data, start=model, progress=False).cascade.mix == model.cascade.mix


@pytest.mark.parametrize("tint", [[100, 100, 100], [100, 98, 96]])
def test_brightness_stays_where_colour_adds_nothing(tmp_path, tint):
    recipe = RECIPE | {"effort": 0.001}
    assert lineament.train(painted(tmp_path, 12, 0, tint), recipe, progress=False).cascade.mix == LUMA
