"""The rotation kernel, against Kabsch's method."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lineament.shapes.rotations import fit_rotation


@pytest.mark.parametrize("depth", [1, 0.1, 0], ids=["solid", "thin", "flat"])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_it_is_the_least_squares_rotation_over_the_known_points(depth, noise):
    rng = np.random.default_rng(0)
    shape, weights = rng.normal(size=(20, 3)) * [3, 1, depth], rng.uniform(0.1, 1, 20)
    points = shape @ Rotation.random(50, rng).as_matrix().mT + rng.normal(0, noise, (50, 20, 3))
    points = points * 80 + 4000
    points[:, :3, 1] = np.nan
    for own, found in zip(points[:, 3:], fit_rotation(shape, points, weights), strict=True):
        centred = (part - np.average(part, 0, weights[3:]) for part in (own, shape[3:]))
        np.testing.assert_allclose(
            found, Rotation.align_vectors(*centred, weights[3:])[0].as_matrix(), atol=1e-6
        )


def test_points_on_a_line_or_too_few_have_no_rotation():
    shape = np.random.default_rng(0).normal(size=(6, 3))
    assert np.isnan(fit_rotation(shape, np.array([np.outer(range(6), [1, 2, 3]), np.zeros((6, 3))]))).all()
    assert np.isnan(fit_rotation(shape, shape[None], least=7)).all()
