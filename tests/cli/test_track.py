import csv
import gc
import json
import tracemalloc
from itertools import count

import numpy as np
import pytest
import typer
from clips import cut_short, noisy, scene, write_clip
from typer.testing import CliRunner

from lineament import LineamentError, Tracker, read_video
from lineament.cli.track import track
from lineament.shapes.drawing import SURE

av = pytest.importorskip("av")

TIMES = [0, 40, 70, 200, 240, 250, 500, 540]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command beside clip.mp4: three frames with a face, two without, and three with it again."""
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip.mp4", [scene((20, 40))] * 3 + [scene()] * 2 + [scene((20, 40))] * 3, TIMES)
    app = typer.Typer()
    app.command()(track)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def interrupt_at(frame, monkeypatch):
    update, calls = Tracker.update, count()

    def interrupted(*arguments):
        if next(calls) == frame:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(Tracker, "update", interrupted)


def test_every_frame_has_a_record_with_its_time_and_status_on_standard_output(run):
    result = run("clip.mp4")
    records = json.loads(result.stdout)
    assert [(r["frame"], round(r["time"] * 1000)) for r in records] == list(enumerate(TIMES))
    assert [r["status"] for r in records[:5]] == ["ok"] * 3 + ["no_face"] * 2
    assert [face["track_id"] for r in (records[0], records[-1]) for face in r["faces"]] == [1, 1]
    assert "Frames: 8" in result.stderr


def test_csv_and_parquet_hold_the_points_of_the_python_call(run, tmp_path):
    parquet, tracker = pytest.importorskip("pyarrow.parquet"), Tracker("fast", smooth=False)
    found = [tracker.update(*frame) for frame in read_video("clip.mp4")]
    expected = pytest.approx(
        [faces[0]["chin"][0] if faces else np.nan for faces in found], abs=1e-3, nan_ok=True
    )
    for name in ("out.csv", "out.parquet"):
        assert run("clip.mp4", "--out", name, "--model", "fast", "--no-smooth").stdout == ""
    assert [float(row["chin_x"] or "nan") for row in rows(tmp_path / "out.csv")] == expected
    assert parquet.read_table("out.parquet")["chin_x"].to_numpy() == expected


@pytest.mark.parametrize("name", ["drawn.mp4", "new folder/drawn.MKV", "drawn.mov"])
def test_the_drawn_video_has_the_same_frames_and_times_with_ink_only_on_faces(run, name):
    assert run("clip.mp4", "--draw", name).stdout == ""
    drawn, plain = list(read_video(name)), list(read_video("clip.mp4"))
    assert [frame.time * 1000 for frame in drawn] == pytest.approx(TIMES)
    changes = [abs(a.image - b.image.astype(int)).max(2) for a, b in zip(drawn, plain, strict=True)]
    assert (changes[0][:, :170] > 60).sum() > 100
    assert changes[0][:, 170:].max() < 40 and changes[4].mean() < 4


def test_a_turned_clip_of_odd_size_and_oblong_pixels_is_drawn_upright_in_its_own_colours(run, tmp_path):
    upright = scene((20, 40))[:239, :399]
    upright[:, 300:] = SURE
    write_clip(tmp_path / "phone.mp4", [np.rot90(upright)] * 3, matrix=(0, 1, -1, 0), aspect=2)
    run("phone.mp4", "--draw", "drawn.mp4")
    with read_video("drawn.mp4") as drawn:
        image = next(drawn).image
        assert image.shape == (478, 400, 3)
    assert image[100, 350] == pytest.approx(SURE, abs=6)


def test_a_file_cut_short_keeps_its_rows_and_its_drawn_frames_and_fails(run, tmp_path):
    rng = np.random.default_rng(0)
    cut_short(write_clip(tmp_path / "cut.mkv", [noisy(scene((20, 40)), rng) for _ in range(20)]))
    with pytest.raises(LineamentError, match=r"cut\.mkv is cut short"):
        run("cut.mkv", "--out", "out.json", "--draw", "drawn.mp4")
    records = json.loads((tmp_path / "out.json").read_text())
    assert 8 < len(records) == len(list(read_video("drawn.mp4"))) < 20


@pytest.mark.parametrize(("source", "status"), [("clip.mp4", 130), ("0", 0)], ids=["file", "camera"])
def test_ctrl_c_keeps_both_files_and_is_how_a_camera_ends(run, tmp_path, monkeypatch, source, status):
    monkeypatch.setattr("lineament.video.reading.Video._camera", lambda *_: av.open("clip.mp4"))
    interrupt_at(3, monkeypatch)
    assert run(source, "--out", "out.csv", "--draw", "drawn.mp4", "--summary", "who.csv").exit_code == status
    marks = {path.name for path in tmp_path.glob("*.unfinished")}
    assert marks == ({"out.csv.unfinished", "drawn.mp4.unfinished"} if status else set())
    assert status or rows(tmp_path / "who.csv")[0]["frames"] == "3"
    assert len(rows(tmp_path / "out.csv")) == len(list(read_video("drawn.mp4"))) == 3


def test_a_file_whose_name_is_a_number_is_no_camera(run, tmp_path, monkeypatch):
    monkeypatch.delattr("lineament.video.reading.Video._camera")
    (tmp_path / "clip.mp4").rename("0")
    assert len(json.loads(run("0").stdout)) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["clip.mp4", "--draw", "./clip.mp4", "--overwrite"], "is an input"),
        (["clip.mp4", "--out", "clip.mp4", "--format", "csv", "--overwrite"], "is an input"),
        (["clip.mp4", "--out", "old.csv"], "--overwrite"),
        (["clip.mp4", "--out", "new.csv", "--draw", "old.mp4"], "--overwrite"),
        (["clip.mp4", "--out", "new.mp4", "--format", "csv", "--draw", "new.mp4"], "two files"),
        (["clip.mp4", "--draw", "new.gif"], r"\.mp4"),
        (["clip.mp4", "--out", "new.xlsx"], r"\.csv"),
        (["clip.mp4", "--out", "old.csv", "--draw", "old.csv/new.mp4", "--overwrite"], "Cannot write"),
        (["absent.mp4", "--out", "old.csv", "--draw", "old.mp4", "--overwrite"], "no file absent.mp4"),
    ],
)
def test_a_refused_run_changes_no_file(run, tmp_path, arguments, message):
    for name in ("old.csv", "old.mp4"):
        (tmp_path / name).write_text("earlier work")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(LineamentError, match=message):
        run(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_overwrite_replaces_earlier_results(run, tmp_path):
    for name in ("old.csv", "old.mp4"):
        (tmp_path / name).write_text("earlier work")
    run("clip.mp4", "--out", "old.csv", "--draw", "old.mp4", "--overwrite")
    assert len(rows(tmp_path / "old.csv")) == len(list(read_video("old.mp4"))) == 8


def test_a_longer_video_takes_no_more_memory(run, tmp_path, monkeypatch):
    """Measured at the last frame. Keeping each frame's face would take 200 kB more, and its pixels 12 MB."""
    monkeypatch.setattr("lineament.results.records.Encoding.patience", 0)
    update, held = Tracker.update, []

    def measured(tracker, image, time):
        if round(25 * time) == frames - 1:
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
        return update(tracker, image, time)

    monkeypatch.setattr(Tracker, "update", measured)
    for frames in (3, 20, 200):
        write_clip(tmp_path / "long.mp4", [scene((0, 0))[:160, :144]] * frames)
        tracemalloc.start()
        run("long.mp4", "--out", f"{frames}.jsonl")
        tracemalloc.stop()
    assert held[2] < held[1] + 50_000
