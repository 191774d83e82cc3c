import io
from pathlib import Path

import numpy as np
import pytest
from clips import cut_short, noisy, scene, write_clip
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import lineament
from lineament.cli.main import app

FACE = scene((20, 40))[:, :200]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/sub").mkdir(parents=True)
    return lambda *more: CliRunner().invoke(app, ["blur", *more])


def hidden(image):
    return np.asarray(image)[95:145, 60:110].std((0, 1)).max() < 8


def test_a_photograph_keeps_its_name_and_stands_upright_with_nothing_else_of_the_original(run):
    exif, thumbnail = Image.Exif(), io.BytesIO()
    exif[274], exif[0x8825] = 6, {1: "N", 28: b"secret place"}
    Image.fromarray(FACE).save(thumbnail, "JPEG")
    extras = {"exif": exif, "comment": b"secret", "xmp": b"<secret/>"}
    Image.fromarray(np.rot90(FACE)).save("in/sub/é.JPG", **extras)
    original = Path("in/sub/é.JPG").read_bytes() + thumbnail.getvalue()
    Path("in/sub/é.JPG").write_bytes(original)
    Path("in/broken.png").write_text("no picture")
    result = run("in", "--out", "out")
    assert result.exit_code == 1 and "broken.png" in result.stderr
    assert [path.name for path in Path("out").rglob("*")] == ["sub", "é.JPG"]
    copy = Path("out/sub/é.JPG").read_bytes()
    assert b"secret" not in copy and b"Exif" not in copy and copy.count(b"\xff\xd8") == 1
    assert Image.open("out/sub/é.JPG").size == (200, 240) and hidden(Image.open("out/sub/é.JPG"))
    assert Path("in/sub/é.JPG").read_bytes() == original


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.webp", "a.png"])
def test_every_page_is_kept_and_searched(run, name):
    first, *rest = map(Image.fromarray, (scene()[:, :200], FACE, scene(seed=1)[:, :200]))
    first.save(name, save_all=True, append_images=rest, duration=[100, 200, 300])
    assert run(name, "--out", "out").exit_code == 0
    pages = [page.convert("RGB") for page in ImageSequence.Iterator(Image.open(f"out/{name}"))]
    assert len(pages) == 3 and hidden(pages[1])
    times = [[frame.time for frame in lineament.read_video(path)] for path in (name, f"out/{name}")]
    assert times[0] == times[1]


def test_neither_an_erased_face_nor_one_in_the_alpha_channel_is_left(run):
    Image.fromarray(np.dstack([FACE, 0 * FACE[..., 0]])).save("in/erased.png")
    Image.fromarray(np.dstack([0 * FACE, 255 - FACE[..., 1]])).save("in/alpha.png")
    assert "With nothing found to hide: 1" in run("in", "--out", "out").stderr
    for name in ("erased.png", "alpha.png"):
        assert Image.open(f"out/{name}").mode == "RGBA" and hidden(Image.open(f"out/{name}"))


def test_a_video_keeps_its_times_and_sound_and_is_covered_where_the_face_cannot_be_found(run):
    av, masked, times = pytest.importorskip("av"), FACE.copy(), [0, 40, 70, 200, 240, 250, 400, 440]
    masked[40:200:4] = masked[41:200:4] = 255
    masked[60:200, 20:85] = 0
    assert not lineament.detect(masked)
    frames = [masked] * 2 + [FACE] * 2 + [masked] * 2 + [FACE, masked]
    write_clip("a.mov", [np.rot90(frame) for frame in frames], times, matrix=(0, 1, -1, 0), sound=1)
    assert run("a.mov", "--out", "out").exit_code == 0
    copy = list(lineament.read_video("out/a.mov"))
    assert [frame.time * 1000 for frame in copy] == pytest.approx(times)
    assert all(hidden(frame.image) for frame in copy)
    with av.open("out/a.mov") as file:
        assert len(file.streams.audio) == 1
    assert [path.name for path in Path("out").iterdir()] == ["a.mov"]


def test_a_video_that_is_cut_short_keeps_its_covered_frames_and_says_so(run, tmp_path):
    cut_short(write_clip(tmp_path / "a.mkv", [noisy(FACE, np.random.default_rng(i)) for i in range(12)]))
    result = run("a.mkv", "--out", "out")
    assert result.exit_code == 1 and "cut short" in result.stderr
    assert Path("out/a.mkv.unfinished").exists()
    assert {hidden(frame.image) for frame in lineament.read_video("out/a.mkv")} == {True}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in", "--out", "in", "--overwrite"], "is an input"),
        (["in/a.png", "--out", "in", "--overwrite"], "is an input"),
        (["in", "--out", "old"], "--overwrite"),
        (["in", "--out", "old/a.png"], "Name a folder"),
        (["in", "--out", "new", "--min-size", "2"], "min_size"),
    ],
)
def test_a_refused_run_changes_no_file(run, arguments, message):
    Path("old").mkdir()
    for name in ("in/a.png", "old/a.png"):
        Image.fromarray(FACE).save(name)
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert message in str(run(*arguments).exception)
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize("width", [192, 200])  # FFmpeg pads the rows of the second
def test_an_upside_down_face_is_covered_in_a_video_of_any_width(run, width):
    write_clip("a.mp4", [FACE[::-1, :width]] * 8)
    assert run("a.mp4", "--out", "out").exit_code == 0
    assert [hidden(frame.image[::-1]) for frame in lineament.read_video("out/a.mp4")] == [True] * 8
