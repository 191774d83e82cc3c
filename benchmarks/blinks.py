"""Blink events on ZJU's clips, from our points and from MediaPipe's, under the same rules.

The rules were chosen on folders 1 to 40, so the others are measured.
"""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import av
import numpy as np

import lineament
from benchmarks.common import MEDIAPIPE_PYTHON, SCRATCH, SOURCES, Table

ZJU = SOURCES / "zju"
# Left, then right: the corners, and two pairs of points on the lids, as in Face.aspect_ratios.
MESH_EYES = np.array([[(263, 362), (387, 373), (385, 380)], [(33, 133), (160, 144), (158, 153)]])


def run(folders: Iterable[int] = range(41, 81), models: Sequence[str] = ("mesh", "accurate")) -> list[Table]:
    if not ZJU.is_dir():
        raise SystemExit(f"This needs ZJU's clips, and {ZJU} is absent. Set LINEAMENT_SOURCES.")
    clips = [clip_in(ZJU / str(folder)) for folder in folders]
    truth, rows = list(map(labelled, clips)), []
    for name in (*models, "MediaPipe's points"):
        found = [
            _ours(clip, name) if name in models else lineament.find_blinks(*theirs(clip)) for clip in clips
        ]
        hits = sum(map(matched, found, truth, strict=True))
        reported, real = sum(map(len, found)), sum(map(len, truth))
        shares = hits / max(reported, 1), hits / real, 2 * hits / (reported + real)
        rows.append([name, str(real), str(reported), *(f"{share:.3f}" for share in shares)])
    return [Table("blinks", ["Points", "Blinks", "Reported", "Precision", "Recall", "F1"], rows)]


def clip_in(folder: Path) -> Path:
    return next(file for file in folder.iterdir() if file.suffix in (".avi", ".mp4"))


def labelled(clip: Path) -> list[tuple[float, float]]:
    """The first and last second of each blink. Frame k of a tag file is the k-th chunk that is not empty."""
    with av.open(clip) as file:
        chunks = [chunk for chunk in file.demux(video=0) if chunk.size]
        times = sorted(float((c.dts if clip.suffix == ".avi" else c.pts) * c.time_base) for c in chunks)
    if clip.suffix == ".mp4":  # a converted copy, in which a repeated frame stands for each empty chunk
        times = np.linspace(0, times[-1], len(np.loadtxt(clip.with_suffix(".txt")))).tolist()
    blinks: dict[str, list[float]] = {}
    for line in clip.with_suffix(".tag").read_text("latin-1").splitlines():
        frame, blink, *_ = *line.split(":"), ""
        if frame.isdecimal() and blink != "-1":
            blinks.setdefault(blink, []).append(times[min(int(frame), len(times) - 1)])
    return sorted((min(own), max(own)) for own in blinks.values())


def matched(found: Sequence, truth: Sequence[tuple[float, float]]) -> int:
    """How many pairs overlap in time, with no event in two pairs."""
    free = list(truth)
    for blink in found:
        if hit := next((real for real in free if blink.start <= real[1] and real[0] <= blink.end), None):
            free.remove(hit)
    return len(truth) - len(free)


def _ours(clip: Path, model: str) -> list:
    """The blinks of every track count, so a track that breaks or a false face can only cost."""
    people = lineament.find_people(clip, lineament.Tracker(model))
    return sorted(blink for person in people for blink in person.blinks)


def theirs(clip: Path) -> tuple[np.ndarray, np.ndarray]:
    """Times and (n, 2) eye ratios. MediaPipe gets the frames that we decode."""
    images, times = zip(*lineament.read_video(clip), strict=True)
    frames, result = SCRATCH / "blink-frames.npy", SCRATCH / f"blinks-{clip.stem}.npy"
    if not result.exists():
        np.save(frames, images)
        script = Path(__file__).with_name("mediapipe_blinks.py")
        subprocess.run([MEDIAPIPE_PYTHON, script, frames, result], check=True, capture_output=True)
        frames.unlink()
    gaps = np.linalg.norm(np.diff(np.load(result)[:, MESH_EYES], axis=3), axis=(3, 4))
    return np.array(times), gaps[..., 1:].mean(2) / gaps[..., 0]
