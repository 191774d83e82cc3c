"""ICT-FaceKit's head, with the mesh's points on it. Lengths are centimetres; axes are those of a picture."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lineament.core.files import replacing
from lineament.core.types import Array, Floats
from tools.engine import mesh_points as mesh
from tools.engine.labels import ask_teacher
from tools.engine.raster import ATTRIBUTES, LEVEL, LIGHT, OPACITY, paint, rasterise, unit
from tools.sources import folder

IDENTITIES = 100
SKIN, _SKIN_POLYGONS = 11248, 11144  # the first vertices and polygons: face, scalp and neck
_EYEBALLS = slice(21451, 24591), slice(21496, 24692)
_ZOOM, _SIDE = 14, 512  # of the picture that the teacher sees
_DIRECTIONS = 160


@dataclass(frozen=True, eq=False)
class Head:
    """Vertices are the skin's, then one for each of the mesh's surface points."""

    neutral: Floats  # (vertices, 3)
    modes: Floats  # (identities + expressions, vertices, 3)
    expressions: Array  # their names
    triangles: Array
    mirror: Array  # of the mesh's points
    landmarks: Array  # the vertices of 300-W's 68 points
    directions: Floats  # (d, 3), towards lamps
    transfer: Floats  # (d, skin): the light that each lamp puts on each vertex, shadows included

    @cached_property
    def normals(self) -> Floats:
        """Of the skin, as smooth as an egg's."""
        skin, normals = self.neutral[:SKIN], _normals(self.neutral[:SKIN], self.triangles)
        near = KDTree(skin).query_ball_point(skin, 1.4)
        return unit(np.array([normals[own].sum(0) for own in near]))

    @cached_property
    def _nearest(self) -> tuple[Array, Array]:
        # With the mouth open, so that one lip does not follow the other.
        shape = self.neutral + 0.6 * self.mode("jawOpen")
        return KDTree(shape[SKIN:]).query(shape[:SKIN], 10)

    @property
    def reach(self) -> Floats:
        """Each skin vertex's distance from the mesh's points."""
        return self._nearest[0][:, 0]

    @cached_property
    def spread(self) -> sparse.csr_array:
        """(vertices, surface points): how the points' movements carry over to all vertices."""
        distances, nearest = self._nearest
        weights = (1 / (distances + 0.02) - 0.999 / (distances[:, -1:] + 0.02)) ** 2
        weights *= np.exp(-((distances[:, :1] / 4) ** 2)) / weights.sum(1, keepdims=True)
        skin = sparse.csr_array((weights.ravel(), nearest.ravel(), np.arange(0, weights.size + 1, 10)))
        return sparse.vstack([skin, sparse.eye_array(mesh.SURFACE)], "csr", np.float32)

    @cached_property
    def plain_skin(self) -> tuple[Array, Floats]:
        """Vertices away from the eyes, nose and mouth, and how much each says about every vertex's colour."""
        skin = self.neutral[:SKIN]
        plain = np.flatnonzero((KDTree(skin[self.landmarks[17:]]).query(skin)[0] > 1.3) & (self.reach < 1))
        spots = plain[np.unique(skin[plain] // 2.5, axis=0, return_index=True)[1]]
        return spots, (1 + cdist(skin, skin[spots], "sqeuclidean").astype(np.float32) / 6) ** -2

    @cached_property
    def bearings(self) -> Floats:
        """Each skin vertex's degrees round the head, from the nose."""
        return np.degrees(np.arctan2(self.neutral[:SKIN, 0], -1 - self.neutral[:SKIN, 2]))

    def mode(self, expression: str) -> Floats:
        return self.modes[IDENTITIES + self.expressions.tolist().index(expression)]

    def both_sides(self, points: tuple[int, ...]) -> Array:
        """A line that ends in the middle of the face, continued to the other side."""
        return np.array([*points, *self.mirror[list(points[-2::-1])]])


def load_head(work: Path, mirror: Array | None = None) -> Head:
    """It is built from its sources once, which takes the mirror pairs."""
    if not (file := work / "head.npz").exists():
        assert mirror is not None
        with replacing(file) as scratch:
            np.savez(scratch, **_build(mirror, work))
    return Head(**np.load(file))


def _vertices(name: str) -> Floats:
    lines = (folder("ICT-FaceKit") / f"{name}.obj").read_text().splitlines()
    return np.loadtxt([line[2:] for line in lines if line.startswith("v ")], np.float32) * np.float32(
        [1, -1, -1]
    )


def _triangles(polygons: slice) -> Array:
    lines = (folder("ICT-FaceKit") / "generic_neutral_mesh.obj").read_text().splitlines()
    corners = [
        [int(c.split("/")[0]) - 1 for c in line.split()[1:]] for line in lines if line.startswith("f ")
    ]
    return np.array(
        [(p[0], p[i], p[i + 1]) for p in corners[polygons] for i in range(1, len(p) - 1)], np.int32
    )


def _normals(vertices: Floats, triangles: Array) -> Floats:
    """As long as the area round each vertex."""
    a, b, c = vertices[triangles.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, triangles.T, np.cross(b - a, c - a))
    return normals


def _transfer(skin: Floats, triangles: Array, directions: Floats) -> Floats:
    normals, rows = unit(_normals(skin, triangles)), []
    for direction in directions:
        across = unit(np.cross(direction, [0.1, 1, 0.3]))
        view = np.float32([across, np.cross(direction, across), -direction]).T
        seen = (skin + 0.06 * normals) @ view * 12 + 300
        depths = rasterise(skin @ view * 12 + 300, triangles, 600)[1][..., 2]
        x, y = np.rint(seen[:, :2]).astype(int).T
        rows.append(np.maximum(normals @ direction, 0) * (seen[:, 2] < depths[y, x] + 2))
    return np.array(rows, np.float32)


def _portrait(shape: Floats, triangles: Array, light: Floats, landmarks: Array) -> Floats:
    """Enough of a face for the teacher: shaded skin, with darker brows and lips, and eyes."""
    attributes = np.zeros((len(shape), ATTRIBUTES), np.float32)
    attributes[:, [LEVEL, LIGHT, OPACITY]] = 200, 1, 1
    attributes[:SKIN, LIGHT] = light / light.max()
    for line, width in ((range(17, 22), 0.45), (range(22, 27), 0.45)):
        corners = shape[landmarks[list(line)]]
        places = np.linspace(corners[:-1], corners[1:], 12).reshape(-1, 3)
        attributes[:, LEVEL] -= 130 * np.exp(-((KDTree(places).query(shape)[0] / width) ** 4))
    for eye in (landmarks[36:42], landmarks[42:48]):
        radius = np.linalg.norm(shape[_EYEBALLS[0], :2] - shape[eye, :2].mean(0), axis=1)
        attributes[_EYEBALLS[0], LEVEL] -= 150 * (radius < 0.6) + 40 * (radius < 0.25)
    canvas = np.full((_SIDE, _SIDE), 40, np.float32)
    paint(
        canvas, shape * _ZOOM + _SIDE / 2, triangles, attributes, canvas[:2, :2].copy(), canvas[:2, :2].copy()
    )
    return canvas


def _build(mirror: Array, work: Path) -> dict[str, Array]:
    facts = json.loads((folder("ICT-FaceKit") / "vertex_indices.json").read_text())
    neutral, triangles = _vertices("generic_neutral_mesh"), _triangles(slice(_SKIN_POLYGONS))
    names = [*(f"identity{i:03}" for i in range(IDENTITIES)), *facts["expressions"]]
    modes = np.array([_vertices(name) - neutral for name in names])
    landmarks, k = np.array(facts["idx_to_landmark_verts"]), np.arange(_DIRECTIONS) + 0.5
    height, angle = 1 - 2 * k / _DIRECTIONS, k * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    directions = np.float32([ring * np.cos(angle), height, ring * np.sin(angle)]).T
    transfer = _transfer(neutral[:SKIN], triangles, directions)

    shape = neutral + 0.25 * modes[names.index("jawOpen")]
    light = np.maximum(directions @ [0, -0.3, -1] + 0.2, 0) ** 2 @ transfer
    picture = _portrait(shape, np.concatenate([triangles, _triangles(_EYEBALLS[1])]), light, landmarks)
    Image.fromarray((picture[..., None] * [1.1, 0.9, 0.8]).astype(np.uint8)).save(work / "head.png")
    views = ask_teacher("points", [work / "head.png"], work / "head-points.npy")[0, [0, 3]].mean(0)
    points = ((views - _SIDE / 2) / _ZOOM)[: mesh.SURFACE]
    points = (points + points[mirror[: mesh.SURFACE]] * [-1, 1, 1]) / 2
    chosen, offsets = _match(points, shape[:SKIN], transfer[directions[:, 2] < -0.85].max(0) > 0, mirror)
    return {
        "neutral": np.concatenate([neutral[:SKIN], neutral[chosen] + offsets], dtype=np.float32),
        "modes": np.ascontiguousarray(modes[:, [*range(SKIN), *chosen]]),
        "expressions": np.array(facts["expressions"]),
        "triangles": triangles,
        "mirror": mirror,
        "landmarks": landmarks,
        "directions": directions,
        "transfer": transfer,
    }


def _match(points: Array, skin: Floats, seen: Array, mirror: Array) -> tuple[Array, Array]:
    """The vertex that each of the teacher's points moves with, and the point's offset from it."""
    x, y, z = skin.T
    face = np.flatnonzero(seen & (z < -3.2 - 0.45 * np.maximum(y - 1, 0)) & (y < 9.5))
    in_picture = face[KDTree(skin[face, :2]).query(points[:, :2])[1]]
    points[:, 2] += np.median(skin[in_picture, 2] - points[:, 2])
    chosen = face[KDTree(skin[face] * [1, 1, 0.2]).query(points * [1, 1, 0.2])[1]]
    offsets = (points - skin[chosen]) * [1, 1, 0]
    # Lids and lips must meet when they close, so their points lie on the very edges of the openings.
    for upper, lower, lines in (
        (mesh.UPPER_LID, mesh.LOWER_LID, 1),
        (mesh.INNER_UPPER_LIP, mesh.INNER_LOWER_LIP, 0),
    ):
        for top, bottom in list(zip(upper, lower, strict=True))[1 : len(upper) - lines]:
            middle = (points[top] + points[bottom]) / 2
            for point, side in ((top, -1), (bottom, 1)):
                near = face[(abs(x[face] - middle[0]) < 0.1) & (abs(z[face] - z[chosen[point]]) < 0.7)]
                away = side * (y[near] - middle[1])
                chosen[point], offsets[point] = near[np.argmin(np.where(away > 0, away, 9))], 0
    twins, pairs = KDTree(skin).query(skin * [-1, 1, 1])[1], mirror[: mesh.SURFACE]
    left = points[:, 0] > 1e-6
    chosen[left], offsets[left] = twins[chosen[pairs[left]]], offsets[pairs[left]] * [-1, 1, 1]
    return chosen, offsets
