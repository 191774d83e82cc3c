"""Real processes that are killed, interrupted, or out of room."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet
import pytest

import lineament
from lineament import LineamentError
from lineament.batch import detect_to_file

COMMAND = [sys.executable, "-m", "lineament", "detect"]
INPUTS = ["photos", "late.jpg", "last.jpg"]


def read(path):
    return (
        pyarrow.parquet.read_table(path).to_pylist() if path.endswith("parquet") else Path(path).read_bytes()
    )


def stop_midway(out, how):
    """late.jpg is a pipe at first, which holds the run until the signal has been sent."""
    os.link("photos/a.png", "last.jpg")
    os.mkfifo("late.jpg")
    command = [*COMMAND, *INPUTS, "--out", out, "--crops", "crops"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not Path("crops/photos/trip/a.jpg_0.png").exists():
            assert run.poll() is None
            time.sleep(0.01)
        with Path("late.jpg").open("wb"):
            run.send_signal(how)
        said = run.communicate()[1]
    Path("late.jpg").unlink()
    os.link("photos/a.jpg", "late.jpg")
    return run.returncode, said


@pytest.mark.parametrize("suffix", ["json", "jsonl", "csv", "parquet", "tps"])
def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(photos, suffix):
    out = f"a.{suffix}"
    assert stop_midway(out, signal.SIGKILL)[0] == -signal.SIGKILL
    with pytest.raises(LineamentError, match=r"unfinished.*--resume"):
        detect_to_file(INPUTS, out, crops="crops")
    with pytest.raises(LineamentError, match="started with max_faces = None"):
        detect_to_file(INPUTS, out, crops="crops", max_faces=1, resume=True)
    with pytest.raises(LineamentError, match=r"started with.*detector"):
        detect_to_file(INPUTS, out, lineament.load().with_detector(list), crops="crops", resume=True)

    first = Path("crops/photos/=é 顔.JPG_0.png").stat().st_ino
    summary = detect_to_file(INPUTS, out, crops="crops", resume=True)
    assert Path("crops/photos/=é 顔.JPG_0.png").stat().st_ino == first
    assert len([file for file in Path("crops").rglob("*") if file.is_file()]) == 8
    assert summary == detect_to_file(INPUTS, f"whole.{suffix}", crops="crops", overwrite=True)
    assert read(out) == read(f"whole.{suffix}")
    assert [*Path().glob("a.*"), *Path().glob(".*")] == [Path(out)]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_asked_to_stop_leaves_a_valid_file_with_the_finished_images(photos, how):
    status, said = stop_midway("a.parquet", how)
    assert status == 128 + how
    assert said.endswith("Continue with --resume.\n")
    assert sorted(map(str, [*Path().glob("a.*"), *Path().rglob(".[!_]*")])) == [
        "a.parquet",
        "a.parquet.unfinished",
    ]
    assert {row["source"] for row in read("a.parquet")} >= set(list(photos)[:-1])
    detect_to_file(INPUTS, "a.parquet", crops="crops", resume=True)
    detect_to_file(INPUTS, "whole.parquet", crops="crops", overwrite=True)
    assert read("a.parquet") == read("whole.parquet")


@pytest.mark.parametrize(("suffix", "room"), [("csv", 6000), ("parquet", 35000)])
def test_a_full_disk_is_one_line_and_the_run_can_go_on_later(photos, suffix, room):
    run = subprocess.run(
        [*COMMAND, "photos", "--out", f"a.{suffix}"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    assert run.stderr.splitlines()[-1].startswith("Error: Cannot write")
    assert run.stderr.endswith("continue with --resume.\n")
    Path("photos/=é 顔.JPG").rename("first.jpg")  # its row must be there already
    detect_to_file(["photos/=é 顔.JPG", "photos"], f"a.{suffix}", resume=True)
    Path("first.jpg").rename("photos/=é 顔.JPG")
    detect_to_file("photos", f"whole.{suffix}")
    assert read(f"a.{suffix}") == read(f"whole.{suffix}")
