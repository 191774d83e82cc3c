"""`accurate` and `fast`: each stage learns from the engine's pictures first, and then from 300-W."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.files import replacing
from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.datasets.io import read_dataset
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.training.data.sources import Sources
from lineament.training.recipe import read_recipe
from lineament.training.train import cut_for
from tools.detectors.research import research_scenes
from tools.engine.rounds import learned_shards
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
_NOT_BY_HEART = {"rehearse": 0.2}  # late stages could learn 3,000 faces so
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
        (4, _NOT_BY_HEART),
        (6, _NOT_BY_HEART | {"cell": 0.03, "outer": 3.6}),
        (7, _NOT_BY_HEART),
    ):
        stages[k] |= change
    eyes = _EYES | _ONLY_EYES | {"cell": 0.026, "samples": 70_000, "local": 48, "hidden": [96]}
    return [*stages[:5], _MOUTH | {"shake": 1.0, "decay": 0.1}, *stages[5:], eyes]


def _fast() -> list[dict[str, Any]]:
    return [*read_recipe("fast")[1]["stages"], _EYES | _ONLY_EYES | {"cell": 0.04, "samples": 16_000}]


RECIPES = {
    "accurate": _recipe("accurate", 6.5, _accurate(), 60_000) | {"retry": 0.82},
    "fast": _recipe("fast", 12, _fast(), 15_000),
}


def research_model(name: str, data: Path, work: Path) -> Model:
    """Without its detector."""
    if not (file := work / f"{name}.safetensors").exists():
        backgrounds = tuple(scene.image for scene in research_scenes(data)[0] if not np.size(scene.boxes))
        faces = replace(read_dataset(data / "300w/train"), backgrounds=backgrounds)
        recipe, boxes = RECIPES[name], np.array([own.box for own in faces.annotations])
        sources, held_out = cut_for(faces, read_recipe(recipe)[0], boxes[:, None], 0)
        learned_shards(student(work), work)
        shards = Shards(work / "shards")
        points, frames = _labels(shards, faces, np.setdiff1d(range(len(faces)), held_out), sources, work)
        weights = _draw_weights(shards, points)
        rehearsal = replace(
            engine_sources(shards, points, faces.layout, weights, work), frames=frames[:, None]
        )
        names = {*shards.sources, "300-W", "YuNet", "ImageNet", "ResNet-18"}
        trained(name, recipe, sources, held_out, faces.layout, boxes, names, work, rehearsal).save(file)
    return load(file)


def _labels(shards: Shards, faces: Dataset, kept: Array, sources: Sources, work: Path) -> list[Array]:
    """The shards' 68 points and their frames, learned from the `kept` faces. Both models share them."""
    if not (file := work / "labels/68.npz").exists():
        from tools.models.resnet import Resnet  # here, since nothing else needs PyTorch

        mesh, tutor = student(work), Resnet(sources.subset(kept), faces.layout, work / "resnet.pt")
        points, frames = relabelling.mapped(shards, faces.subset(kept), mesh)
        points = relabelling.tutored(shards, points, tutor.refined)
        relabelling.shut_eyes(shards, points, mesh)
        with replacing(file) as scratch:
            np.savez(scratch, points, frames)
    return list(np.load(file).values())


def _draw_weights(shards: Shards, points: Array) -> Array:
    # A few profiles teach the confidence that they are beyond 68 points on an outline.
    weights = np.interp(abs(shards.column("pose")[:, 0]), [30, 65], [1, 0.12])
    weights *= np.where(shards.column("kind") == REAL, 1.5, 1)
    # What 300-W lacks matters most, and cannot contradict it.
    mouth, right, left = np.linalg.norm(points[:, [62, 37, 44]] - points[:, [66, 41, 46]], axis=-1).T / SCALE
    return weights * np.interp(mouth, [1.5, 3.2], [1, 5]) * np.interp(abs(right - left), [0.12, 0.45], [1, 7])
