"""Pose experts against one regressor on LFW: figure 7 of the shape regression paper."""

import numpy as np

from benchmarks.common import Table
from benchmarks.reproduce.fern_rows import RATES, on_lfw, paper, rates
from benchmarks.reproduce.mixtures import ESR, recipe_rows
from benchmarks.reproduce.show import curves
from lineament.stages.stage import ShapeBatch

POSES = [{"values": [0]}, {"values": [-2, -1, 1, 2]}]  # frontal and turned, which a mirror leaves so


def _with_experts(recipe):
    crop, *stages = recipe["stages"]
    return recipe | {
        "stages": [crop, {"kind": "experts", "mirror": True, "experts": POSES, "stages": stages}]
    }


def _measure(lab, recipe):
    """Also how often the estimator is right, and the errors of the expert that the label names."""
    cascade = lab.train(recipe)
    (crop, stage), right, points = cascade.stages, [], []
    for image, frame, annotation in zip(lab.images, lab.frames, lab.test.annotations, strict=True):
        fit, turned = (
            ShapeBatch.start(image, np.zeros(1, np.intp), frame[None], cascade.starts),
            annotation.labels["pose"] != "0",
        )
        crop.apply(fit)
        right.append(stage.choose(fit)[0] == turned)
        stage.experts[turned].run(fit)
        points.append(fit.points()[0])
    return lab.measure(cascade) | {"right": np.mean(right), "labelled": lab.errors(np.array(points))}


def run() -> list[Table]:
    single = paper("PD+GM", subsample=0.6)
    experts = on_lfw(_with_experts(single), _measure)
    methods = {
        "One regressor": on_lfw(single)["errors"],
        f"Two experts, estimated pose ({experts['right']:.1%} right)": experts["errors"],
        "Two experts, labelled pose": experts["labelled"],
        "The esr recipe": recipe_rows()["errors"],
        "The esr recipe with two experts, estimated pose": on_lfw(_with_experts(ESR))["errors"],
    }
    curves("experts", {"LFW, faces": {name: errors.mean(1) for name, errors in methods.items()}})
    rows = [[name, *rates(errors)] for name, errors in methods.items()]
    return [
        Table("experts", ["Method", *RATES], [["The paper's two experts", "", "about 95%", "", ""], *rows])
    ]
