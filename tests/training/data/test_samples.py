"""However a sample is altered, its labels stay on the picture."""

import numpy as np
import pytest
from drawn import LAYOUT, kites

from lineament.shapes import geometry
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Samples, SampleSettings
from lineament.training.data.sources import cut_sources


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    data = kites(tmp_path_factory.mktemp("kites"), 8, 0)
    boxes = geometry.bounding_box(data.points).astype(float)
    mean = MeanShape.of(
        geometry.apply(geometry.invert(geometry.box_frames(boxes)), data.points), LAYOUT.mirror
    )
    return cut_sources(data, boxes[:, None], mean, 80, 0)


@pytest.mark.parametrize("alter", [False, True])
def test_the_spot_s_label_stays_on_the_spot_and_wings_swap_in_a_mirror(sources, alter):
    settings = SampleSettings(alter=alter, cover=0.0, lighting=0.0, ripple=0.03, views=1)
    batch = Samples(sources, LAYOUT, settings).draw(0, np.random.default_rng(0))
    offsets = []
    for picture, points in zip(
        batch.estimate.images[batch.estimate.owners, ..., 0], batch.truth, strict=True
    ):
        places = np.stack(np.indices(picture.shape)[::-1], -1) - points[4]
        dark = np.maximum(120.0 - picture, 0) * (np.linalg.norm(places, axis=-1) < 12)
        offsets.append((places * dark[..., None]).sum((0, 1)) / dark.sum())
    assert np.linalg.norm(offsets, axis=1).mean() < 0.6
    assert batch.mirrored.any() == alter
    assert (batch.truth[:, 1, 0] > batch.truth[:, 3, 0]).all()


def test_the_mean_shape_ignores_pose_and_missing_points():
    rng, shape = np.random.default_rng(0), np.array([(0, 0), (0.4, 0), (0.4, 0.3), (-0.1, 0.5)])
    poses = geometry.similarity(
        np.exp(rng.normal(0, 0.2, 30) + 1j * rng.normal(0, 0.3, 30)), rng.normal(0, 0.1, 30)
    )
    shapes = np.where(rng.random((30, 4, 1)) < 0.2, np.nan, geometry.apply(poses, shape))
    mean = MeanShape.of(shapes, None).points
    np.testing.assert_allclose(geometry.apply(geometry.fit_similarity(mean, shape), mean), shape, atol=0.005)
