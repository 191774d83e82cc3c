from pathlib import Path

import numpy as np
import pytest
from clips import scene, write_clip
from PIL import Image
from typer.testing import CliRunner

import lineament
from lineament import LineamentError
from lineament.cli.main import app
from lineament.labelling.suggestions import Candidate, choose


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, f"suggest --model fast {line}", catch_exceptions=False)


def test_doubt_comes_first_but_not_twice_for_the_same_sight():
    places, doubts = [0, 0.01, 0.02, 1, 2], [0.8, 0.9, 0.8, 0.1, 0]
    candidates = [Candidate("", None, d, np.array([x])) for x, d in zip(places, doubts, strict=True)]
    assert choose(candidates, [], 1) == [1]
    assert choose(candidates, [], 3) == [1, 3, 4]
    assert choose(candidates, [candidates[1], candidates[4]], 1) == [3]
    assert choose(candidates, [], 9) == [0, 1, 2, 3, 4]


def test_a_videos_varied_frames_are_saved_with_their_points(run):
    write_clip(Path("clip.mp4"), [scene((40 if i < 18 else 140, 40)) for i in range(28)])
    assert "for 2 pictures" in run("clip.mp4 --count 2 --out round/next.xml").output
    data = lineament.read_dataset("round/next.xml")
    assert sorted(map(Path.resolve, data.images())) == sorted(Path("round/next-frames").resolve().iterdir())
    assert np.diff(data.points.mean(1)[:, 0]) == pytest.approx([100], abs=2)
    frames = list(lineament.read_video("clip.mp4"))
    for image in data.images():
        assert np.array_equal(Image.open(image), frames[int(image.stem.removeprefix("clip_"))].image)


def test_labelled_and_broken_pictures_are_passed_over_and_corrections_are_kept(run):
    Path("in").mkdir()
    for i in range(3):
        Image.fromarray(scene((40 + 50 * i, 40))).save(f"in/{i}.png")
    Path("in/broken.png").write_text("no picture")
    assert "broken.png" in run("in --count 2 --out first.tps").output
    run("in --labelled first.tps --out second.tps")
    first, second = (lineament.read_dataset(name).images() for name in ("first.tps", "second.tps"))
    assert sorted(image.name for image in first + second) == ["0.png", "1.png", "2.png"]
    for line, message in [
        ("in --out first.tps", "first.tps exists"),
        ("in --labelled first.tps --labelled second.tps --out third.tps", "no picture"),
        ("absent.mp4 --out third.tps", "no picture"),
        ("in --count 0 --out third.tps", "count is 0"),
    ]:
        with pytest.raises(LineamentError, match=message):
            run(line)


@pytest.mark.parametrize("individuals", [[], ["Tom", "Jerry"]])
def test_frames_for_deeplabcut_join_its_project_under_its_scorer(run, individuals):
    write_clip(Path("clip.mp4"), [scene((40 if i < 18 else 140, 40)) for i in range(28)])
    Path("config.yaml").write_text(
        f"scorer: Ann\nmultianimalproject: {bool(individuals)}\nindividuals: {individuals}\nbodyparts: []\n"
    )
    run("clip.mp4 --count 2 --to deeplabcut --out labeled-data/next")
    folder = Path("labeled-data/next")
    assert list(folder.parent.iterdir()) == [folder]
    table, *frames = sorted(folder.iterdir())
    lines = [line.split(",") for line in table.read_text().splitlines()]
    assert (table.name, set(lines[0])) == ("CollectedData_Ann.csv", {"scorer", "Ann"})
    assert (lines[1][0], lines[1][-1] == "Jerry") == (
        ("individuals", True) if individuals else ("bodyparts", False)
    )
    assert [Path(line[0]) for line in lines[-2:]] == frames
    data = lineament.read_dataset("config.yaml")
    assert np.diff(data.points.mean(1)[:, 0]) == pytest.approx([100], abs=2)
