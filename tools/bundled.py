"""Rebuild the bundled models from the research data: python -m tools.bundled DATA WORK"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from lineament.datasets.io import read_dataset
from lineament.detection.detector import WindowDetector
from lineament.model.loading import WEIGHTS
from lineament.training.detection.patches import Scene
from lineament.training.recipe import RecipeLike
from lineament.training.train import train
from tools.detectors.build import research_detector
from tools.detectors.research import research_scenes

TERMS = "Non-commercial use only, as the training data requires."
ABOUT = {
    "landmarks": {"data": "300-W's training set (Sagonas et al.; AFW, HELEN, LFPW)", "terms": TERMS},
}
RECIPES: dict[str, RecipeLike] = {"fast": {"base": "fast", "effort": 4}, "accurate": {"base": "accurate"}}


def build_models(
    data: Path, scenes: list[Scene], work: Path, detector: WindowDetector, its_about: dict
) -> None:
    backgrounds = tuple(scene.image for scene in scenes if not np.size(scene.boxes))
    faces = replace(read_dataset(data / "300w/train"), backgrounds=backgrounds)
    for name, recipe in RECIPES.items():
        model = train(faces, recipe, checkpoint=work / f"{name}.checkpoint", face_detector=detector)
        about = {
            **model.about,
            **ABOUT,
            "detector": its_about,
            "recipe": {**model.about["recipe"], "name": name},
        }
        replace(model, about=about).save(WEIGHTS / f"{name}.safetensors")


if __name__ == "__main__":
    # Finished steps are kept in the second folder, so an interrupted run resumes.
    data, work = map(Path, sys.argv[1:])
    work.mkdir(parents=True, exist_ok=True)
    made = research_detector(data, work)
    build_models(data, research_scenes(data)[0], work, made["detector"], made["about"])
