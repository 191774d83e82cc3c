"""The weights of `mesh`'s expressions and gaze, fitted to its own points on the engine's pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lineament.core.layouts import Measure
from lineament.core.types import Array
from lineament.model.model import Model
from lineament.shapes import geometry
from lineament.shapes.expressions import EYES, facing_forward, gaze
from lineament.shapes.pose import head_rotations
from tools.engine import mesh_points as mesh
from tools.engine.fitting import rotation
from tools.engine.head import load_head
from tools.engine.shards import Shards
from tools.engine.studio import REAL

_PICTURES = 24_000
_RIDGE = 2e-5


def fitted_points(model: Model, shards: Shards, rows: Array) -> Array:
    boxes, found = shards.boxes, []
    for own in np.array_split(rows, len(rows) // 16 + 1):
        pictures = shards[own]
        pictures.flags.writeable = False
        found.append(
            model.cascade.run(pictures, np.arange(len(own)), geometry.box_frames(boxes[own])).points()
        )
    return model.cascade.whole_shapes(np.concatenate(found))


def with_measures(model: Model, work: Path) -> Model:
    shards, head, layout = Shards(work / "shards", "taught-*"), load_head(work), model.layout
    rows = np.flatnonzero((abs(shards.column("pose")[:, 0]) < 60) & ~shards.held_out())
    rows = np.sort(np.random.default_rng(0).choice(rows, _PICTURES, replace=False))
    found, truth = (
        facing_forward(own, np.array(layout.pose.points), head_rotations(own, layout))
        for own in (fitted_points(model, shards, rows), shards.points[rows])
    )
    real, amounts = shards.column("kind")[rows] == REAL, shards.column("expression")[rows]
    modes = dict(zip(head.expressions.tolist(), amounts.T, strict=True))
    controls, mirror = model.cascade.controls, head.mirror
    y = truth[..., 1].mean(0)
    eyes = np.intersect1d(
        controls,
        np.concatenate(
            [layout.groups[f"{side}_{part}"] for side in ("right", "left") for part in ("eye", "iris")]
        ),
    )
    upper = controls[(y[controls] < y[eyes].max()) & (controls < mesh.SURFACE)]
    lower = controls[y[controls] > y[layout.select("nose_tip")]]
    flipped = found[:, mirror] * [-1, 1, 1]

    def fit(points: Array, plain: Array, mirrored: Array, rest: float) -> Measure:
        """`mirrored` are the targets of the mirror images. The share `rest` of photographs reads 0."""
        inputs, targets = (
            np.concatenate([found, flipped])[:, points].reshape(2 * len(found), -1),
            np.append(plain, mirrored),
        )
        known = np.isfinite(targets)
        centred = inputs[known] - inputs[known].mean(0)
        weights = np.linalg.solve(
            centred.T @ centred + _RIDGE * known.sum() * np.eye(centred.shape[1]), centred.T @ targets[known]
        )
        offset = -np.quantile((inputs @ weights)[np.tile(real, 2)], rest)
        return Measure(points, weights.reshape(-1, 3).round(4), float(offset))

    def stretched(measure: Measure) -> Measure:
        """The head's fullest smile is wider than people's, so the broadest in photographs are to read 1."""
        values = (found[real][:, measure.points] * measure.weights).sum((1, 2)) + measure.offset
        gain = 1 / float(np.quantile(values, 0.98))
        return Measure(measure.points, np.multiply(measure.weights, gain).round(4), measure.offset * gain)

    def both(name: str, right: Measure) -> dict[str, Measure]:
        left = Measure(mirror[right.points], np.multiply(right.weights, [-1, 1, 1]), right.offset)
        return {f"{name}Left": left, f"{name}Right": right}

    inner_brows, (yaw, pitch) = (
        (modes["browInnerUp_L"] + modes["browInnerUp_R"]) / 2,
        shards.column("gaze")[rows].T,
    )
    measures = {
        **both("eyeBlink", _blink(found, real, modes["eyeBlink_R"] >= 1)),
        **both("mouthSmile", stretched(fit(lower, modes["mouthSmile_R"], modes["mouthSmile_L"], 0.3))),
        **both("browOuterUp", fit(upper, modes["browOuterUp_R"], modes["browOuterUp_L"], 0.6)),
        "jawOpen": fit(lower, modes["jawOpen"], modes["jawOpen"], 0.4),
        "browInnerUp": fit(upper, inner_brows, inner_brows, 0.6),
        EYES[0]: fit(eyes, yaw, -yaw, 0.5),
        EYES[1]: fit(eyes, pitch, pitch, 0.5),
    }
    model = replace(model, layout=replace(layout, measures=measures))
    held_out = model.about["held_out"] | {"gaze_error": _gaze_error(model, shards)}
    return replace(model, about=model.about | {"held_out": held_out})


def _gaze_error(model: Model, shards: Shards) -> float:
    """Mean degrees, on held-out drawn eyes that are open, in heads that are turned by up to 45 degrees."""
    poses, eyes = shards.column("pose"), shards.column("gaze")
    gaps = shards.points[:, mesh.LOWER_LID[4], 1] - shards.points[:, mesh.UPPER_LID[4], 1]
    rows = np.flatnonzero(shards.held_out() & np.isfinite(eyes[:, 0]) & (abs(poses[:, 0]) < 45) & (gaps > 3))
    found = [rotation(*gaze(own, model.layout))[:, 2] for own in fitted_points(model, shards, rows)]
    truth = [(rotation(*poses[i]) @ rotation(*eyes[i]))[:, 2] for i in rows]
    return float(np.degrees(np.arccos(np.multiply(found, truth).sum(1).clip(-1, 1))).mean())


def _blink(shapes: Array, real: Array, shut: Array) -> Measure:
    """The right eye's gap: 0 at the usual open eye's, and 1 where shut ones usually read."""
    upper, lower = mesh.UPPER_LID[3:6], mesh.LOWER_LID[3:6]
    gaps = (shapes[:, lower, 1] - shapes[:, upper, 1]).sum(1)
    wide, narrow = np.median(gaps[real]), np.median(gaps[shut])
    weights = np.outer([1, 1, 1, -1, -1, -1], [0, 1, 0]) / (wide - narrow)
    return Measure(np.array(upper + lower), weights, float(wide / (wide - narrow)))
