"""Objects that lie at any angle."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import KITE, LAYOUT, QUICK, RECIPE, distances, kites, with_points
from msgspec import structs
from PIL import Image

import lineament
from lineament import Layout, LineamentError
from lineament.shapes import geometry
from lineament.training import turning
from lineament.training.data.mean_shape import MeanShape
from lineament.training.detection.choice import choose
from lineament.training.turning import stood_up, turns_freely


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return kites(tmp_path_factory.mktemp("kites"), 40, seed=0)


def turned(data, degrees, pictures=False):
    """Clockwise about the pictures' centres."""
    degrees = np.broadcast_to(degrees, len(data))
    for annotation, angle in zip(data.annotations, degrees, strict=True) if pictures else ():
        with Image.open(annotation.image) as picture:
            picture.rotate(-angle, Image.BICUBIC, fillcolor=80).save(annotation.image)
    turns = np.exp(1j * np.radians(degrees))
    points = geometry.apply(geometry.similarity(turns, (47.5 + 47.5j) * (1 - turns)), data.points)
    return with_points(data, points.astype(np.float32))


@pytest.mark.parametrize(
    ("degrees", "mirror", "free"),
    [
        (np.linspace(-30, 30, 40), True, False),
        (np.linspace(150, 210, 40), True, False),
        (np.arange(40) // 39 * 180, True, False),
        (np.linspace(-70, 70, 40), True, True),
        (np.arange(40) % 2 * 180, False, True),
        (90, False, False),
        (90, True, True),  # their mirror images point the other way
    ],
)
def test_the_labels_tell_whether_objects_turn(data, degrees, mirror, free):
    own = replace(turned(data, degrees), layout=LAYOUT if mirror else Layout.numbered(5))
    assert turns_freely(own) == free


@pytest.mark.parametrize("angle", [0.4, 1.6, 3, -2])
def test_a_symmetric_mean_is_stood_on_its_axis(angle):
    mean = MeanShape(geometry.apply(geometry.similarity(np.exp(1j * angle), 0.3 + 0j), KITE))
    points = stood_up(mean, LAYOUT.mirror).points
    np.testing.assert_allclose(points, points[list(LAYOUT.mirror)] * [-1, 1], atol=1e-5)


def test_a_detectors_boxes_hold_the_object_and_keep_their_size_as_it_turns(data):
    sizes = []
    for own in (data, turned(data, 40)):
        boxes = choose(own, "train", None, turning=True).boxes[:, 0]
        assert ((own.points > boxes[:, None, :2]) & (own.points < boxes[:, None, 2:])).all()
        sizes.append(geometry.box_size(boxes))
    np.testing.assert_allclose(*sizes, rtol=0.02)


def test_a_model_knows_any_angle_when_the_labels_turn(tmp_path, monkeypatch):
    crop, coarse = (
        turning.STAGES[0],
        structs.replace(turning.STAGES[1], samples=100_000, hidden=(64,), rate=0.01),
    )
    monkeypatch.setattr(turning, "STAGES", (crop, coarse) * 2)
    rng = np.random.default_rng(0)
    data = turned(kites(tmp_path / "seen", 40, 0), rng.uniform(-80, 80, 40), pictures=True)
    unseen = turned(kites(tmp_path / "unseen", 24, 1), np.arange(24) * 15, pictures=True)
    model = lineament.train(data, RECIPE, progress=False)
    assert model.about["recipe"]["rotation"] == "any"
    assert np.mean(distances(model, unseen).mean(1) < 4) > 0.9
    assert model.about["held_out"]["mean_error"] < 0.06


def test_rotation_can_be_forced_or_forbidden(data):
    brief = QUICK | {"effort": 0.001}
    forced = lineament.train(data, brief, rotation="any", progress=False)
    upright = lineament.train(turned(data, np.arange(40) * 9), brief, rotation="upright", progress=False)
    again = lineament.train(data, start=forced, progress=False)
    assert [len(model.cascade.stages) for model in (forced, upright, again)] == [7, 3, 7]
    with pytest.raises(LineamentError, match="only one is for any angle"):
        lineament.train(data, start=upright, rotation="any", progress=False)
    with pytest.raises(LineamentError, match="rotation is 'all'; give one of any, auto, upright"):
        lineament.train(data, rotation="all")
