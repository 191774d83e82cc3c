"""MediaPipe's side of the landmark benchmark, run by the Python of its own environment.

It reads a stack of face crops, writes each one's mesh (NaN if it finds none), and prints the seconds a face
while it is tracking, which is when it runs its landmark network alone.
"""

import sys
import time
from functools import partial

import mediapipe
import numpy as np

FaceMesh = partial(mediapipe.solutions.face_mesh.FaceMesh, refine_landmarks=True)
crops = np.load(sys.argv[1], mmap_mode="r")
meshes = np.full((len(crops), 478, 3), np.nan)
with FaceMesh(static_image_mode=True, max_num_faces=3, min_detection_confidence=0.3) as mesh:
    for i, crop in enumerate(crops):
        found = [[(p.x, p.y, p.z) for p in f.landmark] for f in mesh.process(crop).multi_face_landmarks or []]
        if found:
            meshes[i] = min(found, key=lambda points: abs(np.mean(points, axis=0)[:2] - 0.5).sum())
np.save(sys.argv[2], meshes * crops.shape[1] - [0.5, 0.5, 0])

times = []
with FaceMesh(max_num_faces=1) as mesh:
    for crop in crops[np.isfinite(meshes[:, 0, 0])][:60]:
        for repeat in range(6):
            start = time.perf_counter()
            mesh.process(crop)
            if repeat > 2:
                times.append(time.perf_counter() - start)
print(np.median(np.reshape(times, (-1, 3)).min(1)))  # each crop's best, as our best round counts
