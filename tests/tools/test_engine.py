"""The parts of the data engine that need none of its sources."""

import numpy as np
import pytest
from heads import REST

from tools.engine.fitting import View, _best_view, rotation
from tools.engine.labels import merged, mirror_pairs
from tools.engine.raster import Surface, paint, rasterise
from tools.engine.shards import Shards, write_shard
from tools.engine.studio import SIDE, Shot


def test_the_nearest_triangle_wins_and_its_weights_give_the_pixel_back():
    vertices = np.random.default_rng(0).uniform(-5, 37, (30, 3)).astype(np.float32)
    triangles = np.arange(30, dtype=np.int32).reshape(10, 3)
    nearest, found = rasterise(vertices, triangles, 32)
    pixels = np.dstack([*np.mgrid[:32, :32][::-1], np.ones((32, 32))])
    corners = vertices[triangles]
    weights = pixels[None] @ np.linalg.inv(np.dstack([corners[..., :2], np.ones((10, 3))]))[:, None]
    depths = np.where((weights >= 0).all(-1), (weights * corners[:, None, None, :, 2]).sum(-1), np.inf)
    expected = np.where(np.isfinite(depths.min(0)), depths.argmin(0), -1)
    assert (nearest == expected).mean() > 0.995
    np.testing.assert_allclose(
        found[..., 2][nearest == expected][expected[nearest == expected] >= 0],
        depths.min(0)[(nearest == expected) & (expected >= 0)],
        atol=1e-2,
    )


def test_a_photograph_painted_where_it_lies_is_unchanged():
    photo = np.random.default_rng(0).uniform(0, 255, (17, 17)).astype(np.float32)
    sheet = np.dstack([*np.mgrid[:17:4, :17:4][::-1], np.zeros((5, 5))])
    canvas = np.zeros((16, 16), np.float32)
    paint(canvas, *Surface.sheet(sheet, photo=sheet[..., :2], trust=1), photo, photo)
    np.testing.assert_allclose(canvas, photo[:16, :16], atol=0.01)


@pytest.mark.parametrize("pose", [(20, -10, 5), (-70, 30, 0), (97, 0, 12), (-120, 10, 0)])
def test_a_view_gives_its_pose_back_beyond_full_profile(pose):
    seen = View(rotation(*pose), 7.0, np.float32([50, 60, 0]))(REST)
    view = _best_view(REST, seen)
    assert view.scale == pytest.approx(7, rel=1e-4)
    np.testing.assert_allclose(view.pose, pose, atol=0.1)


def test_views_give_the_mirror_pairs_and_a_spread_that_shows_doubt():
    shape, mirror = np.array([(-10, 0, 0), (10, 0, 0), (0, 50, -5.0)]), [1, 0, 2]
    assert mirror_pairs(np.array([[shape, shape[mirror]], [shape, shape * np.nan]])).tolist() == mirror
    points, spread = merged(np.array([[shape, shape], [shape - 1, shape + 1], [shape, shape * np.nan]]))
    np.testing.assert_array_equal(points[1], shape)
    assert spread[0] == 0 < spread[1] and np.isnan(spread[2])


def test_shards_read_as_one_array_and_an_unfinished_one_is_left_out(tmp_path):
    def shot(grey):
        return Shot(
            np.full((SIDE, SIDE), grey, np.uint8),
            np.full((478, 3), grey),
            np.zeros(3),
            np.zeros(2),
            np.zeros(2),
            0,
        )

    for name, greys in (("a", [1, 2]), ("b", [3, 4, 5]), ("c", [6])):
        write_shard(tmp_path / f"{name}.npz", list(map(shot, greys)), greys, [name])
    (tmp_path / "c.npz").unlink()
    shards = Shards(tmp_path)
    assert shards[np.array([4, 0, 2])][:, 0, 0, 0].tolist() == [5, 1, 3]
    assert shards.points[:, 0, 0].tolist() == [1, 2, 3, 4, 5]
    assert shards.sources == {"a", "b"}
