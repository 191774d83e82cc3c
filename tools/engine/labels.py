"""Step 1: model-labelled points for photographs, from the teacher's views of each."""

import os
import subprocess
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from lineament.compute.threads import ordered_map
from lineament.core.files import replacing
from lineament.core.types import Array, Floats

_CHUNK = 1000
_MIRRORED = [1, 2]  # among the teacher's views


def ask_teacher(job: str, pictures: list[Path], out: Path) -> Array:
    """What teacher.py makes of the pictures. It is kept in `out`, and not asked for again."""
    if not out.exists():
        with replacing(listing := out.with_suffix(".txt")) as scratch:
            scratch.write_text("\n".join(map(str, pictures)))
        python = os.environ.get("MEDIAPIPE_PYTHON", ".venv-mediapipe/bin/python")
        with replacing(out) as scratch:
            command = [python, Path(__file__).with_name("teacher.py"), job, listing, scratch]
            subprocess.run(command, check=True, capture_output=True)
    return np.load(out)


def mirror_pairs(views: Floats) -> Array:
    """Which point of a mirrored view lands on each point of a plain one."""
    plain, mirrored = np.nanmean(views[:, :2] + 0 * views[:, 1::-1], 0)
    return linear_sum_assignment(((plain[:, None] - mirrored) ** 2).sum(-1))[1]


def merged(views: Floats) -> tuple[Floats, Floats]:
    """The mean of (n, views, points, 3) views, and their spread in face heights; NaN if one is lost."""
    points = views.mean(1)
    spread = np.linalg.norm((views - points[:, None])[..., :2], axis=-1).mean((1, 2))
    return points, spread / np.ptp(points[..., 1], axis=1)


def label(name: str, pictures: list[Path], work: Path) -> tuple[Floats, Floats, Array]:
    """Each picture's points and their spread, and the mirror pairs."""

    def chunk(first: int) -> Array:
        return ask_teacher(
            "points", pictures[first : first + _CHUNK], work / f"{name}-{first // _CHUNK:03}.npy"
        )

    mirror, results = mirror_pairs(chunk(0)), []
    for views in ordered_map(chunk, range(0, len(pictures), _CHUNK)):
        views[:, _MIRRORED] = views[:, _MIRRORED][:, :, mirror]
        results.append(merged(views))
    points, spread = map(np.concatenate, zip(*results, strict=True))
    return points, spread, mirror
