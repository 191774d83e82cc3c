"""`accurate` and `fast`: each stage learns from the engine's pictures first, and then from 300-W.

A first model, the tutor, learns in the same way, and then labels the engine's photographs for them.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.types import Array
from lineament.datasets.io import read_dataset
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.training.recipe import read_recipe
from lineament.training.train import cut_for
from tools.detectors.research import research_scenes
from tools.engine.shards import Shards
from tools.engine.studio import REAL
from tools.engine.subject import SCALE
from tools.models import relabelling
from tools.models.bundling import trained
from tools.models.engine_sources import engine_sources
from tools.models.mesh import EYES, student

# A stage for the whole face takes one eye to do as the other does, and so misses a wink.
_EYES = EYES | {"focus": ["right_eye", "left_eye"], "sites": 12, "local": 32, "hidden": [64], "decay": 0.15}
_CONFIDENCE = {"solver": "muon", "decay": 0.1}


def _recipe(
    base: str, effort: float, eyes: dict[str, Any], confidence: int, **changes: Any
) -> dict[str, Any]:
    """`changes` are to the base's stages, such as stage2={"samples": 1}."""
    stages = [own | changes.get(f"stage{k}", {}) for k, own in enumerate(read_recipe(base)[1]["stages"], 1)]
    stages, scores = [*stages, _EYES | eyes], _CONFIDENCE | {"samples": confidence}
    return {"base": base, "effort": effort, "confidence": scores, "stages": stages}


RECIPES = {
    "tutor": _recipe("accurate", 1.6, {"cell": 0.026, "samples": 110_000}, 170_000),
    "accurate": _recipe(
        "accurate",
        6.5,
        {"cell": 0.026, "samples": 50_000, "local": 48, "hidden": [96]},
        45_000,
        stage2={"samples": 1_200_000},
        stage4={"samples": 500_000},
        stage7={"cell": 0.03, "outer": 3.6},
    ),
    "fast": _recipe("fast", 12, {"cell": 0.04, "samples": 16_000}, 15_000),
}


def research_model(name: str, data: Path, work: Path) -> Model:
    """Without its detector."""
    if not (file := work / f"{name}.safetensors").exists():
        tutor = None if name == "tutor" else research_model("tutor", data, work)
        backgrounds = tuple(scene.image for scene in research_scenes(data)[0] if not np.size(scene.boxes))
        faces = replace(read_dataset(data / "300w/train"), backgrounds=backgrounds)
        recipe, boxes = RECIPES[name], np.array([own.box for own in faces.annotations])
        sources, held_out = cut_for(faces, read_recipe(recipe)[0], boxes[:, None], 0)
        shards, mesh = Shards(work / "shards"), student(work)
        points, frames = relabelling.mapped(
            shards, faces.subset(np.setdiff1d(range(len(faces)), held_out)), mesh
        )
        points = relabelling.tutored(shards, points, frames, tutor) if tutor else points
        relabelling.shut_eyes(shards, points, mesh)
        weights = _draw_weights(shards, points, 3 if tutor else 1.5)
        rehearsal = replace(
            engine_sources(shards, points, faces.layout, weights, work), frames=frames[:, None]
        )
        names = {*shards.sources, "300-W", "YuNet", "ImageNet"}
        trained(name, recipe, sources, held_out, faces.layout, boxes, names, work, rehearsal).save(file)
    return load(file)


def _draw_weights(shards: Shards, points: Array, of_photographs: float) -> Array:
    # A few profiles teach the confidence that they are beyond 68 points on an outline.
    weights = np.interp(abs(shards.column("pose")[:, 0]), [30, 65], [1, 0.12])
    weights *= np.where(shards.column("kind") == REAL, of_photographs, 1)
    # What 300-W lacks matters most, and cannot contradict it.
    mouth, right, left = np.linalg.norm(points[:, [62, 37, 44]] - points[:, [66, 41, 46]], axis=-1).T / SCALE
    return weights * np.interp(mouth, [1.5, 3.2], [1, 5]) * np.interp(abs(right - left), [0.2, 0.5], [1, 2.5])
