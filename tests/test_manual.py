"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from clips import scene, write_clip
from drawn import kites
from PIL import Image
from typer.testing import CliRunner

import lineament
from lineament.cli.main import app
from lineament.training.state import TrainingState

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """The files that examples name, with drawn kites for wings, and with brief training."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name, corner in (("photo.jpg", (90, 40)), ("photos/a.jpg", (20, 30)), ("photos/b.png", (200, 60))):
        Image.fromarray(scene(corner)).save(name)
    write_clip("clip.mp4", [scene((100 + 2 * i, 40)) for i in range(5)])
    wings = replace(kites(Path("wings"), 20, 0), layout=lineament.Layout.numbered(5))
    lineament.write_dataset(wings, "wings/wings.tps")
    kites(Path("new"), 3, 1)
    monkeypatch.setattr(TrainingState, "scaled", lambda _, count: min(count, 1000))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run_without_an_error(page, workplace):
    for recipe in blocks(page, "toml")[:1]:
        Path("recipe.toml").write_text(recipe)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "__main__"})


def test_the_tutorial_ends_in_a_file_of_predictions(workplace):
    for line in "".join(blocks(ROOT / "docs/tutorial.md", "sh")).splitlines():
        result = CliRunner().invoke(app, shlex.split(line, comments=True)[1:])
        assert result.exit_code == 0, (line, result.output, result.exception)
    assert lineament.read_dataset("predicted.tps").points.shape == (3, 5, 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
