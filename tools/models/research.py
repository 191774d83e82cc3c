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
_EYES = EYES | {
    "focus": ["right_eye", "left_eye"],
    "sites": 12,
    "local": 32,
    "hidden": [64],
    "decay": 0.15,
    "rehearse": 0.5,
}
_ONLY_EYES = {"moves_all": False, "rehearse": 0.75}  # the engine's labels would spoil the other points
# Nor does it open a mouth as far as a scream does.
_MOUTH = _EYES | {"focus": ["mouth", "chin"], "cell": 0.07, "hidden": [96], "samples": 90_000, "repeats": 2}


def _recipe(base: str, effort: float, stages: list[dict[str, Any]], confidence: int) -> dict[str, Any]:
    scores = {"solver": "muon", "decay": 0.1, "samples": confidence}
    return {"base": base, "effort": effort, "confidence": scores, "stages": stages}


def _accurate() -> list[dict[str, Any]]:
    stages = read_recipe("accurate")[1]["stages"]
    for k, change in (
        (1, {"samples": 1_200_000}),
        (3, {"samples": 500_000}),
        (6, {"cell": 0.03, "outer": 3.6}),
    ):
        stages[k] |= change
    eyes = _EYES | _ONLY_EYES | {"cell": 0.026, "samples": 70_000, "local": 48, "hidden": [96]}
    return [*stages[:5], _MOUTH | {"shake": 1.0, "decay": 0.1}, *stages[5:], eyes]


def _with_eyes(base: str, **eyes: Any) -> list[dict[str, Any]]:
    return [*read_recipe(base)[1]["stages"], _EYES | eyes]


RECIPES = {
    "tutor": _recipe("accurate", 1.6, _with_eyes("accurate", cell=0.026, samples=110_000), 170_000),
    "accurate": _recipe("accurate", 6.5, _accurate(), 60_000) | {"retry": 0.82},
    "fast": _recipe("fast", 12, _with_eyes("fast", cell=0.04, samples=16_000, **_ONLY_EYES), 15_000),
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
        weights = _draw_weights(shards, points)
        rehearsal = replace(
            engine_sources(shards, points, faces.layout, weights, work), frames=frames[:, None]
        )
        names = {*shards.sources, "300-W", "YuNet", "ImageNet"}
        trained(name, recipe, sources, held_out, faces.layout, boxes, names, work, rehearsal).save(file)
    return load(file)


def _draw_weights(shards: Shards, points: Array) -> Array:
    # A few profiles teach the confidence that they are beyond 68 points on an outline.
    weights = np.interp(abs(shards.column("pose")[:, 0]), [30, 65], [1, 0.12])
    weights *= np.where(shards.column("kind") == REAL, 1.5, 1)
    # What 300-W lacks matters most, and cannot contradict it.
    mouth, right, left = np.linalg.norm(points[:, [62, 37, 44]] - points[:, [66, 41, 46]], axis=-1).T / SCALE
    return weights * np.interp(mouth, [1.5, 3.2], [1, 5]) * np.interp(abs(right - left), [0.12, 0.45], [1, 7])
