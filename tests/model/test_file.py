"""Saving and loading. Whatever a file holds, the outcome is a model or a one-line error that names it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from model_files import opened, rewrite

import lineament
from lineament import LineamentError
from lineament.model import migrations
from lineament.model.migrations import FORMAT_VERSION


@pytest.fixture
def file(tmp_path):
    lineament.load("fast").save(tmp_path / "my model.safetensors")
    return tmp_path / "my model.safetensors"


def refused(file, reason):
    with pytest.raises(LineamentError, match=f"my model.*{reason}"):
        lineament.load(file)


def test_a_saved_model_gives_the_same_faces_and_the_same_bytes(bundled, portrait, tmp_path):
    bundled.save(tmp_path / "new" / "模型.safetensors")
    copy = lineament.load(str(tmp_path / "new" / "模型.safetensors"))
    [face], [again] = bundled.detect(portrait), copy.detect(portrait)
    np.testing.assert_array_equal(again.points, face.points)
    assert (again.box, again.score, copy.layout, copy.about) == (
        face.box,
        face.score,
        face.layout,
        bundled.about,
    )
    copy.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "new" / "模型.safetensors").read_bytes()


def test_a_bundled_model_is_read_once_and_a_file_each_time(default, file):
    assert lineament.load("accurate") is default
    model = lineament.load(file)
    replace(model, about={"new": True}).save(file)
    assert lineament.load(file).about == {"new": True}


def test_a_failed_save_leaves_the_old_file(default, file, monkeypatch):
    old = file.read_bytes()

    def fill_the_disk(path, _):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    with pytest.raises(LineamentError, match="cannot hold a function"):
        default.with_detector(len).save(file)
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(LineamentError, match="No space left"):
        default.save(file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [old]


def test_an_unknown_name_lists_the_bundled_ones():
    with pytest.raises(LineamentError, match=r"quick.*accurate, fast"):
        lineament.load("quick")


@pytest.mark.parametrize("name", [None, 3, "x" * 5000, "."], ids=lambda name: str(name)[:5])
def test_what_cannot_name_a_model_is_refused(name):
    with pytest.raises(LineamentError, match="model"):
        lineament.load(name)


@pytest.mark.parametrize("length", [0, 5, 100, 50_000, -1])
def test_a_truncated_file_is_said_to_be_cut_short(file, length):
    file.write_bytes(file.read_bytes()[:length])
    refused(file, "cut short")


def test_a_foreign_file_is_said_to_be_foreign(file):
    file.write_bytes(b"\x80\x04\x95 a pickle, or dlib's .dat" * 9)
    refused(file, "not a model file")
    safetensors.numpy.save_file({"weights": np.ones(3)}, file)
    refused(file, "not Lineament's")


def test_a_changed_weight_is_said_to_be_damage(file):
    content = bytearray(file.read_bytes())
    content[-1000] ^= 1
    file.write_bytes(content)
    refused(file, "damaged")


def test_a_newer_format_or_part_asks_for_a_newer_release(file):
    tree, arrays = opened(file)
    rewrite(file, tree, arrays, version=FORMAT_VERSION + 1)
    refused(file, f"version {FORMAT_VERSION + 1}.*newer")
    tree["detector"]["part"] = "transformer"
    rewrite(file, tree, arrays)
    refused(file, "transformer.*newer")


@pytest.mark.parametrize("version", [0, -1, 1.0, "1", None, True])
def test_a_version_that_never_was_is_named(file, version):
    rewrite(file, *opened(file), version=version)
    refused(file, f"version is {version!r}")


def test_an_old_file_passes_through_each_later_step_in_order(file, monkeypatch, portrait):
    def rename(crop):
        crop.kind, crop["rows"] = "cut", crop["rows"] // 2

    def finish(crop):
        crop.kind, crop["height"] = "crop", crop.pop("rows")

    [before], (tree, arrays) = lineament.load(file).detect(portrait), opened(file)
    steps = ({"frame": pytest.fail}, {"frame": rename}, {"cut": finish})
    monkeypatch.setattr(migrations, "STEPS", steps)
    crop = tree["cascade"]["fields"]["stages"][0]
    crop["part"], crop["fields"]["rows"] = "frame", 2 * crop["fields"].pop("height")
    rewrite(file, tree, arrays, version=2)
    np.testing.assert_array_equal(lineament.load(file).detect(portrait)[0].points, before.points)


@pytest.mark.parametrize("index", [-1, 68])
def test_a_bad_index_is_named(file, index):
    tree, arrays = opened(file)
    name = next(name for name in arrays if name.endswith("between"))
    rewrite(file, tree, arrays | {name: np.full_like(arrays[name], index)})
    refused(file, "outside 0 to 67")


def test_a_frame_that_cannot_be_inverted_is_refused(file):
    tree, arrays = opened(file)
    rewrite(file, tree, arrays | {"cascade.from_detector": np.zeros((2, 3), np.float32)})
    refused(file, "box of no size")


def test_a_file_over_the_limit_is_refused_unread(file):
    with file.open("ab") as handle:
        handle.truncate(2**31 + 1)
    refused(file, "over 2 GiB")
