"""Users' own points: fly wings beside dlib, wings in clutter, and training on a few labels."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.spatial import ConvexHull

import lineament
from benchmarks.common import DATA, Table
from benchmarks.training import train_dlib
from lineament.core.images import read_rgb
from lineament.shapes import geometry, metrics


def run() -> Iterator[Table]:
    wings = lineament.read_dataset(next((DATA / "wings").glob("*.tps")))
    yield from (measure(wings) for measure in (cross_validated, in_clutter, from_ten))
    yield from_a_model()


def cross_validated(wings: lineament.Dataset) -> Table:
    errors, seconds = {"Lineament": [], "dlib": []}, {"Lineament": [], "dlib": []}
    lineament.train(wings, {"base": "fast", "effort": 0.01}, progress=False)  # compiles
    for training, held_out in wings.folds(5):
        start = time.perf_counter()
        model = lineament.train(training, progress=False)
        seconds["Lineament"].append(time.perf_counter() - start)
        errors["Lineament"].append(lineament.evaluate(model, held_out, normaliser="length").errors)
        predictor, spent = train_dlib(*whole_images(training), training.points, None, jitter=0)
        found = np.array([predictor(*pair) for pair in zip(*whole_images(held_out), strict=True)])
        seconds["dlib"].append(spent)
        errors["dlib"].append(metrics.point_errors(found, held_out.points, wings.layout, "length"))
    rows = [
        [name, f"{np.concatenate(errors[name]).mean():.2%}", f"{max(seconds[name]):.0f}"] for name in errors
    ]
    return Table("wings", ["", "Mean error, of the wing's length", "Seconds for the slowest fold"], rows)


def from_ten(wings: lineament.Dataset) -> Table:
    errors = []
    for training, held_out in wings.folds(5):
        model = lineament.train(
            training.subset(np.linspace(0, len(training) - 1, 10).astype(int)), progress=False
        )
        errors.append(lineament.evaluate(model, held_out, normaliser="length").errors)
    row = [f"{np.concatenate(errors).mean():.2%}", f"{max(own.mean() for own in errors):.2%}"]
    return Table("ten-wings", ["Mean error, of the wing's length", "In the worst fold"], [row])


def from_a_model() -> Table:
    """Layouts that no bundled model has, each from 30 faces."""
    bioid, lfw = (lineament.read_dataset(DATA / name) for name in ("bioid", "lfw"))
    order = np.random.default_rng(1).permutation(len(lfw))
    train, common = (
        _some_points(lineament.read_dataset(DATA / "300w" / name)) for name in ("train", "common")
    )
    some_lfw = np.concatenate([order[:30, None], order[1030:1750].reshape(30, -1)], axis=1).ravel()
    rows = [
        ["300-W, from `mesh`", *started(train.subset(range(0, 3000, 4)), common, "mesh")],
        ["BioID, from `accurate`", *started(bioid.subset(range(750)), bioid.subset(range(760, len(bioid))))],
        ["LFW, from `accurate`", *started(lfw.subset(some_lfw), lfw.subset(order[30:1030]))],
    ]
    header = ["Mean error", "From nothing", "From the model", "Ratio", "From nothing, on 750 faces", "Ratio"]
    return Table("from", header, rows)


def _some_points(data: lineament.Dataset) -> lineament.Dataset:
    """Every third of the 68. `mesh` has seen none of 300-W's faces or labels."""
    layout = lineament.Layout(data.layout.names[::3])
    return replace(
        data, layout=layout, annotations=tuple(replace(a, points=a.points[::3]) for a in data.annotations)
    )


def started(many: lineament.Dataset, test: lineament.Dataset, model: str = "accurate") -> list[str]:
    few = many.subset(range(0, len(many), len(many) // 30))
    runs = (few, None), (few, model), (many, None)
    models = (lineament.train(data, start=start, progress=False) for data, start in runs)
    fresh, *others = (lineament.evaluate(own, test, detect=True).mean_error for own in models)
    return [f"{fresh:.2%}", *(cell for error in others for cell in (f"{error:.2%}", f"{error / fresh:.2f}"))]


def whole_images(data: lineament.Dataset) -> tuple[list[np.ndarray], np.ndarray]:
    images = [np.array(read_rgb(annotation.image)) for annotation in data.annotations]
    return images, np.array([(0, 0, image.shape[1] - 1, image.shape[0] - 1) for image in images])


def in_clutter(wings: lineament.Dataset) -> Table:
    seen, unseen = wings.folds(5)[0]
    with TemporaryDirectory() as folder:
        training, test = pasted(seen, "train", 300, Path(folder)), pasted(unseen, "test", 200, Path(folder))
        start = time.perf_counter()
        model = lineament.train(training, progress=False)
        seconds, report = time.perf_counter() - start, lineament.evaluate(model, test, normaliser="length")
    found = np.isfinite(report.predicted[:, 0, 0]).mean()
    row = [
        f"{found:.1%}",
        f"{report.unlabelled / len(test):.3f}",
        f"{report.mean_error:.2%}",
        f"{seconds:.0f}",
    ]
    return Table("clutter", ["Wings found", "False a picture", "Mean error", "Seconds of training"], [row])


def pasted(wings: lineament.Dataset, split: str, count: int, folder: Path) -> lineament.Dataset:
    """Wings, cut out along their outline, at random places, sizes and slight angles on backgrounds."""
    rng, backgrounds, made = (
        np.random.default_rng(count),
        sorted((DATA / "backgrounds" / split).iterdir()),
        [],
    )
    for i in range(count):
        wing, scene = (
            wings.annotations[i % len(wings)],
            read_rgb(backgrounds[i % len(backgrounds)]).resize((480, 360)),
        )
        picture, centre = read_rgb(wing.image).convert("RGBA"), wing.points.mean(0)
        mask = Image.new("L", picture.size)
        outline = centre + 1.15 * (wing.points[ConvexHull(wing.points).vertices] - centre)
        ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), 255)
        picture.putalpha(mask.filter(ImageFilter.GaussianBlur(3)))
        length = rng.uniform(80, 280)
        factor = length / metrics.length(wing.points) * np.exp(1j * rng.normal(0, 0.15))
        margin = length * np.array([0.6, 0.35])
        place = geometry.as_complex(rng.uniform(margin, scene.size - margin))
        move = geometry.similarity(factor, place - factor * geometry.as_complex(centre))
        # Drawn four times as large, against aliasing; Pillow counts from a pixel's corner.
        back = geometry.compose(geometry.invert(move), geometry.similarity(0.25, -0.5 - 0.5j)) + np.array(
            [0, 0, 0.5]
        )
        layer = picture.transform(
            (1920, 1440), Image.Transform.AFFINE, back.ravel().tolist(), Image.Resampling.BILINEAR
        ).reduce(4)
        scene.paste(layer, mask=layer)
        scene.save(path := folder / f"{split}-{i}.jpg", quality=92)
        made.append(lineament.Annotation(path, geometry.apply(move, wing.points).astype(np.float32)))
    return replace(wings, annotations=tuple(made), sizes={})
