"""Models that earlier releases saved still open whole. Never rebuild these files.

Each was trained on drawn pictures by the release that wrote its format, which gave the results beside it.
"""

import json
import re
from operator import attrgetter, methodcaller
from pathlib import Path

import numpy as np
import pytest

import lineament
from lineament.model.migrations import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")
# Room for the rounding of another processor, in pixels, degrees or the measure's own unit.
TOLERANCES = {"points": 0.05, "box": 0.05, "five_points": 0.05, "pose": 0.2}
TOLERANCES |= dict.fromkeys(("score", "point_scores", "aspect_ratios"), 0.01)


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*/*.safetensors")), ids=attrgetter("stem"))
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_released_model_gives_what_it_gave_then(file, saved_again, tmp_path):
    model, then = lineament.load(file), json.loads(file.with_suffix(".json").read_text())
    if saved_again:
        model.save(tmp_path / "again")
        model = lineament.load(tmp_path / "again")
    now = {key: getattr(model.layout, key) for key in ("names", "groups", "mirror")} | {"about": model.about}
    assert json.loads(json.dumps(now, default=dict)) == {key: then[key] for key in now}
    faces = sorted(model.detect(file.with_name(then["image"])), key=lambda face: face.box[0])
    for name, expected in then["faces"].items():
        measure = attrgetter(name) if name in TOLERANCES else methodcaller("align_transform", name)
        found = np.array([measure(face) for face in faces], float)
        if name not in TOLERANCES:  # a crop, compared by where it puts the middle of each box
            middles = [(*np.reshape(face.box, (2, 2)).mean(0), 1) for face in faces]
            np.testing.assert_allclose(found[..., :2], np.array(expected)[..., :2], atol=0.02, err_msg=name)
            found, expected = (np.einsum("fij,fj->fi", matrix, middles) for matrix in (found, expected))
        np.testing.assert_allclose(found, expected, atol=TOLERANCES.get(name, 0.3), err_msg=name)


def test_every_earlier_format_has_its_models():
    assert all(any(RELEASED.glob(f"version-{n}/*.safetensors")) for n in range(1, FORMAT_VERSION))


def test_the_models_of_version_1_hold_every_kind_of_part_that_it_had():
    stored = b"".join(file.read_bytes() for file in RELEASED.glob("version-1/*.safetensors"))
    kinds = """cascade confidence constraint crop expert experts ferns filters histogram layer layout level
        network probes reader regressor scanner sites verifier whole-image window window-detector"""
    assert sorted(set(re.findall(rb'"part\\+": \\+"([\w-]+)', stored))) == kinds.encode().split()
