import os
from pathlib import Path

import pytest
from hypothesis import settings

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
