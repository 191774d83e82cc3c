"""MediaPipe's side of the blink benchmark: from an .npy file of RGB frames to one of their 478 points."""

import sys

import mediapipe
import numpy as np

frames = np.load(sys.argv[1])
points = np.full((len(frames), 478, 2), np.nan)
with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1, refine_landmarks=True) as mesh:
    for frame, own in zip(frames, points, strict=True):
        if faces := mesh.process(frame).multi_face_landmarks:
            own[:] = [(point.x * frame.shape[1], point.y * frame.shape[0]) for point in faces[0].landmark]
np.save(sys.argv[2], points)
