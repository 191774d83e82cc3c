"""Each command from the shell, with its start-up, on a small and a large input; and the very first run."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import lineament
from benchmarks.calls import pictures
from benchmarks.common import DATA, ROOT, SCRATCH, Table

# The small input and the large one, in place of @. Training has tables of its own.
_PHOTOS, _VIDEOS = ("small.jpg", "large.jpg"), ("short.mkv", "long.mp4")
_COMMANDS = {
    "detect @ --out out/rows.csv": _PHOTOS,
    "detect @ --model mesh --out out/rows.csv --draw out/drawn --crops out/crops --obj out/obj": _PHOTOS,
    "blur @ --out out": _PHOTOS,
    "track @ --out out/rows.csv": _VIDEOS,
    "track @ --model mesh --summary out/people.csv --report out/report.html": _VIDEOS,
    "track @ --model mesh --draw out/drawn.mp4": _VIDEOS,
    "blur @ --out  out": _VIDEOS,
    "suggest @ --count 5 --out out/next.xml": _VIDEOS,
    "evaluate @": ("few.csv", "many.csv"),
    "convert @ out/labels.tps": ("few.csv", "many.csv"),
}
_NAMES = {
    _PHOTOS: "640 x 480; 24 MP",
    _VIDEOS: "47 frames; 702",
    ("few.csv", "many.csv"): "10 faces; 554",
}


def run() -> list[Table]:
    with TemporaryDirectory(dir=SCRATCH) as name:
        folder = _with_inputs(Path(name))
        rows = [
            [f"`{' '.join(line.split())}`".replace("@", "IN").replace("out/", ""), _NAMES[inputs]]
            + [f"{_seconds(line.replace('@', own), folder):.2f}" for own in inputs]
            for line, inputs in _COMMANDS.items()
        ]
        # A copy of the package has no kernels beside it.
        shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("*.kernel"))
        fresh = {"PYTHONPATH": str(folder / "src"), "NUMBA_CACHE_DIR": str(folder / "kernels")}
        first = _seconds("detect small.jpg", folder, fresh)
    rows.append(["`detect IN`, the first run on a machine", "640 x 480", f"{first:.2f}", ""])
    return [Table("commands", ["`lineament`", "Inputs", "Small, s", "Large, s"], rows)]


def _with_inputs(folder: Path) -> Path:
    for name, picture in zip(_PHOTOS, pictures().values(), strict=True):
        picture.save(folder / name, quality=90)
    for name, clip in zip(_VIDEOS, ("hand_over_mouth.mkv", "three_people.mp4"), strict=True):
        shutil.copy(DATA / "video" / clip, folder / name)
    data = lineament.read_dataset(DATA / "300w/common")
    lineament.write_dataset(data.subset(range(10)), folder / "few.csv")
    lineament.write_dataset(data, folder / "many.csv")
    _seconds("warm", folder)
    return folder


def _seconds(line: str, folder: Path, environment: dict[str, str] | None = None) -> float:
    shutil.rmtree(folder / "out", ignore_errors=True)
    command, start = [sys.executable, "-m", "lineament", *line.split()], time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | (environment or {}), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"lineament {line}: {done.stderr}")
    return time.perf_counter() - start
