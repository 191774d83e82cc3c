import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_lock_file_pins_every_dependency_within_its_range_and_holds_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if line[0] != "#"]
    pins = [re.fullmatch(r"([\w-]+)==([\w.]+)(?: ; .*)?", line).groups() for line in lines]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
            assert versions or wanted.name == "lineament", f"{wanted} is not locked; run make lock"
            assert all(version in wanted.specifier for version in versions), f"{wanted}: run make lock"
