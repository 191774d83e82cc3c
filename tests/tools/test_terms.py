"""What the bundled weights descend from, and what the package says of it."""

import os
import subprocess
import sys
import tomllib

import pytest

import lineament
from lineament.core.bundled import BUNDLED, RESEARCH
from lineament.core.face_names import mean_face
from lineament.core.parts import walk
from tools.open_wheel import ROOT, licence, open_tree
from tools.sources import SOURCES, described


@pytest.mark.parametrize("part", ["landmarks", "detector"])
def test_nothing_in_mesh_descends_from_a_non_commercial_source(part):
    sources = lineament.load("mesh").about[part]["sources"]
    assert "FairFace" in sources
    assert all(SOURCES[name].commercial for name in sources)
    assert lineament.load("mesh").about[part] == described(sources)


@pytest.mark.parametrize("name", RESEARCH)
def test_mesh_shares_no_weights_with_the_research_models(name):
    def arrays(model):
        found = walk((model.cascade, model.confidence, model.detector))
        return {
            item.tobytes() for item in found if getattr(item, "size", 0) and getattr(item, "nbytes", 0) > 64
        }

    assert not arrays(lineament.load("mesh")) & arrays(lineament.load(name))
    assert lineament.load(name).about["landmarks"]["terms"].startswith("Non-commercial")


def test_the_pose_of_mesh_does_not_rest_on_the_mean_face_of_300w():
    assert not set(lineament.load("mesh").layout.pose.rest) & set(map(tuple, mean_face().tolist()))


def test_the_licence_names_all_that_the_wheel_holds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["license"] == licence(*BUNDLED)
    assert all(
        (ROOT / f"LICENSES/{term}.txt").is_file() for term in project["license"].split() if "Ref" in term
    )


def test_the_open_build_has_mesh_as_its_default_and_nothing_non_commercial(tmp_path):
    open_tree(tmp_path)
    assert [file.name for file in tmp_path.rglob("*.safetensors")] == ["mesh.safetensors"]
    assert (
        "Non-Commercial"
        not in tomllib.loads((tmp_path / "pyproject.toml").read_text("utf-8"))["project"]["license"]
    )
    assert "300-W" not in (tmp_path / "src/lineament/core/mean_face.csv").read_text()
    command, path = [sys.executable, "-m", "lineament", "info"], {"PYTHONPATH": str(tmp_path / "src")}
    said = subprocess.run(command, env=os.environ | path, capture_output=True, text=True, check=True).stdout
    assert "mesh-478" in said
