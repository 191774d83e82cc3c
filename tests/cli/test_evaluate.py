import json
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from lineament import Face, Layout, LineamentError
from lineament.cli.evaluate import evaluate

POINTS = np.array([(10, 22), (110, 22), (60, 52)], np.float32)  # 2 px below the labels
MODEL = SimpleNamespace(
    layout=Layout.numbered(3), detect=lambda _: [Face(POINTS, (0, 0, 9, 9), 1, np.ones(3), MODEL.layout)]
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command on three labelled images, with a model that is 2% off."""
    for name in "abc":
        Image.new("L", (120, 100)).save(tmp_path / f"{name}.png")
    records = [f"LM=3\n10 79\n110 79\n60 49\nIMAGE={name}.png\n" for name in "abc"]
    (tmp_path / "kites.tps").write_text("".join(records))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "lineament.evaluation.measuring.load", {"kite.safetensors": MODEL, "accurate": MODEL}.get
    )
    monkeypatch.setattr("lineament.evaluation.measuring.train", lambda *_, **__: MODEL)
    app = typer.Typer()
    app.command()(evaluate)
    return lambda *options: CliRunner().invoke(app, ["kites.tps", *options], catch_exceptions=False)


def test_it_prints_a_summary(run):
    assert "2.00%  of the object's length" in run("--model", "kite.safetensors").stdout


def test_json_is_alone_on_standard_output_when_a_page_is_written_too(run, tmp_path):
    pytest.importorskip("jinja2")
    figures = json.loads(run("--json", "--threshold", "0.01", "--report", "out/page.html").stdout)
    assert (figures["mean_error"], figures["failure_rate"]) == (pytest.approx(0.02), 1)
    assert "2.00%" in (tmp_path / "out" / "page.html").read_text(encoding="utf-8")


def test_folds_report_each_fold(run):
    figures = json.loads(run("--folds", "3", "--recipe", "fast", "--normaliser", "box", "--json").stdout)
    assert figures["error_by_fold"] == pytest.approx([2 / 3000**0.5] * 3, abs=1e-5)


def test_skipped_images_are_named_in_a_warning(run, tmp_path, caplog):
    (tmp_path / "b.png").unlink()
    result = run("--skip-absent", "--json")
    assert json.loads(result.stdout)["objects"] == 2
    assert "b.png" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", "2", "--model", "fast"], "Leave out"),
        (["--recipe", "fast"], "Add --folds"),
        (["--report", "kites.tps"], r"ends in \.html"),
    ],
)
def test_options_that_would_be_ignored_or_destroy_the_labels_are_refused(run, options, message):
    with pytest.raises(LineamentError, match=message):
        run(*options)
