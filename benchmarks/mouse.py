"""An animal that turns freely: the mouse of DeepLabCut's open-field example, with default settings."""

import time

import numpy as np

import lineament
from benchmarks.common import SOURCES, Table
from lineament.channels.resampling import as_images, crop_image
from lineament.core.images import read_image
from lineament.shapes import geometry

PROJECT = SOURCES / "dlc"
_SIDE = 800  # pixels that hold a frame at any angle


def run() -> list[Table]:
    training, test = lineament.read_dataset(PROJECT).folds(4)[0]
    lineament.train(training, {"base": "fast", "effort": 0.01, "detector": {"kind": "whole"}}, progress=False)
    start = time.perf_counter()  # now that the kernels are compiled
    model = lineament.train(training, progress=False)
    seconds = time.perf_counter() - start
    header = [
        "Found",
        "Mean error, px",
        "Worst angle's, px",
        "Video frames found",
        "Ids",
        "Seconds of training",
    ]
    return [Table("mouse", header, [[*measured(model, test), *tracked(model), f"{seconds:.0f}"]])]


def measured(model: lineament.Model, data: lineament.Dataset) -> list[str]:
    errors = turned_errors(model, data)
    return [
        f"{np.isfinite(errors).mean():.1%}",
        f"{np.nanmean(errors):.2f}",
        f"{np.nanmean(errors, 0).max():.2f}",
    ]


def turned_errors(model: lineament.Model, data: lineament.Dataset) -> np.ndarray:
    """(frames, 12 angles): the mean error of the best-scored result, or NaN if there is none."""
    errors = np.full((len(data), 12), np.nan)
    for i, mouse in enumerate(data.annotations):
        pixels = read_image(mouse.image)
        middle = complex(pixels.shape[1], pixels.shape[0]) / 2
        for k, turn in enumerate(np.exp(2j * np.pi * np.arange(12) / 12)):
            to_frame = geometry.similarity(turn, middle - turn * (1 + 1j) * _SIDE / 2)
            for face in model.detect(as_images(crop_image(pixels, to_frame, _SIDE, _SIDE))[0])[:1]:
                errors[i, k] = np.linalg.norm(
                    geometry.apply(to_frame, face.points) - mouse.points, axis=1
                ).mean()
    return errors


def tracked(model: lineament.Model) -> list[str]:
    tracker = lineament.Tracker(model)
    frames = [tracker.update(*frame) for frame in lineament.read_video(PROJECT / "videos/m3v1mp4.mp4")]
    ids = {face.track_id for faces in frames for face in faces}
    return [f"{np.mean([bool(faces) for faces in frames]):.1%}", str(len(ids))]
