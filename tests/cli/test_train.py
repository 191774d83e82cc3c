import json
import sys
from pathlib import Path

import pytest
from drawn import QUICK, kites

import lineament
from lineament.cli.main import main
from lineament.training.trainers.confidence import ConfidenceTrainer


def toml(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key} = {toml(item)}' for key, item in value.items())}}}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Trains on eight kites, and gives the exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    lineament.write_dataset(kites(tmp_path / "images", 8, 0), "kites.csv")
    Path("quick.toml").write_text("\n".join(f"{key} = {toml(value)}" for key, value in QUICK.items()))

    def run(*options):
        usual = ["train", "kites.csv", "--recipe", "quick.toml", "--out", "out/model"]
        monkeypatch.setattr(sys, "argv", ["lineament", *usual, *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_it_writes_only_the_model_and_says_what_it_chose(run):
    status, out, err = run("--seed", "7")
    assert (status, out) == (0, f"Wrote {Path('out/model')}\n")
    assert "whole image" in err
    assert [path.name for path in Path("out").iterdir()] == ["model"]
    model = lineament.load("out/model")
    assert (model.about["recipe"]["name"], model.about["recipe"]["seed"]) == ("quick", 7)
    assert model.detect("images/0_0.png")[0]["spot"] == pytest.approx((48, 42), abs=10)


def test_an_existing_model_survives_until_a_run_with_overwrite_has_finished(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("out").mkdir()
    Path("out/model").write_text("earlier work")
    status, _, err = run()
    assert (status, "--overwrite" in err) == (1, True)
    with monkeypatch.context() as patch:
        patch.setattr(ConfidenceTrainer, "learn", interrupt)
        assert run("--overwrite")[0] != 0
    assert Path("out/model").read_text() == "earlier work"
    status, _, err = run("--overwrite")
    assert (status, "Resuming" in err, len(lineament.load("out/model").layout)) == (0, True, 5)


def test_an_absent_image_stops_the_run_unless_it_is_to_be_skipped(run):
    Path("images/0_2.png").unlink()
    status, _, err = run()
    assert (status, "kites.csv:4" in err, "--skip-absent" in err) == (1, True, True)
    assert run("--skip-absent")[0] == 0
    assert lineament.load("out/model").about["landmarks"]["data"] == "7 objects from kites.csv"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--recipe", "best"], "best"),
        (["--seed", "-1"], "seed is -1"),
        (["--out", "images"], "folder"),
        (["--out", "kites.csv/model"], "Cannot write"),
        (["--out", "kites.csv", "--overwrite"], "kites.csv"),
    ],
)
def test_a_mistake_ends_in_one_line_before_any_stage_is_trained(run, options, message):
    labels = Path("kites.csv").read_bytes()
    status, out, err = run(*options)
    assert (status, out, "Training" in err) == (1, "", False)
    assert err.splitlines()[-1].startswith("Error: ")
    assert message in err.splitlines()[-1]
    assert Path("kites.csv").read_bytes() == labels
