"""Training that starts from a model."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import QUICK, RECIPE, distances, kites, with_points
from PIL import Image

import lineament
from lineament import Annotation, Dataset, Layout, LineamentError
from lineament.core.images import read_rgb
from lineament.shapes import geometry


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return kites(tmp_path_factory.mktemp("kites"), 40, seed=0)


@pytest.fixture(scope="module")
def start(data):
    model = lineament.train(data, RECIPE, progress=False)
    facts = {"data": "kites", "terms": "For kites only.", "sources": {"Sky": {"terms": "MIT"}}}
    return replace(model, about={**model.about, "landmarks": facts})


def test_the_same_points_go_on_from_the_networks_and_their_terms(start, tmp_path):
    few, unseen = kites(tmp_path, 6, 2), kites(tmp_path, 20, 1)
    brief = RECIPE | {"effort": RECIPE["effort"] / 5}
    model, fresh = (lineament.train(few, brief, start=own, progress=False) for own in (start, None))
    assert distances(model, unseen).mean() < min(1.2, 0.7 * distances(fresh, unseen).mean())
    facts = model.about["landmarks"]
    assert facts["terms"].startswith("For kites only. Also")
    assert facts["data"].endswith("after kites")
    assert facts["sources"] == {"Sky": {"terms": "MIT"}}


def test_corrections_move_the_points(start, data):
    moved = with_points(data, data.points + np.float32([[0, 0]] * 4 + [[0, 3]]))
    model = lineament.train(moved, start=start, progress=False)
    assert distances(model, moved)[:, 4].mean() < 0.5 * distances(start, moved)[:, 4].mean()


def test_a_start_that_cannot_help_is_refused(start, data):
    fewer = with_points(data, data.points[:, :4], Layout.numbered(4))
    solid = with_points(data, data.points[..., [0, 1, 0]], replace(data.layout, dimensions=3))
    other = replace(start, about={"recipe": QUICK | {"stages": QUICK["stages"][:1]}})
    for labels, model, message in [
        (fewer, start, "too few to derive"),
        (fewer, "fast", "finds 0 of the objects"),
        (solid, "accurate", "is 2-D and the labels are 3-D"),
        (data, replace(start, about={}), "does not say what recipe"),
        (data, other, "not those of its recipe"),
    ]:
        with pytest.raises(LineamentError, match=message):
            lineament.train(labels, start=model, progress=False)


@pytest.mark.parametrize("name", ["accurate", "mesh"])
def test_new_face_points_follow_from_a_bundled_model(name, portrait, hopper, tmp_path):
    """A cheek, the forehead and a pupil, on one face at several angles and sizes."""
    p, annotations = hopper.points, []
    points = np.array([(p[2] + p[31]) / 2, 2 * p[27] - p[30], p[36:42].mean(0)])
    picture = read_rgb(portrait)
    for i in range(8):
        factor, centre = (0.8 + 0.05 * i) * np.exp(0.08j * (i * 3 % 8 - 4)), geometry.as_complex(p.mean(0))
        move = geometry.similarity(factor, centre * (1 - factor))
        picture.transform(
            picture.size, Image.AFFINE, geometry.invert(move).ravel().tolist(), Image.BILINEAR
        ).save(path := tmp_path / f"{i}.jpg")
        annotations.append(Annotation(path, geometry.apply(move, points).astype(np.float32)))
    data = Dataset(tuple(annotations), Layout(("cheek", "forehead", "pupil")))
    lineament.train(data.subset(range(6)), start=name, progress=False).save(tmp_path / "model")
    model = lineament.load(tmp_path / "model")
    assert distances(model, data.subset([6, 7])).mean() < 0.03 * np.linalg.norm(p[36] - p[45])
    for [face] in (model.detect(portrait), *map(lineament.Tracker(model).update, [portrait] * 10)):
        assert (face["cheek"].shape, face.depths) == ((2,), None)
    assert model.about["landmarks"]["terms"].startswith(lineament.load(name).about["landmarks"]["terms"])
    assert model.about["detector"] == lineament.load(name).about["detector"]
