import shutil
from pathlib import Path

import matplotlib
import pytest
from PIL import Image

import lineament


@pytest.fixture(scope="session")
def portrait():
    picture = Image.open(Path(matplotlib.get_data_path(), "sample_data/grace_hopper.jpg")).reduce(3)
    lineament.detect(picture)  # so that other processes find the kernels compiled
    return picture


@pytest.fixture(scope="session")
def album(portrait, tmp_path_factory):
    folder = tmp_path_factory.mktemp("album")
    (folder / "trip").mkdir()
    pair = Image.new("RGB", (2 * portrait.width, portrait.height))
    for left in (0, portrait.width):
        pair.paste(portrait, (left, 0))
    portrait.save(folder / "=é 顔.JPG")
    portrait.save(folder / "a.jpg")
    pair.save(folder / "a.png")
    Image.new("L", (40, 40)).save(folder / "black.png")
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:2000])
    (folder / "empty.jpg").touch()
    (folder / "text.jpg").write_text("not an image")
    portrait.rotate(8).save(folder / "trip/a.jpg")
    (folder / "notes.txt").write_text("passed over")
    (folder / "._a.jpg").write_text("left by macOS")
    return folder


@pytest.fixture
def photos(album, tmp_path, monkeypatch):
    """Works in a folder that holds photos/. Gives each image's number of faces, or None if it is bad."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(album, "photos")
    faces = {"=é 顔.JPG": 1, "a.jpg": 1, "a.png": 2, "black.png": 0}
    faces |= {"cut.jpg": None, "empty.jpg": None, "text.jpg": None, "trip/a.jpg": 1}
    return {f"photos/{name}": count for name, count in faces.items()}
