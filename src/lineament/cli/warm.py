"""lineament warm"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
lazy import numpy as np
lazy from PIL import Image, ImageDraw

import lineament
from lineament.core.bundled import BUNDLED
from lineament.core.errors import require
lazy from lineament.compute import cache
lazy from lineament.core.face_names import mean_face
lazy from lineament.core.layouts import FACE_68

_NETWORK = {"sites": 4, "hidden": [16], "samples": 1}
# The least training that runs every kind of stage and detector.
_RECIPE = {
    "samples": {"cover": 1.0},
    "confidence": _NETWORK,
    "detector": {
        "kind": "train",
        "width": 16,
        "scanner_samples": 1000,
        "verifier_samples": 1000,
        "rounds": 1,
    },
    "stages": [
        {"kind": "crop", "size": 24},
        {"kind": "histogram", **_NETWORK},
        {"kind": "crop", "size": 24},
        {"kind": "ferns", "rounds": 1, "ferns": 2, "positions": 8, "supersample": 1},
        {"kind": "filters", "levels": [16, 8], "constraint": 0.35},
    ],
}


def warm() -> None:
    """Compile every kernel now, so that later runs start at once. Meant for building a container image."""
    with TemporaryDirectory() as scratch:
        data = _drawn_faces(Path(scratch))
        for model in (*map(lineament.load, BUNDLED), lineament.train(data, _RECIPE, progress=False)):
            _use(model, data)
    folder = cache.writable_folder()
    require(
        not cache.unsaved,
        f"Cannot keep the kernels in {folder or 'any folder'}. Set NUMBA_CACHE_DIR to a writable one.",
    )
    typer.echo("The kernels are compiled for this processor.")


def _drawn_faces(folder: Path) -> lineament.Dataset:
    rng, annotations = np.random.default_rng(0), []
    for i in range(6):
        points = 40 * mean_face()[:, :2] + rng.uniform(60, 100, 2) + rng.normal(0, 1, (68, 2))
        picture = Image.fromarray(rng.integers(100, 200, (160, 160, 3), np.uint8))
        ImageDraw.Draw(picture).line(points.ravel().tolist(), "black", 2)
        picture.save(folder / f"{i}.png")
        annotations.append(lineament.Annotation(folder / f"{i}.png", points.astype(np.float32)))
    return lineament.Dataset(tuple(annotations), FACE_68)


def _use(model: lineament.Model, data: lineament.Dataset) -> None:
    """Kernels compile for the types that they are given, so the way to get those right is to call them."""
    image, points = data.annotations[0].image, data.points[0]
    box = (*points.min(0), *points.max(0))
    model.detect(image)
    [face] = model.predict(image, [box])
    for name, member in vars(lineament.Face).items():
        if isinstance(member, property):
            with suppress(lineament.LineamentError):  # a measure that this model lacks
                getattr(face, name)
    face.align(image)
    lineament.draw(image, [face])
    # Sure of every fit, since the tracker takes its shortcut only then.
    sure = replace(model.confidence, calibration=np.array([[0, 0, 9]] * 2, np.float32))
    tracker = lineament.Tracker(replace(model, confidence=sure).with_detector(lambda _: [box]))
    for _ in range(8):
        tracker.update(image)
