"""The package as users get it: installed outside the checkout, from a wheel and from a git address."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import DATA, ROOT, Table


def run() -> list[Table]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _call(folder, sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        [wheel] = folder.glob("*.whl")
        sources = {
            f"A wheel of {wheel.stat().st_size / 1e6:.1f} MB": f"{wheel}[video]",
            "`git+file://`, the last commit": f"lineament[video] @ git+{ROOT.resolve().as_uri()}",
        }
        rows = [[title, *_used(source, folder / str(k))] for k, (title, source) in enumerate(sources.items())]
    return [
        Table("wheel", ["Installed from", "Seconds", "Faces in a photograph", "Frames with a face"], rows)
    ]


def _used(source: str, home: Path) -> list[str]:
    _call(home.parent, sys.executable, "-m", "venv", home)
    start = time.perf_counter()
    _call(home, home / "bin/pip", "install", source)
    seconds, counts = time.perf_counter() - start, []
    for command, given in (("detect", "300w/indoor/indoor_001.jpg"), ("track", "video/hand_over_mouth.mkv")):
        _call(
            home,
            home / "bin/lineament",
            command,
            (DATA / given).resolve(),
            "--model",
            "mesh",
            "--out",
            f"{command}.csv",
        )
        with (home / f"{command}.csv").open() as table:
            counts.append([row["status"] == "ok" for row in csv.DictReader(table)])
    return [f"{seconds:.0f}", str(sum(counts[0])), f"{sum(counts[1])} of {len(counts[1])}"]


def _call(folder: Path, *command: object) -> None:
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
