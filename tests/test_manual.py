"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from clips import scene, write_clip
from drawn import RECIPE, kites
from PIL import Image
from typer.testing import CliRunner

import lineament
from lineament.cli.main import app
from lineament.training.recipe import read_recipe
from lineament.training.state import TrainingState

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ELSEWHERE = r"(pip|python3?|py|dask)$|\.venv"  # programs that install, benchmark or serve


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda p: p.name)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that examples name, with drawn kites for wings."""
    folder = tmp_path_factory.mktemp("inputs")
    for i, name in enumerate(("photo.jpg", "new.jpg", "photos/a.jpg", "photos/b.png", "scans/day/a.png")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene((90 + 20 * i, 40))).save(folder / name)
    write_clip(folder / "clip.mp4", [scene((100 + 2 * i, 40)) for i in range(5)])
    (folder / "recordings").mkdir()
    shutil.copy(folder / "clip.mp4", folder / "recordings")
    wings = replace(kites(folder / "wings", 20, 0), layout=lineament.Layout.numbered(5))
    for name in ("wings/wings.tps", "wings.tps", "labels.xml"):
        lineament.write_dataset(wings, folder / name)
    lineament.write_dataset(wings, folder / "faces", "pts")
    kites(folder / "new", 3, 1)
    lineament.train(wings, RECIPE, progress=False).save(folder / "mine.safetensors")
    return folder


@pytest.fixture
def workplace(inputs, tmp_path, monkeypatch):
    """A copy of the inputs to work in, with brief training."""
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    monkeypatch.setattr(TrainingState, "scaled", lambda _, count: min(count, 1000))


@pages_with("python")
def test_python_examples_run_without_an_error(page, workplace):
    for recipe in blocks(page, "toml")[:1]:
        Path("recipe.toml").write_text(recipe)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "__main__"})


@pages_with("sh")
def test_shell_examples_run_in_order(page, workplace):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    if not any("--out wings.safetensors" in line for line in lines):
        shutil.copy("mine.safetensors", "wings.safetensors")
    for program, *words in filter(None, (shlex.split(line, comments=True) for line in lines)):
        if program == "make":
            assert all(f"\n{word}:" in (ROOT / "Makefile").read_text() for word in words if "=" not in word)
        elif program != "lineament":
            assert re.match(ELSEWHERE, program), f"No test runs {program}"
        elif "--scheduler" in words or (words[0] == "track" and words[1].isdigit()):
            # These need other machines or a camera, so only their options are checked.
            typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
        else:
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, (words, result.output)
    if page.name == "tutorial.md":
        assert lineament.read_dataset("predicted.tps").points.shape == (3, 5, 2)
        assert lineament.load("wings.safetensors").about["landmarks"]["data"].startswith("23 objects")


@pages_with("toml")
def test_example_recipes_are_valid(page):
    for text in blocks(page, "toml"):
        table = tomllib.loads(text)
        if "base" not in table:  # stages that follow others
            table["stages"] = [{"kind": "crop"}, *table["stages"]]
        assert read_recipe(table)[0].stages


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
