import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageFilter
from typer.testing import CliRunner

import lineament
from lineament.cli.main import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(matplotlib.get_data_path(), "sample_data/grace_hopper.jpg"), "photo.jpg")
    return lambda line: CliRunner().invoke(app, f"detect {line}", catch_exceptions=False)


def test_standard_output_holds_only_json_and_no_face_is_no_failure(run):
    Image.new("L", (1, 1)).save("dot.png")
    result = run("photo.jpg dot.png")
    photo, dot = json.loads(result.stdout)
    assert result.exit_code == 0
    np.testing.assert_allclose(
        photo["faces"][0]["points"], lineament.detect("photo.jpg")[0].points, atol=1e-3
    )
    assert dot.pop("settings") == photo["settings"]
    assert dot == {
        "source": "dot.png",
        "status": "no_face",
        "error": None,
        "width": 1,
        "height": 1,
        "faces": [],
    }
    [face] = photo["faces"]
    assert (photo["width"], photo["height"]) == (512, 600)
    assert face["score"] == min(face["detector_score"], face["fit_score"])


def test_bad_files_are_named_the_rest_is_processed_and_the_status_tells(run):
    Path("=1+1\x1b.jpg").touch(), Path("notes.txt").touch()
    result = run("'*' --format csv")
    assert result.exit_code == 1
    assert "Cannot read =1+1\\x1b.jpg" in result.stderr
    assert "notes.txt" in result.stderr
    rows = csv.DictReader(result.stdout.splitlines())
    assert [(row["source"], row["status"]) for row in rows] == [
        ("'=1+1\x1b.jpg", "error"),
        ("photo.jpg", "ok"),
    ]


def test_the_options_of_detection_take_effect(run):
    def count(line):
        return len(json.loads(run(line).stdout)[0]["faces"])

    Image.open("photo.jpg").reduce(3).rotate(90, expand=True).save("lying.jpg")
    assert count("photo.jpg --model fast") == count("lying.jpg --all-rotations --max-faces 1") == 1
    assert count("photo.jpg --max-faces 0") == count("photo.jpg --min-size 500") == 0
    Image.open("photo.jpg").filter(ImageFilter.GaussianBlur(9)).save("blurred.jpg")
    [face] = lineament.detect("blurred.jpg")
    assert [count(f"blurred.jpg --min-score {min(face.score + more, 1)}") for more in (-1e-4, 1e-4)] == [1, 0]
    with pytest.raises(lineament.LineamentError, match=r"photo\.jpg"):
        run("photo.jpg --model photo.jpg")


def test_labels_and_pictures_are_written_and_named(run):
    result = run("photo.jpg --out p.tps --draw drawn --crops crops --crop-style ffhq --crop-size 64")
    assert result.stderr.endswith("Wrote p.tps, drawn, crops\n")
    assert lineament.read_dataset("p.tps").points.shape == (1, 68, 2)
    assert Image.open("drawn/photo.jpg").size == Image.open("photo.jpg").size
    assert Image.open("crops/photo.jpg_0.png").size == (64, 64)


def test_one_photograph_loads_nothing_that_it_does_not_need(run):
    command = [sys.executable, "-X", "importtime", "-m", "lineament", "detect", "photo.jpg"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in loaded
    assert not loaded & {
        "rich.progress",
        "pyarrow",
        "distributed",
        "lineament.training",
        "lineament.datasets.io",
    }
