import csv
import json
import shutil
import signal
from collections import namedtuple
from itertools import count
from pathlib import Path

import pyarrow.parquet
import pytest
from clips import scene, write_clip

from lineament import Face, LineamentError, Tracker, find_people, read_video, track_to_file

FRAMES = {"a.mp4": 9, "b <i>.mkv": 4, "empty.mp4": 3, "trip/a.mp4": 5}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    (folder / "trip").mkdir()
    corners = [[(20, 40)], [(20, 40), (230, 50)], [], [(200, 30)]]
    for (name, frames), own in zip(FRAMES.items(), corners, strict=True):
        write_clip(folder / name, [scene(*own)] * frames)
    (folder / "broken.mp4").write_text("no video")
    (folder / "notes.txt").write_text("passed over")
    return folder


@pytest.fixture(autouse=True)
def workplace(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(clips, "clips")


def run(folder, suffix="csv", **options):
    files = {
        "summary": f"{folder}/people.{suffix}",
        "report": f"{folder}/report.html",
        "draw": f"{folder}/drawn",
    }
    return track_to_file("clips", f"{folder}/rows.{suffix}", "fast", **files | options)


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    def read(path):
        if path.suffix == ".mp4":
            return [time for _, time in read_video(path)]
        return (
            pyarrow.parquet.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()
        )

    return {
        path.relative_to(folder).as_posix(): read(path) for path in Path(folder).rglob("*") if path.is_file()
    }


def count_frames(monkeypatch, stop_at=None):
    update, calls = Tracker.update, count()

    def counted(*arguments):
        if next(calls) == stop_at:
            signal.raise_signal(signal.SIGTERM)
        return update(*arguments)

    monkeypatch.setattr(Tracker, "update", counted)
    return calls


def test_a_folder_gives_the_same_files_on_one_core_and_on_two():
    totals = run("here", points="none")
    assert (totals.videos, totals.failed, totals.frames, totals.tracks) == (5, 1, 21, 4)
    assert run("there", points="none", processes=2) == totals
    assert contents("here") == contents("there")
    table = rows("here/rows.csv")
    assert {"yaw", "left_eye_ratio"} <= table[0].keys() and "chin_x" not in table[0]
    assert (table[0]["width"], table[0]["height"]) == ("400", "240")
    assert [row["source"] for row in table if row["status"] == "error"] == ["clips/broken.mp4"]
    for name, frames in FRAMES.items():
        assert len({row["frame"] for row in table if row["source"] == f"clips/{name}"}) == frames
        assert len(contents("here/drawn")[name + ".mp4" * name.endswith("mkv")]) == frames
    people = rows("here/people.csv")
    assert [(row["source"][6:], row["track_id"], row["blinks"]) for row in people] == [
        (name, id, "0") for name, id in zip(["a.mp4", *["b <i>.mkv"] * 2, "trip/a.mp4"], "1121", strict=True)
    ]
    assert float(people[0]["seconds_seen"]) == find_people("clips/a.mp4")[0].summary["seconds_seen"] == 0.36


def test_the_report_shows_each_person_and_neither_paths_nor_markup_from_names(capsys):
    track_to_file(Path("clips").absolute(), model="fast", report="report.html")
    page = Path("report.html").read_text()
    assert page.count('<img src="data:image/jpeg') == 4
    assert "b &lt;i&gt;.mkv" in page and "Cannot read broken.mp4" in page
    assert not any(text in page for text in ("<i>", "clips", "http:", "https:", "<script"))
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("suffix", "frame"), [("csv", 4), ("json", 11), ("parquet", 18)])
def test_a_stopped_run_is_marked_and_resumes_to_the_files_of_an_unbroken_one(monkeypatch, suffix, frame):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        count_frames(patch, frame)
        run("stopped", suffix)
    assert f"rows.{suffix}.unfinished" in contents("stopped")
    assert not list(Path("stopped").rglob(".*"))
    with pytest.raises(LineamentError, match=r"unfinished.*--resume"):
        run("stopped", suffix)
    with pytest.raises(LineamentError, match="started with smooth = None"):
        run("stopped", suffix, resume=True, smooth=False)
    with monkeypatch.context() as patch:
        calls = count_frames(patch)
        assert run("stopped", suffix, resume=True).failed == 1
    assert next(calls) == {4: 21, 11: 12, 18: 5}[frame]
    run("whole", suffix)
    assert contents("stopped") == contents("whole")


def test_resuming_a_finished_run_tracks_only_new_videos_and_keeps_what_the_user_added(monkeypatch):
    run("out")
    head, *lines = Path("out/people.csv").read_text().splitlines()
    Path("out/people.csv").write_text(edited := f"name,{head}\n" + "".join(f"Ada,{x}\n" for x in lines[::-1]))
    shutil.copy("clips/trip/a.mp4", "clips/0.mp4")
    calls = count_frames(monkeypatch)
    assert (run("out", resume=True).earlier, next(calls)) == (5, 5)
    assert Path("out/people.csv").read_text().removeprefix(edited).startswith(",clips/0.mp4,1,5,")
    assert Path("out/report.html").read_text().count("<img") == 5


def test_each_measure_appears_where_the_model_has_it(monkeypatch):
    gaze = namedtuple("Gaze", "yaw pitch")
    monkeypatch.setattr(Face, "gaze", gaze(25, 1))
    monkeypatch.setattr(Face, "expressions", {"mouthSmileLeft": 0.75, "mouthSmileRight": 0.5})
    track_to_file("clips/a.mp4", "rows.json", "fast", summary="people.csv", report="report.html")
    [face], [person] = json.loads(Path("rows.json").read_text())[0]["faces"], rows("people.csv")
    assert (face["gaze"], face["expressions"]["mouthSmileLeft"]) == ({"yaw": 25, "pitch": 1}, 0.75)
    assert (person["share_smiling"], person["share_looking_away"]) == ("1.0", "1.0")
    assert "Gaze" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draw": "clips"}, "is an input"),
        ({"draw": "drawn.mp4"}, "is a folder"),
        ({"summary": "out/rows.csv"}, "two files"),
        ({"summary": "people.xlsx"}, r"\.csv"),
        ({"report": "clips/a.mp4", "overwrite": True}, r"\.html"),
        ({"points": "some"}, "all or none"),
        ({"processes": -1}, "0 or more"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(options, message):
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    with pytest.raises(LineamentError, match=message):
        run("out", **options)
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def test_a_scale_gives_the_points_in_real_units_too():
    track_to_file("clips/a.mp4", "rows.csv", "fast", scale=0.25)
    for row in rows("rows.csv"):
        assert float(row["chin_y_scaled"]) == pytest.approx(float(row["chin_y"]) / 4, abs=1e-3)
    with pytest.raises(LineamentError, match=r"scale = 0\.25, not 0\.5"):
        track_to_file("clips/a.mp4", "rows.csv", "fast", scale=0.5, resume=True)
    with pytest.raises(LineamentError, match="Leave out --points none"):
        track_to_file("clips/a.mp4", "other.csv", "fast", scale=0.5, points="none")
