from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from lineament.cli.main import app


def test_the_demo_draws_a_face_says_where_and_replaces_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture = Path("lineament-demo.jpg").absolute()
    for _ in range(2):
        said = CliRunner().invoke(app, "demo", catch_exceptions=False).stdout
        assert "68 points" in said
        assert f"Wrote {picture}\n" in said
    red, green, blue = np.asarray(Image.open(picture), int)[130:340, 160:360].T
    assert ((red < 100) & (green > 190) & (blue > 210)).sum() > 500

    picture.write_text("mine")
    assert "lineament-demo-2.jpg" in CliRunner().invoke(app, "demo").stdout
    assert picture.read_text() == "mine"
