"""Tracking: time against MediaPipe, jitter against dlib, the lag of smoothing, and ids."""

import os
import subprocess
import time
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import lineament
from benchmarks.common import DATA, MEDIAPIPE_PYTHON, Table, dlib_models, dlib_points, one_core

CLIPS = [DATA / "video" / name for name in ("webcam.mp4", "changing_light.wmv", "hand_over_mouth.mkv")]
ROUNDS = 3


def run() -> list[Table]:
    with patch.dict(os.environ, LINEAMENT_THREADS="1"):
        return [speed(), jitter(), lag(), ids()]


def _timed(path: Path, model: str, max_faces: int | None) -> tuple[float, float, float]:
    """As mediapipe_video.measure. The first frame's search counts, and so do all the measures of `mesh`."""
    tracker, times, found, began = lineament.Tracker(model, max_faces=max_faces), [], 0, time.perf_counter()
    for frame in lineament.read_video(path):
        start = time.perf_counter()
        faces = tracker.update(*frame)
        for face in faces if model == "mesh" else ():
            _ = face.pose, face.aspect_ratios, face.expressions, face.gaze
        times.append(time.perf_counter() - start)
        found += bool(faces)
    return sum(times) / len(times), (time.perf_counter() - began) / len(times), found / len(times)


def speed() -> Table:
    command, rows = [MEDIAPIPE_PYTHON, str(Path(__file__).with_name("mediapipe_video.py"))], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with one_core(), subprocess.Popen(command, text=True, **pipes) as peer:

        def theirs(path: Path, irises: bool) -> list[float]:
            print(int(irises), path, file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                raise SystemExit(f"MediaPipe gave no answer. To see why, run: {' '.join(command)}")
            return [float(number) for number in answer.split()]

        for model, path in product(("mesh", "accurate"), CLIPS):
            rounds = [
                (_timed(path, model, 1), _timed(path, model, None), theirs(path, model == "mesh"))
                for _ in range(ROUNDS)
            ]
            one, every, peer_took = np.median(rounds, axis=0)
            cells = [f"`{model}`", path.name, f"{peer_took[0] * 1e3:.2f}"]
            for ours in (one, every):
                cells += [f"{ours[0] * 1e3:.2f}", f"{peer_took[0] / ours[0]:.1f}x"]
            rows.append([*cells, f"{peer_took[1] / one[1]:.1f}x", f"{one[2]:.0%} / {peer_took[2]:.0%}"])
    header = ["Model", "Clip", "MediaPipe, ms a frame", "One face", "Speed", "Any number", "Speed"]
    return Table("video-speed", [*header, "One face, with decoding", "Frames with a face"], rows)


def _first_frame(path: Path) -> np.ndarray:
    with lineament.read_video(path) as video:
        return next(video).image


def _steps(shapes: list[np.ndarray]) -> float:
    """The mean distance that a point moves from one frame to the next."""
    return float(np.linalg.norm(np.diff(shapes, axis=0), axis=-1).mean())


def jitter(frames: int = 45) -> Table:
    """A clip's first frame, held still under Gaussian noise. Every step counts, from the first."""
    detector, predictor = dlib_models()
    rng, rows = np.random.default_rng(0), []
    for path in CLIPS:
        still = _first_frame(path)
        for noise in (3, 8):
            smoothed, plain = lineament.Tracker(), lineament.Tracker(smooth=False)
            ours, raw, theirs = [], [], []
            for _ in range(frames):
                image = still + noise * rng.standard_normal(still.shape, np.float32)
                image = image.round().clip(0, 255).astype(np.uint8)
                ours.append(smoothed.update(image)[0].points)
                raw.append(plain.update(image)[0].points)
                if boxes := detector(image):
                    theirs.append(dlib_points(predictor(image, boxes[0])))
            figures = [f"{_steps(ours):.3f}", f"{_steps(raw):.3f}", "no face", ""]
            if len(theirs) > 1:
                figures[2:] = f"{_steps(theirs):.3f}", f"{_steps(ours) / _steps(theirs):.2f}"
            rows.append([path.name, str(noise), *figures])
    header = ["Still from", "Noise, grey levels", "Lineament, px a frame", "Unsmoothed", "dlib", "Ratio"]
    return Table("video-jitter", header, rows)


def lag(frames: int = 60) -> Table:
    """A noisy picture swings from side to side. Lag is the delay that best explains the points' errors."""
    picture, rng, rows = Image.fromarray(_first_frame(CLIPS[0])), np.random.default_rng(0), []
    for reach, period in ((5, 60), (30, 40), (100, 20)):
        phase = 2 * np.pi * np.arange(frames) / period
        shifts, speeds = reach * np.sin(phase), reach * np.cos(phase) * 2 * np.pi / period
        trackers, errors = (lineament.Tracker(), lineament.Tracker(smooth=False)), []
        for shift in shifts:
            image = np.asarray(picture.rotate(0, Image.Resampling.BILINEAR, translate=(shift, 0)))
            image = (image + 3 * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)
            errors.append([tracker.update(image)[0].points[:, 0].mean() - shift for tracker in trackers])
        delays = -np.polyfit(speeds, errors, 1)[0]
        rows.append([f"{speeds.max():.1f}", *(f"{delay:z.2f}" for delay in delays)])
    return Table("video-lag", ["Top speed, px a frame", "Lag, frames", "Unsmoothed"], rows)


def ids() -> Table:
    tracker, seen = lineament.Tracker(), {}
    for index, frame in enumerate(lineament.read_video(DATA / "video/three_people.mp4")):
        for face in tracker.update(*frame):
            seen.setdefault(face.track_id, []).append(index)
    rows = [
        [str(id), str(at[0]), str(at[-1]), f"{len(at) / (index + 1):.1%}", str((np.diff(at) > 1).sum())]
        for id, at in seen.items()
    ]
    return Table("video-ids", ["Id in three_people.mp4", "First frame", "Last", "Frames seen", "Gaps"], rows)
