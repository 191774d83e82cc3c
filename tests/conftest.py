import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import lineament
from lineament.core.images import read_image

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The real annotated data. Tests that use it skip without it, except in CI."""
    folder = Path(os.environ.get("LINEAMENT_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("LINEAMENT_REQUIRE_DATA") else pytest.skip
        stop("the research data is absent; set LINEAMENT_DATA to its folder")
    return folder


@pytest.fixture(scope="session", params=["accurate", "fast"])
def bundled(request):
    """Each bundled model in turn."""
    return lineament.load(request.param)


@pytest.fixture(scope="session")
def default():
    return lineament.load()


@pytest.fixture(scope="session")
def portrait():
    """Grace Hopper, 512 x 600 RGB, from Matplotlib's sample data."""
    with pytest.importorskip("matplotlib.cbook").get_sample_data("grace_hopper.jpg") as file:
        return read_image(file.read())


@pytest.fixture(scope="session")
def hopper(default, portrait):
    """The portrait's face."""
    [face] = default.detect(portrait)
    return face


@pytest.fixture(scope="session")
def labelled(data_folder):
    """(pixels, box, points) of 40 faces that no bundled model has trained on."""
    data = lineament.read_dataset(data_folder / "300w" / "common")
    return [(read_image(a.image), np.array(a.box), a.points) for a in data.annotations[::14]]


@pytest.fixture(scope="session")
def error():
    """The mean distance between two shapes, in the second's distances between the outer eye corners."""
    return lambda found, true: np.linalg.norm(found - true, axis=1).mean() / np.hypot(*(true[36] - true[45]))
