"""What the 478 points of `mesh` mean. The layout travels in the model file."""

import numpy as np
from matplotlib.path import Path as Polygon
from scipy.spatial import Delaunay

from lineament.core.face_names import NAMES_68, PoseAnchors
from lineament.core.layouts import Layout
from lineament.core.types import Array
from tools.engine import mesh_points as mesh
from tools.engine.fitting import rotation
from tools.engine.head import IDENTITIES, SKIN, Head
from tools.engine.shards import Shards
from tools.engine.studio import REAL
from tools.engine.subject import SCALE

# Those of the 68 points that are points of the mesh too, on the right and in the middle.
_SAME = {
    **{8: 152, 27: 168, 28: 197, 30: 4, 33: 2},
    **dict(zip(range(36, 42), (33, 160, 158, 133, 153, 144), strict=True)),
    **{48: 61, 50: 37, 51: 0, 57: 17, 58: 84, 60: 78, 62: 13, 66: 14},
}
# The others, as means of its points. The jaw's are spaced evenly along the oval.
_BETWEEN = {
    **{
        17 + i: (up, up, low)
        for i, (up, low) in enumerate(zip(mesh.UPPER_BROW, mesh.LOWER_BROW, strict=True))
    },
    **{29: (195, 5), 31: (98, 240), 32: (97,), 49: (40, 39), 59: (91, 181), 61: (82, 81), 67: (87, 178)},
}


def mesh_layout(head: Head, shards: Shards) -> Layout:
    def left(points: Array) -> Array:
        return head.mirror[points]

    def ring(upper: Array, lower: Array) -> Array:
        return np.array([*upper, *lower[-2::-1]])

    eye, brow = ring(mesh.UPPER_LID, mesh.LOWER_LID), np.array([*mesh.UPPER_BROW, *mesh.LOWER_BROW[::-1]])
    lips = ring(head.both_sides(mesh.UPPER_LIP), head.both_sides(mesh.LOWER_LIP))
    inner_lips = ring(head.both_sides(mesh.INNER_UPPER_LIP), head.both_sides(mesh.INNER_LOWER_LIP))
    oval, nostrils = head.both_sides(mesh.OVAL), head.both_sides(mesh.NOSE_BASE)
    rest, level = _mean_face(shards, head.mirror)
    names = [str(i) for i in range(mesh.POINTS)]
    sums = {**{i: ((point, 1.0),) for i, point in _SAME.items()}, **_jaw(rest)}
    sums |= {i: tuple((point, 1 / len(own)) for point in own) for i, own in _BETWEEN.items()}
    for i, own in list(sums.items()):
        twin = NAMES_68.index(NAMES_68[i].replace("right_", "left_"))
        sums.setdefault(twin, tuple((int(left(point)), weight) for point, weight in own))
    for i, ((point, _), *others) in sums.items():
        if not others:
            names[point] = NAMES_68[i]
    names[mesh.IRISES[0][0]], names[mesh.IRISES[1][0]] = "right_pupil", "left_pupil"
    inner = {"inner_upper_lip": 81, "inner_lower_lip": 178}
    # What no expression moves much says how the head is turned.
    travel = np.linalg.norm(head.modes[IDENTITIES:, SKIN:], axis=-1).max(0)
    rigid = np.flatnonzero(np.maximum(travel, travel[head.mirror[: mesh.SURFACE]]) < 0.4)
    opened = rest[: mesh.SURFACE] + 0.2 * head.mode("jawOpen")[SKIN:]
    return Layout(
        tuple(names),
        {
            "jaw": head.both_sides(mesh.OVAL[7:]),
            "oval": oval[:-1],
            "right_eyebrow": brow,
            "left_eyebrow": left(brow),
            "nose": [*mesh.NOSE_BRIDGE, *nostrils],
            "right_eye": eye[:-1],
            "left_eye": left(eye[:-1]),
            "right_iris": mesh.IRISES[0],
            "left_iris": mesh.IRISES[1],
            "mouth": [*lips[:-1], *inner_lips[:-1]],
            "outer_lips": lips[:-1],
            "inner_lips": inner_lips[:-1],
        },
        head.mirror,
        "mesh-478",
        dimensions=3,
        outlines=(
            oval,
            eye,
            left(eye),
            lips,
            inner_lips,
            nostrils,
            mesh.NOSE_BRIDGE,
            *(
                side(np.array(line))
                for line in (mesh.UPPER_BROW, mesh.LOWER_BROW)
                for side in (np.array, left)
            ),
        ),
        triangles=_triangles(opened, oval, [eye, left(eye), inner_lips]),
        pose=PoseAnchors(rigid, rest[rigid] @ rotation(0, level).T, np.ones(len(rigid))),
        anchors={
            f"{side}_{name}": (point,)
            for name, own in inner.items()
            for side, point in (("right", own), ("left", left(own)))
        },
        irises=mesh.IRISES,
        to_68=tuple(sums[i] for i in range(68)),
    )


def _mean_face(shards: Shards, mirror: Array) -> tuple[Array, float]:
    """In centimetres along the head's axes; and their pitch in the usual photograph, which is to read 0."""
    poses = shards.column("pose")
    rows = np.flatnonzero((shards.column("kind") == REAL) & (abs(poses[:, 0]) < 15))[:5000]
    mean = np.mean([shards.points[i] @ rotation(*poses[i]) for i in rows], 0) / SCALE
    mean -= mean.mean(0)
    return (mean + mean[mirror] * [-1, 1, 1]) / 2, float(np.median(poses[rows, 1]))


def _jaw(rest: Array) -> dict[int, tuple[tuple[int, float], ...]]:
    line = mesh.OVAL[7:]
    along = np.cumsum([0, *np.linalg.norm(np.diff(rest[list(line), :2], axis=0), axis=1)])
    places = np.interp(np.linspace(along[1] / 2, along[-1], 9)[:-1], along, range(len(line)))
    return {
        i: ((line[int(at)], 1 - at % 1), (line[int(at) + 1], at % 1)) for i, at in enumerate(places.tolist())
    }


def _triangles(shape: Array, rim: Array, holes: list[Array]) -> Array:
    """Delaunay's, on the face unrolled so that its sides are not foreshortened."""
    behind = shape[:, 2].max() + 6
    flat = np.column_stack([np.arctan2(shape[:, 0], behind - shape[:, 2]) * 11, shape[:, 1]])
    triangles = Delaunay(flat).simplices[:, ::-1]
    centres = flat[triangles].mean(1)
    kept = Polygon(flat[rim]).contains_points(centres)
    for hole in holes:
        kept &= ~(Polygon(flat[hole]).contains_points(centres) & np.isin(triangles, hole).all(1))
    return triangles[kept]
