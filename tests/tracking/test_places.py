from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lineament
from lineament import Face
from lineament.tracking.places import Place
from lineament.tracking.sightings import Sighting
from lineament.tracking.track import Track

FLAT = lineament.load().cascade.mean
HEAD = np.column_stack([FLAT, 2.5 * FLAT[:, 0] ** 2 - 0.3])  # the cheeks lie behind the nose
MODEL = SimpleNamespace(cascade=SimpleNamespace(mean=HEAD, aspect=1.2), layout=lineament.load().layout)


def turned(yaw, pitch=0, roll=0):
    shape = 100 * Rotation.from_euler("xyz", [pitch, yaw, roll], degrees=True).apply(HEAD) + (300, 200, 0)
    points, depths = shape[:, :2].astype("f"), shape[:, 2].astype("f")
    return Face(points, (0, 0, 1, 1), 1.0, np.ones(68, "f"), MODEL.layout, depths=depths)


@pytest.mark.parametrize("roll", [0, 40, 170])
@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (60, 0), (90, 0), (-95, 0), (0, 50)])
def test_a_head_in_3d_keeps_its_size_and_roll_and_stays_in_the_middle(yaw, pitch, roll):
    face = turned(yaw, pitch, roll)
    place = Place.of(face.points, face.depths, HEAD, 1)[1]
    assert place.size == pytest.approx(100, rel=0.01)
    assert np.angle(place.factor, deg=True) == pytest.approx(roll, abs=20)
    inside = (face.points @ [1, 1j] - place.centre) / place.factor
    assert abs(inside.real.min() + inside.real.max()) < 0.05


def test_a_track_smooths_depth_and_keeps_the_other_fields():
    rng, face = np.random.default_rng(0), replace(turned(30), fit_score=0.9)
    seen = Sighting(face, Place.of(face.points, face.depths, HEAD, 1)[0], np.ones((30, 30, 2), "f"))
    track = Track(7, MODEL, True, seen, 0)
    for frame in range(1, 60):
        noisy = replace(face, depths=face.depths + rng.normal(0, 0.3, 68).astype("f"))
        track.advance(seen._replace(face=noisy), 1, frame / 30)
    assert np.std(track.face.depths - face.depths) < 0.2
    assert (track.face.track_id, track.face.fit_score) == (7, 0.9)
    track.advance(seen._replace(face=turned(45)), 1, 2)
    assert abs(track.face.points_3d - turned(45).points_3d).mean() < 0.3
