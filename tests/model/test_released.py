"""A model of each released format, with every kind of stage, still opens whole. Never rebuild these files."""

import json
from pathlib import Path

import numpy as np
import pytest

import lineament
from lineament.model.migrations import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_released_model_gives_the_points_that_it_gave_then(version):
    model = lineament.load(RELEASED / f"version-{version}.safetensors")
    faces = sorted(model.detect(RELEASED / "kites.png"), key=lambda face: face.box[0])
    expected = json.loads((RELEASED / f"version-{version}.json").read_text())
    np.testing.assert_allclose([face.points for face in faces], expected, atol=0.5)
    assert model.layout.names[0] == "nose"
    assert model.about["recipe"]["starts"] == 2
