"""Data that the tests draw, so that training is tested for real without any download."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from lineament import Annotation, Dataset, Layout
from lineament.shapes import geometry
from lineament.training.state import TrainingState

# A kite of size 1 with a dark spot. Sides are as seen in the image.
KITE = np.array([(0, -0.55), (0.45, -0.1), (0, 0.55), (-0.45, -0.1), (0, -0.1)])
LAYOUT = Layout(("nose", "right_wing", "tail", "left_wing", "spot"), mirror=(0, 3, 2, 1, 4))
_SMALL = {
    "kind": "histogram",
    "local": 16,
    "hidden": [32],
    "cell": 0.1,
    "outer": 1.5,
    "samples": 32_000,
    "repeats": 3,
    "rate": 0.01,
}
_SHARE = TrainingState(SimpleNamespace(sources=range(36)), 0).scaled(10**6) / 10**6
RECIPE = {
    "effort": 0.1 / _SHARE,  # 40 kites draw a tenth of these samples, however small sets are scaled
    "held_out": 0.1,
    "samples": {"cover": 0.0, "lighting": 0.3},
    "confidence": {"hidden": [64], "cell": 0.08, "samples": 30_000, "rate": 0.004},
    "stages": [{"kind": "crop", "size": 28, "margin": 0.4}, _SMALL, _SMALL | {"cell": 0.07}],
}
# For tests in which accuracy does not matter.
QUICK = RECIPE | {
    "confidence": {"hidden": [16], "samples": 1},
    "stages": [RECIPE["stages"][0], _SMALL | {"samples": 1, "times": 2}],
}


def kites(folder, count, seed, *, scattered=False, shape=KITE):
    """Pictures of one large kite; or, if `scattered`, of two small ones among clutter."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, annotations = np.random.default_rng(seed), []
    for i in range(count):
        image, size = folder / f"{seed}_{i}.png", (240, 160) if scattered else (96, 96)
        ground = 80 + 60 * ndimage.gaussian_filter(rng.standard_normal(size[::-1]), 2)
        # Drawn four times as large, which smooths the edges.
        picture = Image.fromarray(ground.astype(np.uint8)).resize(np.multiply(size, 4), Image.BILINEAR)
        pen = ImageDraw.Draw(picture)
        for corner in rng.uniform(0, 4, (8 * scattered, 2)) * size:
            blot = rng.choice([pen.ellipse, pen.rectangle])
            blot([*corner, *corner + rng.uniform(30, 200, 2)], int(rng.integers(20, 170)))
        for centre in (60 + 80j, 180 + 80j) if scattered else (48 + 48j,):
            scale, stray = (rng.uniform(40, 70), (20, 40)) if scattered else (rng.uniform(54, 62), (4, 4))
            centre += complex(*rng.uniform(-1, 1, 2) * stray)
            pose = geometry.similarity(scale * np.exp(1j * rng.normal(0, 0.1)), centre)
            points = geometry.apply(pose, shape + rng.normal(0, 0.035, shape.shape))
            fine = 4 * points + 2
            pen.polygon(fine[:4].ravel().tolist(), int(rng.integers(190, 240)))
            pen.circle(fine[4].tolist(), scale / 3, 20)
            annotations.append(Annotation(image, points.astype(np.float32)))
        picture.reduce(4).save(image, compress_level=1)
    return Dataset(tuple(annotations), LAYOUT, str(folder))


def with_points(data, points, layout=None):
    pairs = zip(data.annotations, points, strict=True)
    return replace(
        data, annotations=tuple(replace(a, points=p) for a, p in pairs), layout=layout or data.layout
    )


def distances(model, data):
    """(objects, points): pixels from the labels to the nearest object that the model detects."""
    return np.array(
        [
            min(
                (np.linalg.norm(face.points - a.points, axis=1) for face in model.detect(a.image)),
                key=np.mean,
                default=np.full(len(a.points), np.inf),
            )
            for a in data.annotations
        ]
    )
