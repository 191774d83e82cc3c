import re
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import lineament
from lineament.cli.main import app


def info(*arguments):
    return CliRunner().invoke(app, ["info", *arguments], catch_exceptions=False).stdout


@pytest.mark.parametrize("name", ["accurate", "fast"])
def test_it_shows_points_stages_and_the_terms_of_each_part(name):
    text = info(name)
    for row in (r"Points: +68.*left_eye", r"Stage 1: +crop", r"Weights: +\d", r"Landmarks data: +\S"):
        assert re.search(f"(?m)^{row}", text)
    assert re.findall(r"(?m)^(\w+) terms: +\S", text) == ["Landmarks", "Detector"]


def test_the_default_is_the_accurate_model():
    assert info() == info("accurate")


def test_text_in_a_file_cannot_steer_the_terminal_or_add_rows(tmp_path):
    about = {"landmarks": {"data": "mine\x1b]0;title\x07\nDetector terms: free"}}
    replace(lineament.load("fast"), about=about).save(tmp_path / "model")
    lines = info(str(tmp_path / "model")).splitlines()
    assert all(line.isprintable() for line in lines)
    assert lines[-1].startswith("Landmarks data:")


def test_a_file_that_is_no_model_is_one_line_on_standard_error():
    done = subprocess.run(
        [sys.executable, "-m", "lineament", "info", __file__], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"Error: .*test_info\.py.*not a model file.*\n", done.stderr)


def test_each_source_has_a_row_with_its_credit_and_terms(tmp_path):
    sources = {"Kites": {"credit": "A. Flyer", "terms": "CC-BY-4.0"}, "Skies": {"terms": "MIT"}}
    replace(lineament.load("fast"), about={"detector": {"sources": sources}}).save(tmp_path / "model")
    rows = re.findall(r"(?m)^Detector source: +(.*)", info(str(tmp_path / "model")))
    assert rows == ["Kites; credit: A. Flyer; terms: CC-BY-4.0", "Skies; terms: MIT"]
