"""Rebuild the bundled models from the research data: python -m lineament.training.bundled DATA WORK"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lineament.datasets.io import read_dataset
from lineament.detection.detector import WindowDetector
from lineament.model.loading import WEIGHTS
from lineament.training.detection.face_scenes import face_scenes
from lineament.training.detection.patches import Scene
from lineament.training.detection.train import DetectorSettings, DetectorTraining
from lineament.training.journal import Journal
from lineament.training.recipe import RecipeLike
from lineament.training.train import train

TERMS = "Non-commercial use only, as the training data requires."
ABOUT = {
    "landmarks": {"data": "300-W's training set (Sagonas et al.; AFW, HELEN, LFPW)", "terms": TERMS},
    "detector": {
        "data": "WIDER FACE (Yang et al.), LFW (Huang et al.), 300-W (Sagonas et al.), ImageNet",
        "terms": TERMS,
    },
}
RECIPES: dict[str, RecipeLike] = {"fast": {"base": "fast", "effort": 4}, "accurate": {"base": "accurate"}}
DETECTOR = DetectorSettings(
    scanner_samples=4_000_000, verifier_samples=5_000_000, rounds=10, scan_threshold=-1.5
)
# Chosen on the scenes that face_scenes holds out; `python -m benchmarks.thresholds` shows the alternatives.
SCAN, DOUBTFUL, SURE = 0.3, -1.0, 0.35


def build_detector(scenes: list[Scene], work: Path) -> WindowDetector:
    journal = Journal(visible=True)
    with threadpool_limits(1), journal.running(5, work / "detector.checkpoint", repr(DETECTOR)):
        training = DetectorTraining(scenes, True, DETECTOR, seed=0)
        scanner = journal.step("scanner", 1, training.scanner)
        verifier = journal.step("verifier", 4, lambda report: training.verifier(scanner, report))
    return WindowDetector(replace(scanner, threshold=SCAN), verifier, True, DOUBTFUL, SURE)


def build_models(data: Path, scenes: list[Scene], work: Path, detector: WindowDetector) -> None:
    backgrounds = tuple(scene.image for scene in scenes if not np.size(scene.boxes))
    faces = replace(read_dataset(data / "300w/train"), backgrounds=backgrounds)
    for name, recipe in RECIPES.items():
        model = train(faces, recipe, checkpoint=work / f"{name}.checkpoint", face_detector=detector)
        about = {**model.about, **ABOUT, "recipe": {**model.about["recipe"], "name": name}}
        replace(model, about=about).save(WEIGHTS / f"{name}.safetensors")


if __name__ == "__main__":
    # Finished steps are kept in the second folder, so an interrupted run resumes.
    data, work = map(Path, sys.argv[1:])
    work.mkdir(parents=True, exist_ok=True)
    scenes, _ = face_scenes(data)
    build_models(data, scenes, work, build_detector(scenes, work))
