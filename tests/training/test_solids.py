"""Training in three dimensions, with a low-rank shape, and on sources that do not fit in memory."""

from unittest.mock import Mock

import numpy as np
import pytest
from drawn import QUICK, RECIPE, kites
from heads import rotation
from PIL import Image, ImageDraw

import lineament
from lineament import Annotation, Dataset, Layout, LineamentError
from lineament.training.data import sources
from lineament.training.data.controls import choose_controls

# A pyramid, then the middles of four of its edges, which follow from its corners.
CORNERS = np.array([(-1, -1, 0.5), (1, -1, 0.5), (1, 1, 0.5), (-1, 1, 0.5), (0, 0, -1)])
PYRAMID = np.concatenate([CORNERS, (CORNERS[:4] + CORNERS[4]) / 2])
SOLID = Layout([str(i) for i in range(9)], dimensions=3)


def pyramids(folder, count, seed):
    rng, annotations = np.random.default_rng(seed), []
    for i in range(count):
        turn = rotation(*rng.uniform(-1, 1, 3) * [35, 25, 8])
        points = PYRAMID @ turn.T * rng.uniform(21, 25) + [*rng.uniform(45, 51, 2), rng.uniform(-500, 500)]
        picture = Image.new("L", (384, 384), 20)
        sides = [(points[[k, (k + 1) % 4, 4]], 80 + 50 * k) for k in range(4)]
        for side, grey in sorted(sides, key=lambda side: -side[0][:, 2].mean()):
            ImageDraw.Draw(picture).polygon((4 * side[:, :2] + 2).ravel().tolist(), grey)
        picture.reduce(4).save(image := folder / f"{seed}_{i}.png")
        annotations.append(Annotation(image, points.astype(np.float32)))
    return Dataset(tuple(annotations), SOLID, str(folder))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return pyramids(tmp_path_factory.mktemp("pyramids"), 40, 0)


@pytest.fixture(scope="module")
def model(data):
    stages = [RECIPE["stages"][0], *(stage | {"solver": "muon"} for stage in RECIPE["stages"][1:])]
    return lineament.train(data, RECIPE | {"rank": 5, "stages": stages}, progress=False)


def test_a_set_with_depths_trains_a_model_that_gives_them(model, tmp_path):
    unseen = pyramids(tmp_path, 20, 1)
    found = np.array([model.detect(own.image)[0].points_3d for own in unseen.annotations])
    truth = unseen.points
    assert np.linalg.norm((found - truth)[..., :2], axis=-1).mean() < 1.5
    found, truth = (own[..., 2] - own[..., 2].mean(1, keepdims=True) for own in (found, truth))
    assert abs(found - truth).mean() < 0.4 * abs(truth - truth.mean(0)).mean()


def test_depths_grow_with_the_picture(model, data):
    with Image.open(data.annotations[0].image) as picture:
        small, large = (model.detect(picture.resize((side, side)))[0] for side in (96, 288))
    assert np.ptp(large.depths) == pytest.approx(3 * np.ptp(small.depths), rel=0.1)


def test_a_low_rank_model_moves_few_points_and_gives_all_after_saving(model, data, tmp_path):
    assert model.cascade.starts.shape == (1, 5, 3)
    model.save(tmp_path / "model")
    before, after = (
        own.detect(data.annotations[0].image)[0] for own in (model, lineament.load(tmp_path / "model"))
    )
    assert after.point_scores.shape == (9,)
    np.testing.assert_array_equal(after.points_3d, before.points_3d)


def test_control_points_come_in_mirror_pairs_and_give_the_rest_at_any_pose():
    rng, mirror = np.random.default_rng(0), (1, 0, 3, 2, 4, 6, 5, 8, 7)
    corners = CORNERS + rng.normal(0, 0.2, (60, 5, 3))
    shapes = np.concatenate([corners, (corners[:, :4] + corners[:, 4:]) / 2], axis=1)
    points, basis, layout = choose_controls(shapes, Layout(SOLID.names, mirror=mirror, dimensions=3), 5)
    assert np.take(mirror, points).tolist() == points[list(layout.mirror)].tolist()
    moved = shapes @ rotation(80, 30, 10).T * 7 + 1000
    np.testing.assert_allclose(basis @ moved[:, points], moved, atol=0.02)


def test_a_rank_needs_enough_whole_objects(data):
    with pytest.raises(LineamentError, match="rank of 5 needs"):
        lineament.train(data.subset(range(4)), QUICK | {"rank": 5}, progress=False)


@pytest.mark.parametrize("recipe", ["esr", "cfc"])
def test_flat_stages_refuse_depths_by_name(data, recipe):
    with pytest.raises(LineamentError, match="cannot place points in 3-D"):
        lineament.train(data, recipe, progress=False)


def test_sources_on_disk_give_the_model_that_sources_in_memory_do(tmp_path, monkeypatch):
    data, files = kites(tmp_path, 10, 0), [tmp_path / "memory", tmp_path / "disk"]
    lineament.train(data, QUICK, progress=False).save(files[0])
    monkeypatch.setattr(sources, "MEMORY", 0)
    monkeypatch.setattr(sources, "PatchFile", on_disk := Mock(wraps=sources.PatchFile))
    lineament.train(data, QUICK, progress=False).save(files[1])
    on_disk.assert_called_once()
    assert files[0].read_bytes() == files[1].read_bytes()
