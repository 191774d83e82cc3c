"""The engine's pictures with 68 model-labelled points, in 300-W's convention."""

import numpy as np

from lineament.compute.threads import ordered_map
from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.model.model import Model
from lineament.shapes import geometry
from lineament.shapes.anatomy import points_68
from lineament.shapes.pose import head_rotations
from tools.engine import mesh_points
from tools.engine.shards import Shards, face_boxes
from tools.engine.studio import REAL, TURNED

_RIDGE = 1.5e-4
_TURNED = 0.75  # the sine of the yaw beyond which 300-W says nothing of where a jaw goes
_VIEWS = geometry.similarity(np.array([1.03, 0.97] * 2) * np.exp([0.06j, -0.06j] * 2))
_VIEWS[2:, :, 0] *= -1


def mapped(shards: Shards, faces: Dataset, mesh: Model) -> tuple[Array, Array]:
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
    relation = geometry.compose(
        geometry.invert(geometry.box_frames(face_boxes(meshes))), geometry.box_frames(boxes)
    )
    return points, geometry.compose(geometry.box_frames(shards.boxes), np.median(relation, 0)).astype(
        np.float32
    )


def tutored(shards: Shards, points: Array, frames: Array, tutor: Model) -> Array:
    """The points, moved to where the tutor puts them in each photograph, as the mean of four views.

    An acted picture moves with its photograph. Where the tutor is far off, it is the one that errs.
    """
    kinds = shards.column("kind")
    photos = np.flatnonzero(kinds == REAL)

    def views(rows: Array) -> Array:
        pictures, starts = shards[rows], geometry.compose(frames[rows, None], _VIEWS).reshape(-1, 2, 3)
        pictures.flags.writeable = False
        found = tutor.cascade.run(pictures, np.arange(len(rows)).repeat(len(_VIEWS)), starts).points()
        return found.reshape(len(rows), 2, 2, -1, 2).mean(2)

    plain, mirrored = np.concatenate(
        list(ordered_map(views, np.array_split(photos, len(photos) // 4)))
    ).swapaxes(0, 1)
    # 300-W's labels lean to one side, and a mirror makes the tutor lean to the other.
    mirrored = mirrored[:, tutor.layout.mirror]
    moves = (plain + mirrored + (plain - mirrored).mean(0)) / 2 - points[photos]
    distance = np.linalg.norm(moves, axis=-1).mean(1)
    moves[(distance > 2.2 * np.median(distance)) | (abs(shards.column("pose")[photos, 0]) > 45)] = 0
    return points + moves[np.cumsum(kinds == REAL) - 1] * (kinds != TURNED)[:, None, None]


def shut_eyes(shards: Shards, points: Array, mesh: Model) -> None:
    """The map and the tutor know mostly open eyes, but an eye that the engine shut must stay shut."""
    for side, (upper, lower) in enumerate((([37, 38], [41, 40]), ([43, 44], [47, 46]))):
        gaps = np.linalg.norm(
            np.subtract(*shards.points[:, _lid_middles(mesh, side)].swapaxes(0, 1)), axis=-1
        )
        shut = np.clip(1 - gaps / (0.6 * np.median(gaps)), 0, 1)[:, None, None]
        move = shut * (points[:, lower] - points[:, upper])
        points[:, upper] += move / 2
        points[:, lower] -= move / 2


def _lid_middles(mesh: Model, side: int) -> Array:
    right = np.array([mesh_points.UPPER_LID[4], mesh_points.LOWER_LID[4]])
    return np.take(mesh.layout.mirror, right) if side else right
