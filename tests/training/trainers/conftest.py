import numpy as np
import pytest
from drawn import kites

import lineament


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    return kites(tmp_path_factory.mktemp("taught"), 60, 1)


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    return kites(tmp_path_factory.mktemp("unseen"), 12, 2)


@pytest.fixture(scope="session")
def train(taught):
    """A model of these stages, with hardly any confidence."""

    def train(*stages, data=taught, **settings):
        recipe = {
            "detector": {"kind": "whole"},
            "samples": {
                "views": 1,
                "shift": 0.03,
                "zoom": [0.95, 1.05],
                "roll": 3,
                "cover": 0,
                "lighting": 0,
            },
            "confidence": {"hidden": [16], "samples": 1},
            "stages": list(stages),
        }
        return lineament.train(data, recipe | settings, progress=False)

    return train


@pytest.fixture(scope="session")
def found(unseen):
    """A model's points on kites that it has not seen."""
    return lambda model, data=unseen: np.array([model.detect(a.image)[0].points for a in data.annotations])


@pytest.fixture(scope="session")
def error(found, unseen):
    """In pixels. The mean shape is about 5 away."""
    return lambda model: np.linalg.norm(found(model) - unseen.points, axis=-1).mean()
