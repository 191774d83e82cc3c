"""`mesh`: a student learns from the teacher's shards and labels more, and the model learns from them all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lineament.model.loading import load
from lineament.model.model import Model
from lineament.training.recipe import read_recipe
from tools.engine.head import load_head
from tools.engine.mesh_points import LOWER_LID, UPPER_LID
from tools.engine.rounds import learned_shards, taught_shards
from tools.engine.shards import Shards
from tools.engine.studio import REAL
from tools.models.bundling import trained
from tools.models.engine_sources import engine_sources
from tools.models.mesh_layout import mesh_layout

_STUDENT = {"base": "mesh", "effort": 0.1}
# Blinks and gaze need more of the eyes than a stage that serves the whole face gives them.
EYES = {
    "kind": "histogram",
    "focus": ["right_eye", "left_eye", "right_iris", "left_iris"],
    "sites": 18,
    "cell": 0.016,
    "outer": 2.0,
    "local": 48,
    "hidden": [128],
    "samples": 70_000,
    "repeats": 3,
    "shake": 0.8,
    "rate": 0.003,
    "decay": 0.05,
    "dropout": 0,
    "solver": "muon",
}
_MESH = {"base": "mesh", "effort": 0.75, "stages": [*read_recipe("mesh")[1]["stages"], EYES]}


def student(work: Path) -> Model:
    taught_shards(work)
    return _mesh("student", "taught-*", _STUDENT, work)


def mesh(work: Path) -> Model:
    """Without its detector and its expressions."""
    learned_shards(student(work), work)
    return _mesh("mesh", "*", _MESH, work)


def draw_weights(shards: Shards) -> np.ndarray:
    """Photographs count for more than drawings, and the few of turned heads and shut eyes for most."""
    real, yaws = shards.column("kind") == REAL, abs(shards.column("pose")[:, 0])
    gaps = shards.points[:, LOWER_LID[4], 1] - shards.points[:, UPPER_LID[4], 1]
    return np.where(real, np.interp(yaws, [25, 55], [2, 4]) * np.interp(gaps, [1.5, 3], [3, 1]), 1)


def _mesh(name: str, pattern: str, recipe: Mapping[str, Any], work: Path) -> Model:
    if not (file := work / f"{name}.safetensors").exists():
        shards = Shards(work / "shards", pattern)
        layout = mesh_layout(load_head(work), shards)
        sources = engine_sources(shards, shards.points, layout, draw_weights(shards), work)
        held_out = np.flatnonzero(shards.held_out())
        trained(name, recipe, sources, held_out, layout, shards.boxes, shards.sources, work).save(file)
    return load(file)
