"""MediaPipe's side of the video benchmark, run by the Python of its own environment.

For each line of standard input, which is 0 or 1 for the irises and then a path, it prints the mean seconds a
frame, without and with decoding, and the share of frames with a face.
"""

import sys
import time

import cv2
import mediapipe
import numpy as np


def measure(irises: bool, path: str) -> tuple[float, float, float]:
    with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1, refine_landmarks=irises) as mesh:
        mesh.process(np.zeros((480, 640, 3), np.uint8))  # loads the models
        times, found, began = [], 0, time.perf_counter()
        video = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (frame := video.read()[1]) is not None:
            frame = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            start = time.perf_counter()
            found += bool(mesh.process(frame).multi_face_landmarks)
            times.append(time.perf_counter() - start)
        return sum(times) / len(times), (time.perf_counter() - began) / len(times), found / len(times)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for line in sys.stdin:
        print(*measure(line[0] == "1", line[2:].rstrip("\n")), flush=True)
