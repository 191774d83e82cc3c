"""The bundled detector's thresholds and their alternatives, on the scenes that its training holds out."""

from dataclasses import replace

import numpy as np

import lineament
from benchmarks.common import DATA
from benchmarks.detection import Tally
from lineament.core.images import read_image
from lineament.training.detection.face_scenes import face_scenes

model, scenes = lineament.load(), face_scenes(DATA)[1]
images, detector = [read_image(scene.image) for scene in scenes], model.detector
photographs = sum(len(scene.boxes) > 0 for scene in scenes)
print("scan doubtful sure recall false-a-scene")
for scan in detector.scanner.threshold + np.array([-0.5, 0, 0.5]):
    eager = replace(
        detector, scanner=replace(detector.scanner, threshold=scan), doubtful=detector.doubtful - 1
    )
    results = [eager.score(image, 32) for image in images]
    fits = [
        np.array([f.score for f in model.predict(i, r[:, :4])]) for i, r in zip(images, results, strict=True)
    ]
    for doubtful in detector.doubtful + np.array([-0.5, 0, 0.5]):
        for sure in detector.sure + np.arange(-0.5, 0.55, 0.1):
            kept = [
                r[(r[:, 4] >= doubtful) & ((r[:, 4] >= sure) | (fit >= 0.5))]
                for r, fit in zip(results, fits, strict=True)
            ]
            tally = Tally.of(kept, scenes)
            recall, false = np.isfinite(tally.found).mean(), len(tally.false) / photographs
            print(f"{scan:.2f} {doubtful:.1f} {sure:.2f} {recall:.1%} {false:.3f}")
