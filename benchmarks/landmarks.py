"""Error and time of the landmarks alone, beside dlib and MediaPipe."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import lineament
from benchmarks.common import (
    DLIB_MODEL,
    PICTURES,
    ROOT,
    Table,
    dlib_models,
    in_turns,
    one_core,
)
from benchmarks.faces import (
    FAILURE,
    MODELS,
    as_dlib_box,
    dlib_at_its_best,
    dlib_from_box,
    faces,
    ours,
    rectangle,
)
from benchmarks.peer_mesh import mediapipe_meshes
from lineament.model.summary import weight_bytes
from lineament.shapes import geometry

SETS = ("common", "indoor")
_AVX2 = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def run() -> list[Table]:
    with one_core():
        mesh_points, mesh_seconds = mediapipe()
        seconds = times() | {"MediaPipe": mesh_seconds}
        narrow = times_with_avx2()
    sizes = {
        name: weight_bytes(lineament.load(name).cascade, lineament.load(name).confidence) for name in MODELS
    }
    sizes["dlib"] = Path(DLIB_MODEL).stat().st_size
    entries = [(f"Lineament `{name}`", name, [faces(s).fitted(ours(name)) for s in SETS]) for name in MODELS]
    for label, predictor in (("its own box", dlib_at_its_best), ("the given box", dlib_from_box)):
        entries.append((f"dlib, from {label}", "dlib", [faces(s).fitted(predictor) for s in SETS]))
    entries.append(("MediaPipe Face Mesh", "MediaPipe", mesh_points))

    rows, figure = [], Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xscale": "log", "xlabel": "ms a face", "ylabel": "error on 300-W indoor, %"}
    )
    for label, key, found in entries:
        common, indoor = (faces(s).errors(points) for s, points in zip(SETS, found, strict=True))
        means = [errors[np.isfinite(errors)].mean() for errors in (common, indoor)]
        rows.append(
            [
                label,
                *(f"{mean:.2f}" for mean in means),
                f"{(indoor > FAILURE).mean():.1%}",
                f"{seconds[key] * 1e3:.3f}",
                f"{seconds['dlib'] / seconds[key]:.1f}x",
                f"{min(narrow['dlib'], seconds['dlib']) / narrow[key]:.1f}x" if key in MODELS else "",
                f"{sizes[key] / 1e6:.1f} MB" if key in sizes else "",
            ]
        )
        axes.plot(seconds[key] * 1e3, means[1], "o", color="C0" if key in MODELS else "0.4")
        axes.annotate(
            label.replace("`", ""), (seconds[key] * 1e3, means[1]), (6, 4), textcoords="offset points"
        )
    axes.set(xlim=(0.06, 40), ylim=(4, 7.7))
    axes.set_xticks([0.1, 0.3, 1, 3, 10], ["0.1", "0.3", "1", "3", "10"])
    figure.savefig(PICTURES / "error-time.png", dpi=110)
    header = [
        "Model",
        "common",
        "indoor",
        "indoor failures",
        "ms a face",
        "Speed against dlib",
        "With AVX2 alone",
        "Weights",
    ]
    return [Table("landmarks", header, rows)]


def times() -> dict[str, float]:
    test, predictor = faces("common"), dlib_models()[1]
    items = [
        (image, [tuple(box)], rectangle(as_dlib_box(box)))
        for image, box in zip(test.images, test.boxes, strict=True)
    ]
    calls = {name: lambda item, model=lineament.load(name): model.predict(*item[:2]) for name in MODELS}  # noqa: B008
    # dlib is not charged for turning its result into an array.
    return in_turns(calls | {"dlib": lambda item: predictor(item[0], item[2])}, items, rounds=7)


def times_with_avx2() -> dict[str, float]:
    """In a process whose kernels use no wider instructions."""
    script = "import json; from benchmarks.landmarks import times; print(json.dumps(times()))"
    return json.loads(
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=os.environ | _AVX2)
    )


def mediapipe() -> tuple[list[np.ndarray], float]:
    """68 points for each test face, by a linear map from the mesh that is fitted on training faces."""
    sets = [faces("train", 3), *map(faces, SETS)]
    boxes, count = np.concatenate([own.boxes for own in sets]), len(sets[0].boxes)
    meshes, seconds = mediapipe_meshes([image for own in sets for image in own.images], boxes)
    to_image = geometry.box_frames(boxes)

    # Each of the 68 points is a weighted sum of the mesh's vertices, the same for x and y.
    meshes = geometry.apply(geometry.invert(to_image), meshes[..., :2])
    truth = geometry.apply(geometry.invert(to_image[:count]), sets[0].points)
    centres = meshes.mean(1, keepdims=True)
    good = np.linalg.norm(centres[:count, 0] - truth.mean(1), axis=1) < 0.2
    inputs, targets = (
        np.concatenate((p[:count] - centres[:count])[good].transpose(0, 2, 1)) for p in (meshes, truth)
    )
    inputs = np.column_stack([inputs, np.tile(np.eye(2), (good.sum(), 1)) * 2])
    weights = np.linalg.solve(
        inputs.T @ inputs + len(inputs) * 1.2e-5 * np.eye(inputs.shape[1]), inputs.T @ targets
    )
    found = geometry.apply(to_image, weights[:-2].T @ (meshes - centres) + weights[-2:].T * 2 + centres)
    return np.split(found[count:], [len(sets[1].boxes)]), seconds
