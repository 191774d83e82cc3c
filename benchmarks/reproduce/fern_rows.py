"""What the experiments on shape regression share."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from benchmarks.common import Table
from benchmarks.reproduce import data
from benchmarks.reproduce.lab import Lab
from benchmarks.reproduce.rows import Row, row
from benchmarks.reproduce.show import curves, mean, within
from lineament.shapes.geometry import as_complex, compose, similarity

MIXTURES = ("PD", "GM", "PD+GM", "RD+GM", "PD+RD+GM")
CHANNELS = {"PD": "pixel", "RD": "region", "GM": "gradient"}
FOLDS = 5


def paper(mixture: str, size: int = 56, **settings: Any) -> dict[str, Any]:
    """The paper's settings, which are the defaults of the ferns stage, on unaltered pictures."""
    samples = {"alter": False, "views": 1, "balance": 0, "shift": 0.015, "zoom": [0.95, 1.05], "roll": 0}
    ferns = {"kind": "ferns", "channels": [CHANNELS[name] for name in mixture.split("+")]} | settings
    return {"samples": samples, "stages": [{"kind": "crop", "size": size, "margin": 0.4}, ferns]}


@cache
def _fold(k: int) -> Lab:
    """The test boxes are shifted by up to 2 pixels and scaled by 95 to 105%, as in the paper."""
    lab, rng = Lab(*data.lfw()[0].folds(FOLDS)[k]), np.random.default_rng(k)
    shifts = as_complex(rng.uniform(-2, 2, (len(lab.frames), 2))) / lab.frames[:, 0, 0]
    lab.frames = compose(lab.frames, similarity(rng.uniform(0.95, 1.05, len(shifts)), shifts))
    return lab


def on_lfw(recipe: Mapping[str, Any], measure: Callable[[Lab, Any], Row] = Lab.run) -> Row:
    """Every fold's faces together, and the folds' mean of every other figure."""
    folds = [row(f"lfw-{k}", recipe, lambda k=k: measure(_fold(k), recipe)) for k in range(FOLDS)]
    columns = {key: [fold[key] for fold in folds] for key in folds[0]}
    return {key: np.concatenate(own) if own[0].ndim else np.mean(own) for key, own in columns.items()}


def rates(errors: np.ndarray) -> list[str]:
    faces = errors.mean(1)
    return [within(faces), within(faces, 0.08), within(errors), mean(errors)]


RATES = ["Faces within 0.1", "Faces within 0.08", "Points within 0.1", "Mean error"]


def mixture_table(name: str, title: str, result: Callable[[str, float], Row]) -> Table:
    """Figures 5 and 6 and table 1, from result(mixture, the share that is sub-sampled)."""
    results = {(mixture, share): result(mixture, share) for mixture in MIXTURES for share in (0.6, 1.0)}
    panels = {
        f"{title}, faces, {words}": {
            mixture: results[mixture, share]["errors"].mean(1) for mixture in MIXTURES
        }
        for share, words in ((0.6, "sub-sampled"), (1.0, "not sub-sampled"))
    }
    curves(name, panels)
    return Table(
        name,
        ["Mixture", "Samples", *RATES, "Composition", "Training, s", "A face, ms"],
        [
            [
                *(mixture, f"{share:.0%}", *rates(own["errors"])),
                ", ".join(f"{short} {own[CHANNELS[short]]:.0%}" for short in mixture.split("+")),
                *(f"{own['training']:.0f}", f"{own['prediction'] * 1e3:.2f}"),
            ]
            for (mixture, share), own in results.items()
        ],
    )
