from dataclasses import replace

import numpy as np
import pytest

from lineament import LineamentError
from lineament.channels.orientation import BINS, DESCRIPTOR
from lineament.core.images import read_image
from lineament.shapes import geometry
from lineament.stages.crop import Crop
from lineament.stages.histogram import HistogramStage, SiteNetwork, Sites
from lineament.stages.network import Layer, Network
from lineament.stages.stage import ShapeBatch

REFERENCE = np.float32([(10, 16), (22, 16)])
SITES = Sites(REFERENCE, np.int32([(0, 0)]), np.float32([-8, -4, 0, 4, 8]), 1.0)


def edge_seeker(outputs=4):
    """Moves the first point by a hundredth of the rising edges on its right, less those on its left."""
    weights = np.zeros((1, 1, 1, DESCRIPTOR, outputs), np.int8)
    weights[0, 0, 0, : 16 * BINS : BINS, 0] = [-1, -1, 1, 1] * 4
    return Network((Layer(weights, np.full((1, outputs), 0.01, "f"), np.zeros((1, outputs), "f"), 1),))


@pytest.mark.parametrize(("edge", "way"), [(14, -1), (26, 1)])
@pytest.mark.parametrize("zoom", [1, 2])
def test_a_stage_adds_the_network_s_answer_in_the_crop_s_frame(edge, way, zoom):
    pixels = np.zeros((100, 100), np.uint8)
    pixels[:, edge * zoom :] = 200
    frame = geometry.similarity(zoom, zoom * (10 + 5j))
    fit = ShapeBatch.start(read_image(pixels)[None], np.zeros(1, np.intp), frame[None], REFERENCE)
    Crop(REFERENCE, 32, 32, 1.0).apply(fit)
    before, pull = fit.points(), SITES.describe(fit)[0, 0, 0, : 16 * BINS : BINS].sum() * 0.01
    HistogramStage(SiteNetwork(SITES, edge_seeker())).apply(fit)
    assert pull > 1
    np.testing.assert_allclose(fit.points() - before, [[(way * zoom * pull, 0), (0, 0)]], atol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: replace(SITES, between=np.int32([(0, 2)])),
        lambda: replace(SITES, edges=np.float32([-8, -4, 0, 0, 8])),
        lambda: SiteNetwork(replace(SITES, between=np.int32([(0, 0), (1, 1)])), edge_seeker()),
        lambda: SiteNetwork(SITES, None),
        lambda: HistogramStage(SiteNetwork(SITES, edge_seeker(6))),
    ],
)
def test_parts_that_do_not_fit_each_other_are_refused(make):
    with pytest.raises(LineamentError, match="part has"):
        make()
