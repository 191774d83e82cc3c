"""`accurate` and `fast`: each stage learns from the engine's pictures first, and then from 300-W."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.datasets.io import read_dataset
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.shapes import geometry
from lineament.shapes.anatomy import points_68
from lineament.shapes.pose import head_rotations
from lineament.training.recipe import read_recipe
from lineament.training.train import cut_for
from tools.detectors.research import research_scenes
from tools.engine import mesh_points
from tools.engine.shards import Shards, face_boxes
from tools.engine.studio import REAL
from tools.engine.subject import SCALE
from tools.models.bundling import trained
from tools.models.engine_sources import engine_sources
from tools.models.mesh import EYES, student

EFFORTS = {"accurate": 1.6, "fast": 6}
# A stage for the whole face takes one eye to do as the other does, and so misses a wink.
_EYE_STAGE = EYES | {
    "focus": ["right_eye", "left_eye"],
    "sites": 12,
    "local": 32,
    "hidden": [64],
    "decay": 0.15,
}
_EYES = {
    "accurate": _EYE_STAGE | {"cell": 0.026, "samples": 110_000},
    "fast": _EYE_STAGE | {"cell": 0.04, "samples": 22_000},
}
_CONFIDENCE = {
    "accurate": {"samples": 170_000, "solver": "muon", "decay": 0.1},
    "fast": {"solver": "muon", "decay": 0.1},
}
_RIDGE = 1.5e-4
_TURNED = 0.75  # the sine of the yaw beyond which 300-W says nothing of where a jaw goes


def research_model(name: str, data: Path, work: Path) -> Model:
    """Without its detector."""
    if not (file := work / f"{name}.safetensors").exists():
        backgrounds = tuple(scene.image for scene in research_scenes(data)[0] if not np.size(scene.boxes))
        faces = replace(read_dataset(data / "300w/train"), backgrounds=backgrounds)
        recipe, boxes = (
            {
                "base": name,
                "effort": EFFORTS[name],
                "confidence": _CONFIDENCE[name],
                "stages": [*read_recipe(name)[1]["stages"], _EYES[name]],
            },
            np.array([own.box for own in faces.annotations]),
        )
        sources, held_out = cut_for(faces, read_recipe(recipe)[0], boxes[:, None], 0)
        shards = Shards(work / "shards")
        points, frames = _as_labelled(
            shards, faces.subset(np.setdiff1d(range(len(faces)), held_out)), student(work)
        )
        # A few profiles teach the confidence that they are beyond 68 points on an outline.
        weights = np.interp(abs(shards.column("pose")[:, 0]), [30, 65], [1, 0.12])
        weights *= np.where(shards.column("kind") == REAL, 1.5, 1)
        # What 300-W lacks matters most, and cannot contradict it.
        gaps = np.linalg.norm(points[:, [62, 37, 44]] - points[:, [66, 41, 46]], axis=-1) / SCALE
        weights *= np.interp(gaps[:, 0], [1.5, 3.2], [1, 5]) * np.interp(
            abs(gaps[:, 1] - gaps[:, 2]), [0.2, 0.5], [1, 2.5]
        )
        rehearsal = replace(
            engine_sources(shards, points, faces.layout, weights, work), frames=frames[:, None]
        )
        names = {*shards.sources, "300-W", "YuNet", "ImageNet"}
        trained(name, recipe, sources, held_out, faces.layout, boxes, names, work, rehearsal).save(file)
    return load(file)


def _as_labelled(shards: Shards, faces: Dataset, mesh: Model) -> tuple[Array, Array]:
    """The shards' points and frames as 300-W would have them, by a map learned from the mesh on its faces."""
    boxes = np.array([own.box for own in faces.annotations])
    meshes = np.array([mesh.predict(own.image, [own.box])[0].points_3d for own in faces.annotations])
    controls = mesh.cascade.controls

    def terms(shapes: Array) -> tuple[Array, Array, Array]:
        """The mesh's own 68 points; what their corrections depend on; and each face's size."""
        centred = shapes[:, controls] - shapes[:, controls].mean(1, keepdims=True)
        sizes, flat = np.sqrt((centred**2).sum(2).mean(1))[:, None, None], centred[..., :2]
        # The jaw follows the outline, which slides over the cheek as the head turns either way.
        turn = head_rotations(shapes, mesh.layout)[:, 2, :1, None].clip(-_TURNED, _TURNED).astype(np.float32)
        inputs = np.concatenate([flat, flat * turn, flat * abs(turn)], axis=1) / sizes
        return points_68(shapes[..., :2], mesh.layout), inputs, sizes

    plain, inputs, sizes = terms(meshes)
    misses = (faces.points - plain) / sizes
    distance = np.linalg.norm(misses, axis=-1).mean(1)
    good = distance < 2 * np.median(distance)
    rows, wanted = (np.concatenate(own[good].mT).astype(float) for own in (inputs, misses))
    matrix = np.linalg.solve(rows.T @ rows + _RIDGE * len(rows) * np.eye(rows.shape[1]), rows.T @ wanted).T
    parts = map(terms, np.array_split(shards.points, 50))
    points = np.concatenate(
        [plain + matrix.astype(np.float32) @ inputs * sizes for plain, inputs, sizes in parts]
    )
    # The map is fitted on open eyes, nearly all; an eye that the engine shut must stay shut.
    for side, (upper, lower) in enumerate((([37, 38], [41, 40]), ([43, 44], [47, 46]))):
        gaps = np.linalg.norm(
            np.subtract(*shards.points[:, _lid_middles(mesh, side)].swapaxes(0, 1)), axis=-1
        )
        shut = np.clip(1 - gaps / (0.6 * np.median(gaps)), 0, 1)[:, None, None]
        move = shut * (points[:, lower] - points[:, upper])
        points[:, upper] += move / 2
        points[:, lower] -= move / 2
    relation = geometry.compose(
        geometry.invert(geometry.box_frames(face_boxes(meshes))), geometry.box_frames(boxes)
    )
    return points, geometry.compose(geometry.box_frames(shards.boxes), np.median(relation, 0)).astype(
        np.float32
    )


def _lid_middles(mesh: Model, side: int) -> Array:
    right = np.array([mesh_points.UPPER_LID[4], mesh_points.LOWER_LID[4]])
    return np.take(mesh.layout.mirror, right) if side else right
