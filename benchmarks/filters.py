"""The cfc recipe against a SciPy transcription of its paper, on BioID."""

import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import lineament
from benchmarks import filters_scipy
from benchmarks.common import Table, in_turns
from benchmarks.reproduce.data import bioid, boxes_of
from lineament.core.images import read_image
from lineament.shapes.metrics import point_errors, rate_within

_TIMED = 50  # faces


def _grey(data):
    return [np.ascontiguousarray(read_image(a.image)[..., 0]) for a in data.annotations]


def _ours(data):
    return lineament.train(data, "cfc", progress=False)


def _theirs(data):
    return filters_scipy.train(_grey(data), boxes_of(data), data.points)


def _measured(train):
    """The result, processor seconds and peak bytes. A few faces first get the kernels compiled."""
    data = bioid()[0]
    with threadpool_limits(1):
        train(data.subset(range(8)))
        start = time.process_time()
        result = train(data)
    # Unlike getrusage's, this peak does not start from the parent's.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return result, time.process_time() - start, int(peak) * 1024


def run() -> list[Table]:
    test = bioid()[1]
    # A process for each, so that each has its own peak of memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        (model, filters), training, peaks = zip(*pool.map(_measured, (_ours, _theirs)), strict=True)
    faces, stage = list(zip(_grey(test), boxes_of(test), strict=True)), model.cascade.stages[1]
    whole = {
        "ours": lambda face: model.predict(face[0], face[1][None])[0].points,
        "theirs": lambda face: filters_scipy.predict(filters, *face),
    }
    # The paper's 2.5 ms leaves out the features, and it has no shape constraint.
    free, maps = replace(stage, constraint=None), []
    for face in faces[:_TIMED]:
        maps.append((stage.describe(filters_scipy.crop(*face)), filters_scipy.features(*face)))
    bare = {
        "ours": lambda pair: free.trace(pair[0], stage.reference),
        "theirs": lambda pair: filters_scipy.locate(filters, pair[1]),
    }
    with threadpool_limits(1):
        found = [np.array(list(map(call, faces))) for call in whole.values()]
        prediction, landmark = in_turns(whole, faces[:_TIMED]), in_turns(bare, maps)
    errors = [point_errors(points, test.points, test.layout, "eye_centres") for points in found]

    def compared(name, values, scale, digits):
        ours, theirs = values
        return [name, f"{ours * scale:.{digits}f}", f"{theirs * scale:.{digits}f}", f"{theirs / ours:.1f}x"]

    rows = [
        ["Points within 0.1", *(f"{rate_within(own, 0.1):.2%}" for own in errors), ""],
        compared("A face of 19 points, with features, ms", prediction.values(), 1e3, 1),
        compared(
            "A landmark, without features, ms (paper: 2.5)", landmark.values(), 1e3 / len(test.layout), 2
        ),
        compared("Training on 1,000 images, processor seconds", training, 1, 0),
        compared("Peak memory in training, GB", peaks, 1e-9, 2),
    ]
    return [Table("filters", ["BioID", "`cfc` recipe", "SciPy transcription", "Ratio"], rows)]
