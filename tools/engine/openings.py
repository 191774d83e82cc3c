"""What shows between the lids and between the lips: sheets that span the openings."""

import numpy as np

from lineament.core.types import Array, Floats
from tools.engine import mesh_points as mesh
from tools.engine.acting import Act, lids
from tools.engine.head import SKIN
from tools.engine.materials import IRIS, Materials
from tools.engine.raster import Surface
from tools.engine.subject import Subject

_EYEBALL = 1.25  # its radius
_EYE_ROWS = np.array([-0.12, 0, 0.2, 0.5, 0.8, 1, 1.12])[:, None, None]
_RIM = np.array([[0, 0], [1, 0], [0, -1], [-1, 0], [0, 1]])  # an iris's points


def _eye_sheet(shape: Floats, lid: Array) -> Array:
    upper, lower = shape[lid]
    sheet = upper + (lower - upper) * _EYE_ROWS
    gap = np.maximum(lower[:, 1] - upper[:, 1], 0)
    sheet[..., 2] += 0.04 - (_EYE_ROWS * (1 - _EYE_ROWS))[..., 0] * gap**2 / (2 * _EYEBALL)
    return sheet


def _on_sheet(points: Array, sheet: Array, towards: Array) -> Array:
    """The points, slid along `towards` until they lie on the sheet."""
    offsets = sheet.reshape(-1, 3) - points[:, None]
    along = offsets @ towards
    weights = ((offsets**2).sum(-1) - along**2 + 0.02) ** -2
    return points + ((along * weights).sum(1) / weights.sum(1))[:, None] * towards


def eye(
    subject: Subject, act: Act, side: int, materials: Materials, rng: np.random.Generator
) -> tuple[Surface, Floats]:
    """The eyeball and its iris's five points. Give both sides the same random numbers."""
    lid = lids(subject.head, side)
    before, sheet = _eye_sheet(subject.shape, lid), _eye_sheet(act.shape, lid)
    iris = subject.irises[5 * side : 5 * side + 5]
    if act.gaze is None:
        surface = Surface.sheet(sheet, photo=subject.view(sheet)[..., :2], trust=1)
        return surface, _on_sheet(iris, before, subject.view.turn[2])
    yaw, pitch = np.radians(act.gaze)
    radius = np.linalg.norm(iris[2] - iris[4]) / 2
    # At rest an iris lies a little above the line between the eye's corners, and towards the outer one.
    centre = before[3, [0, -1]].T @ [0.53, 0.47] + [0, -0.16, 0]
    centre += _EYEBALL * np.array([np.sin(yaw) * np.cos(pitch), -np.sin(pitch), 0])
    radii = radius * np.cos([yaw, pitch])
    iris = _on_sheet(centre + np.pad(_RIM * radii, [(0, 0), (0, 1)]), before, np.array([0, 0, 1.0]))
    white = subject.complexion[subject.head.landmarks[36 + 9 * side]] * rng.uniform(0.7, 1.35)
    shadow = np.outer(
        [0.3, rng.uniform(0.3, 0.6), 0.8, 1, 1, 0.9, 0.7], [0.5, 0.7, 0.9, 1, 1, 1, 0.9, 0.8, 0.6]
    )
    places = materials.place("eye", (sheet[..., :2] - centre[:2]) / radii * IRIS, rng)
    darkest = float(subject.levels(lid.ravel()).min()) * 0.3
    return Surface.sheet(sheet, material=places, level=darkest, contrast=(white - darkest) * shadow), iris


def mouth(subject: Subject, act: Act, materials: Materials, rng: np.random.Generator) -> Surface:
    head = subject.head
    lips = SKIN + np.array([head.both_sides(mesh.INNER_UPPER_LIP), head.both_sides(mesh.INNER_LOWER_LIP)])
    upper, lower = act.shape[lips]
    gap = np.maximum(lower[:, 1] - upper[:, 1], 1e-3)
    # Rows: behind the lip, the upper teeth, the dark, the tongue, the lower teeth, behind the lip.
    arch = np.sin(np.linspace(0.1, np.pi - 0.1, len(gap))) ** 0.7
    top = np.minimum(rng.uniform(-0.2, 0.9) * arch / gap, 0.6).clip(0)
    bottom = 1 - np.minimum(rng.uniform(-0.3, 0.5) * arch / gap, 0.3).clip(0)
    inside = [top + (bottom - top) * share for share in (0, 0.04, rng.uniform(0.2, 0.6), 0.7, 0.96, 1)]
    rows = np.array([-0.15 / gap.clip(1), 0 * gap, *inside, 0 * gap + 1, 1 + 0.15 / gap.clip(1)])[..., None]
    sheet = upper + (lower - upper) * rows
    sheet[..., 2] += 0.15 + np.outer([0, 0, 0.1, 0.3, 0.5, 0.4, 0.3, 0.1, 0, 0], gap.clip(0, 2))
    if not act.new_mouth:
        before = subject.places[lips]
        return Surface.sheet(sheet, photo=before[0] + (before[1] - before[0]) * rows, trust=1)
    teeth, dark, tongue = rng.uniform([0.7, 0.03, 0.15], [1.35, 0.3, 0.75])
    levels = np.outer(
        [dark, teeth * 0.8, teeth, dark, dark, tongue, tongue * 0.6, teeth * 0.8, teeth * 0.6, dark], arch
    )
    levels *= subject.complexion[head.landmarks[48]]
    places = materials.place("grain", sheet[..., :2] * [18, 6], rng)
    return Surface.sheet(sheet, level=levels, contrast=0.12 * levels, material=places)
