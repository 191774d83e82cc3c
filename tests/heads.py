"""A made-up 3-D layout: a dome with a nose, open at the back, with the 68 points and two irises."""

import numpy as np
from scipy.spatial import Delaunay

from lineament import Face, Layout
from lineament.core.face_names import NAMES_68, mean_face

_GRID = [(x, y) for x in np.arange(-9, 10) / 10 for y in np.arange(-9, 10) / 10 if x * x + y * y < 0.85]
_FEATURES = (mean_face()[:, :2] - mean_face()[30, :2]) * 0.6 + 0.003
_RIM = np.array([(0, 0), (1, 0), (0, -1), (-1, 0), (0, 1)]) * 0.06
_FLAT = np.concatenate([_GRID, _FEATURES, _FEATURES[36:42].mean(0) + _RIM, _FEATURES[42:48].mean(0) + _RIM])
_RADII = np.hypot(*_FLAT.T)
REST = np.column_stack([_FLAT, -np.sqrt(1 - _RADII**2) - 0.4 * np.exp(-((_RADII / 0.13) ** 2))])
FIRST, SURFACE = len(_GRID), len(_GRID) + 68
HEAD = Layout(
    [*(f"{x:+.1f}{y:+.1f}" for x, y in _GRID), *NAMES_68, *(f"iris_{i}" for i in range(10))],
    name="head",
    dimensions=3,
    triangles=Delaunay(_FLAT[:SURFACE]).simplices[:, ::-1],
    pose=(range(0, FIRST, 7), REST[:FIRST:7], np.ones(len(REST[:FIRST:7]))),
    irises=[range(SURFACE, SURFACE + 5), range(SURFACE + 5, SURFACE + 10)],
)


def rotation(yaw=0, pitch=0, roll=0):
    """The head nods up, turns to the picture's right, and leans clockwise."""
    (a, b, c), (d, e, f) = (wave(np.radians([yaw, pitch, roll])) for wave in (np.cos, np.sin))
    nod, turn = [[1, 0, 0], [0, b, e], [0, -e, b]], [[a, 0, -d], [0, 1, 0], [d, 0, a]]
    return np.array([[c, -f, 0], [f, c, 0], [0, 0, 1]]) @ turn @ nod


def head(yaw=0, pitch=0, roll=0, shape=REST, layout=HEAD):
    """A face of radius 200 in the middle of a picture of 600."""
    points = np.float32(shape @ rotation(yaw, pitch, roll).T * 200 + [300, 300, 0])
    return Face(points[:, :2], (90, 90, 510, 510), 0.9, np.ones(len(points)), layout, depths=points[:, 2])
