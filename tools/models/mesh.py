"""`mesh`: a student learns from the teacher's shards and labels more, and the model learns from them all."""

from pathlib import Path

import numpy as np

from lineament.model.loading import load
from lineament.model.model import Model
from tools.engine.head import load_head
from tools.engine.rounds import learned_shards, taught_shards
from tools.engine.shards import Shards
from tools.engine.studio import REAL
from tools.models.bundling import trained
from tools.models.engine_sources import engine_sources
from tools.models.mesh_layout import mesh_layout

_STUDENT_EFFORT, _EFFORT = 0.1, 0.7


def student(work: Path) -> Model:
    taught_shards(work)
    return _mesh("student", "taught-*", _STUDENT_EFFORT, work)


def mesh(work: Path) -> Model:
    """Without its detector and its expressions."""
    learned_shards(student(work), work)
    return _mesh("mesh", "*", _EFFORT, work)


def draw_weights(shards: Shards) -> np.ndarray:
    """Photographs count for more than drawings, and those of turned heads, which are few, for most."""
    real, yaws = shards.column("kind") == REAL, abs(shards.column("pose")[:, 0])
    return np.where(real, np.interp(yaws, [25, 55], [2, 4]), 1)


def _mesh(name: str, pattern: str, effort: float, work: Path) -> Model:
    if not (file := work / f"{name}.safetensors").exists():
        shards = Shards(work / "shards", pattern)
        layout = mesh_layout(load_head(work), shards)
        sources = engine_sources(shards, shards.points, layout, draw_weights(shards), work)
        recipe = {"base": "mesh", "effort": effort}
        held_out = np.flatnonzero(shards.held_out())
        trained(name, recipe, sources, held_out, layout, shards.boxes, shards.sources, work).save(file)
    return load(file)
