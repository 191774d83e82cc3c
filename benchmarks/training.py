"""Training on 300-W: time against dlib's, and what missing points cost."""

import json
import time
from dataclasses import replace

import numpy as np

import lineament
from benchmarks.common import DATA, SCRATCH, Table, dlib_points
from benchmarks.faces import FAILURE, Predictor, faces, ours, rectangle
from lineament.compute.threads import thread_count
from lineament.core.images import read_rgb


def run() -> list[Table]:
    data = lineament.read_dataset(DATA / "300w/train")
    lineament.train(data.subset(range(40)), {"base": "fast", "effort": 0.01}, progress=False)  # compiles
    gone = np.random.default_rng(0).random(data.points.shape[:2]) < 0.3
    holed = [
        replace(a, points=np.where(g[:, None], np.nan, a.points))
        for a, g in zip(data.annotations, gone, strict=True)
    ]
    results = {}
    for name, own in (
        ("`fast`", data),
        ("`fast`, 30% of the points removed", replace(data, annotations=tuple(holed))),
    ):
        start = time.perf_counter()
        model = lineament.train(own, "fast", progress=False)
        results[f"Lineament {name}"] = [time.perf_counter() - start, *figures(ours(model))]
    # dlib takes many minutes, so its row is kept until the file is deleted.
    if not (kept := SCRATCH / "dlib-training.json").exists():
        images = [np.array(read_rgb(annotation.image)) for annotation in data.annotations]
        boxes = np.array([annotation.box for annotation in data.annotations])
        predictor, seconds = train_dlib(images, boxes, data.points, data.layout.mirror)
        kept.write_text(json.dumps([seconds, *figures(predictor)]))
    results["dlib"] = json.loads(kept.read_text())
    rows = [
        [name, f"{s:.0f}", f"{s / results['dlib'][0]:.3f}", f"{common:.2f}", f"{indoor:.2f}", f"{failed:.1%}"]
        for name, (s, common, indoor, failed) in results.items()
    ]
    return [Table("training", ["", "Seconds", "Of dlib's", "common", "indoor", "indoor failures"], rows)]


def figures(predictor: Predictor) -> list[float]:
    common, indoor = (faces(name).errors(faces(name).fitted(predictor)) for name in ("common", "indoor"))
    return [common.mean(), indoor.mean(), (indoor > FAILURE).mean()]


def train_dlib(
    images: list, boxes: np.ndarray, points: np.ndarray, mirror: tuple | None, jitter: float = 0.1
) -> tuple[Predictor, float]:
    """dlib's defaults, with 10 starts, jittered boxes, and mirrored copies where the pairs are known."""
    import dlib

    examples = list(zip(images, boxes, points, strict=True))
    for image, box, shape in list(examples) if mirror else []:
        last = image.shape[1] - 1
        flipped = np.array([last - box[2], box[1], last - box[0], box[3]])
        examples.append((image[:, ::-1].copy(), flipped, shape[list(mirror)] * [-1, 1] + [last, 0]))
    options = dlib.shape_predictor_training_options()
    options.oversampling_amount, options.oversampling_translation_jitter, options.num_threads = (
        10,
        jitter,
        thread_count(),
    )
    objects = [
        [
            dlib.full_object_detection(
                rectangle(box), [dlib.point(round(x), round(y)) for x, y in shape.tolist()]
            )
        ]
        for _, box, shape in examples
    ]
    start = time.perf_counter()
    predictor = dlib.train_shape_predictor([image for image, *_ in examples], objects, options)
    return lambda image, box: dlib_points(predictor(image, rectangle(box))), time.perf_counter() - start
