"""What the experiments on correlation filters share."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from benchmarks.reproduce import data
from benchmarks.reproduce.lab import Lab
from benchmarks.reproduce.rows import Row, row
from lineament.model.cascade import Cascade
from lineament.shapes.geometry import apply
from lineament.stages.stage import ShapeBatch
from lineament.training.recipe import read_recipe

CFC = read_recipe("cfc")[1]


@cache
def lab(name: str) -> Lab:
    return Lab(*data.bioid()) if name == "bioid" else Lab(data.lfpw("train"), data.lfpw("common"))


def changed(**settings: Any) -> dict[str, Any]:
    """The cfc recipe, with other settings for its filters."""
    box, filters = CFC["stages"]
    return CFC | {"stages": [box, filters | settings]}


def cascade(name: str, **settings: Any) -> Row:
    """Errors of (levels, faces, points), without the constraint and with it: of each level, and of the
    average up to it. "rounded" averages whole-pixel peaks, and "kept" is the share of a start's error that
    each later level leaves."""
    recipe = changed(**settings)
    return row(name, recipe, lambda: _traced(lab(name), lab(name).train(recipe)))


def _traced(own: Lab, trained: Cascade) -> Row:
    crop, constrained = trained.stages
    free, rng = replace(constrained, constraint=None), np.random.default_rng(0)
    paths: dict[str, list[np.ndarray]] = {"free": [], "constrained": [], "rounded": []}
    kept = []
    for image, frame, truth in zip(own.images, own.frames, own.test.points, strict=True):
        fit = ShapeBatch.start(image, np.zeros(1, np.intp), frame[None], trained.starts)
        crop.apply(fit)
        maps, start = free.describe(fit.crops[0]), fit.shapes[0]
        peaks = free.trace(maps, start)[0]
        for path, found in zip(
            paths.values(), (peaks, constrained.trace(maps, start)[0], peaks.round()), strict=True
        ):
            path.append(apply(fit.to_image[0], found))
        # Each level starts an eighth of its size from the truth, in a random direction.
        truth, angle = fit.in_crop(truth)[0] / free.cell, rng.uniform(0, 2 * np.pi)
        away = np.array([np.cos(angle), np.sin(angle)], np.float32)
        steps = [(level, level.size / 8 / free.cell) for level in free.levels[1:]]
        kept.append(
            [
                (level.search(free.channel, maps, truth + away * step)[0] - truth) @ away / step
                for level, step in steps
            ]
        )
    result = {"kept": np.median(kept, (0, 2))}
    for name, path in paths.items():
        levels = np.swapaxes(path, 0, 1)
        result[f"{name} each"] = np.array([own.errors(points) for points in levels])
        result[name] = np.array([own.errors(levels[: k + 1].mean(0)) for k in range(len(levels))])
    return result
