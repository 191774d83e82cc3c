"""Whole commands from the shell, beside a dlib script: many photographs, one photograph, and memory."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks.common import DATA, DLIB_MODEL, SCRATCH, Table

CORES = 2
DLIB_SHARE = 10  # dlib runs on every tenth photograph

# The models load once, before the fork. The detector does not upsample, which is its fastest setting, and on
# these photographs its better one.
DLIB_SCRIPT = f"""
import json, os, sys
import dlib

detector, predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor({DLIB_MODEL!r})

def work(path):
    image = dlib.load_rgb_image(path)
    faces = [[(p.x, p.y) for p in predictor(image, box).parts()] for box in detector(image, 0)]
    return json.dumps({{"source": path, "faces": faces}})

if os.path.isfile(sys.argv[1]):
    print(work(sys.argv[1]))
else:
    import multiprocessing
    with multiprocessing.get_context("fork").Pool({CORES}) as pool:
        for line in pool.imap(work, sorted(entry.path for entry in os.scandir(sys.argv[1])), 4):
            print(line)
"""

# A child's peak memory starts from its parent's, so commands start from this small process.
LAUNCHER = f"""
import os, resource, subprocess, sys, time

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{CORES}])
with open(sys.argv[1], "wb") as out:
    start = time.perf_counter()
    subprocess.run(sys.argv[2:], stdout=out, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""
OURS = [sys.executable, "-m", "lineament", "detect", "--format", "jsonl"]
DLIB = [sys.executable, "-c", DLIB_SCRIPT]


def measure(command: list[str], source: Path, out: Path, images: int) -> tuple[float, float, float]:
    """Seconds, peak megabytes, and the share of images in which a face was found."""
    environment = os.environ | {"LINEAMENT_THREADS": str(CORES)}
    launch = [sys.executable, "-c", LAUNCHER, str(out), *command, str(source)]
    done = subprocess.run(launch, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    with out.open() as lines:
        found = [bool(json.loads(line)["faces"]) for line in lines]
    if len(found) != images:
        raise SystemExit(f"{images} images in {source} gave {len(found)} rows.")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes, sum(found) / max(images, 1)


def links(folder: Path, files: Sequence[Path], numbers: range) -> Path:
    folder.mkdir()
    for number in numbers:
        (folder / f"{number:06}.jpg").symlink_to(files[number % len(files)].resolve())
    return folder


def _one(photo: Path, out: Path, rounds: int) -> list[str]:
    turns = [[measure(command, photo, out, 1)[0] for command in (OURS, DLIB)] for _ in range(rounds + 1)]
    ours, dlib = map(median, zip(*turns[1:], strict=True))  # the first round fills the caches
    return ["One photograph", f"{ours:.2f} s", f"{dlib:.2f} s", f"{dlib / ours:.2f}x"]


def _many(photos: Sequence[Path], scratch: Path, out: Path, count: int) -> list[list[str]]:
    sample = range(0, count, DLIB_SHARE)
    ours, _, our_share = measure(OURS, links(scratch / "all", photos, range(count)), out, count)
    part, _, dlib_share = measure(DLIB, links(scratch / "part", photos, sample), out, len(sample))
    start_up = measure(DLIB, links(scratch / "none", photos, range(0)), out, 0)[0]
    dlib = start_up + (part - start_up) * count / len(sample)
    title = f"{count:,} photographs (dlib: every {DLIB_SHARE}th, with all but its start-up scaled)"
    return [
        [title, f"{ours:.1f} s", f"{dlib:.1f} s", f"{dlib / ours:.2f}x"],
        ["Of those, with a face found", f"{our_share:.1%}", f"{dlib_share:.1%}", ""],
    ]


def _memory(scratch: Path, out: Path, counts: Sequence[int]) -> list[list[str]]:
    small = []
    for number, face in enumerate(sorted((DATA / "300w/common").glob("*.jpg"))[:50]):
        with Image.open(face) as picture:
            picture.thumbnail((72, 72))
            picture.save(path := scratch / f"small{number}.jpg")
        small.append(path)
    runs = {n: measure(OURS, links(scratch / f"memory{n}", small, range(n)), out, n) for n in counts}
    return [[f"{n:,}", f"{share:.0%}", f"{megabytes:.0f} MB"] for n, (_, megabytes, share) in runs.items()]


def run(count: int = 5000, rounds: int = 7) -> list[Table]:
    photos = sorted((DATA / "300w/indoor").glob("*.jpg"))
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=SCRATCH) as name:
        scratch, out = Path(name), Path(name, "out.jsonl")
        times = [_one(photos[0], out, rounds), *_many(photos, scratch, out, count)]
        memory = _memory(scratch, out, [count, 10 * count])
    return [
        Table("batch", [f"From the shell, on {CORES} cores", "Lineament", "dlib script", "Speed-up"], times),
        Table("batch-memory", ["Thumbnails in the folder", "With a face found", "Peak memory"], memory),
    ]
