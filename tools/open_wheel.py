"""python -m tools.open_wheel OUT builds a wheel that holds nothing made from non-commercial data."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lineament.core.bundled import RESEARCH
from lineament.core.face_names import NAMES_68
from lineament.model.loading import load
from lineament.shapes.anatomy import points_68
from lineament.shapes.pose import head_rotations
from tools.sources import RESEARCH as RESEARCH_TERMS

ROOT = Path(__file__).parents[1]


def licence(*models: str) -> str:
    """The SPDX expression for the code together with these models."""
    parts = [load(name).about[part] for name in models for part in ("landmarks", "detector")]
    terms = {source["terms"] for part in parts for source in part["sources"].values()}
    return " AND ".join(["MIT", *sorted(terms - {"MIT"})])


def open_tree(folder: Path) -> None:
    """Copy the project there, without the research weights, and with a mean face that is not from 300-W."""
    left_out = ("__pycache__", f"{RESEARCH_TERMS}.txt", *(f"{name}.safetensors" for name in RESEARCH))
    for name in ("src", "LICENSES"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(*left_out))
    for name in ("LICENSE", "README.md"):
        shutil.copy(ROOT / name, folder)
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    project = re.sub(r'(?m)^license = ".*"', f'license = "{licence("mesh")}"', project)
    (folder / "pyproject.toml").write_text(re.sub(r'(?m)^(version = ".*)"', r'\1+open"', project), "utf-8")
    mesh = load("mesh")
    face = points_68(mesh.cascade.mean @ head_rotations(mesh.cascade.mean[None], mesh.layout)[0], mesh.layout)
    face = (face - face.mean(0)) / np.linalg.norm(face[36] - face[45])
    rows = (f"{name},{x:.4f},{y:.4f},{z:.4f}\n" for name, (x, y, z) in zip(NAMES_68, face, strict=True))
    (folder / "src/lineament/core/mean_face.csv").write_text(
        "".join(["# The mean of mesh's 68 points\n", *rows])
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        open_tree(Path(scratch))
        command = [
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--quiet",
            "--no-deps",
            "--wheel-dir",
            sys.argv[1],
            scratch,
        ]
        subprocess.run(command, check=True)
