"""Expressions that photographs seldom show, with exact labels: winks, blinks, glances and wide mouths."""

from typing import NamedTuple

import numpy as np

from lineament.core.types import Array, Floats
from tools.engine import mesh_points as mesh
from tools.engine.head import SKIN, Head
from tools.engine.subject import Subject

# The chance of each movement, and the greatest amounts of the modes that make it. * stands for each side.
_MOVEMENTS = (
    (0.3, {"jawOpen": 1.35, "mouthLowerDown_*": 0.5, "mouthUpperUp_*": 0.6, "mouthFunnel": 0.3}),
    (0.1, {"mouthSmile_*": 0.9, "cheekSquint_*": 0.5, "mouthUpperUp_*": 0.4}),
    (0.15, {"browOuterUp_*": 1.1, "browInnerUp_*": 1.0, "eyeWide_*": 0.7}),
    (0.08, {"browInnerUp_*": 1.2}),
    (0.08, {"browOuterUp_*": 1.2}),
    (0.08, {"browDown_*": 1.0, "noseSneer_*": 0.7, "eyeSquint_*": 0.6}),
    (0.05, {"mouthPucker": 1.0, "mouthFunnel": 0.5}),
    (0.04, {"mouthLeft": 0.8, "jawLeft": 0.4}),
    (0.04, {"mouthRight": 0.8, "jawRight": 0.4}),
    (0.04, {"mouthFrown_*": 1.0, "mouthStretch_*": 0.7}),
)


class Act(NamedTuple):
    shape: Floats
    expression: Floats  # the amount of each of the head's expressions
    gaze: Array | None  # degrees of yaw and pitch within the head, if the eyeballs are to be drawn anew
    new_mouth: bool  # whether the mouth opens too far for what the photograph shows of its inside


def lids(head: Head, side: int) -> Array:
    """(2, 9) vertices of the upper and lower lid; side 0 is the subject's right."""
    right = np.array([mesh.UPPER_LID, mesh.LOWER_LID])
    return SKIN + (head.mirror[right] if side else right)


def act(subject: Subject, liveliness: float, rng: np.random.Generator) -> Act:
    """`liveliness` multiplies the chance of every movement."""
    head, names = subject.head, subject.head.expressions.tolist()
    added = np.zeros(len(names), np.float32)
    for chance, modes in _MOVEMENTS:
        if rng.random() < chance * liveliness:
            strength, sides = rng.uniform(0.25, 1), "LR" if rng.random() < 0.75 else rng.choice(["L", "R"])
            for k, (name, most) in enumerate(modes.items()):
                amount = most * strength * (rng.random() if k else 1)
                for own in {names.index(name.replace("*", side)) for side in sides}:
                    added[own] = max(added[own], amount - subject.expression[own])
    gaze = None
    if rng.random() < 0.25 + 0.2 * liveliness or added[names.index("eyeWide_L")] > 0.2:
        gaze = np.clip(rng.normal(0, [15, 9]), -35, 35)
        for side in "LR":
            added[names.index(f"eyeLook{'Up' if gaze[1] > 0 else 'Down'}_{side}")] = abs(gaze[1]) / 35
    moving = np.flatnonzero(added)
    shape = subject.shape + np.tensordot(added[moving], head.modes[moving - len(names)], 1)
    expression = subject.expression + added
    if rng.random() < 0.3 * liveliness:
        closure = min(rng.uniform(0.3, 1.8), 1)
        for side in (0, 1) if rng.random() < 0.55 else (int(rng.integers(2)),):
            name = "eyeBlink_" + "RL"[side]
            squint = np.float32(rng.random() ** 2 * closure)
            shape += squint * (
                head.mode("cheekSquint_" + "RL"[side]) + head.mode("eyeSquint_" + "RL"[side]) / 2
            )
            _close(shape, head, lids(head, side), head.mode(name), closure)
            expression[names.index(name)] += closure * (1 - expression[names.index(name)])
    return Act(shape, expression, gaze, bool(added[names.index("jawOpen")] > 0.12))


def _close(shape: Floats, head: Head, lid: Array, blink: Floats, closure: float) -> None:
    """Take that share of the gap between the lids away, however wide this eye is."""
    upper, lower = lid
    gap = shape[lower] - shape[upper]
    shape += blink * np.float32(closure * gap[4, 1] / (blink[upper[4], 1] - blink[lower[4], 1]))
    rest = np.zeros((mesh.SURFACE, 3), np.float32)
    rest[upper - SKIN] = shape[lower] - shape[upper] - gap * (1 - closure)
    shape += head.spread @ rest
