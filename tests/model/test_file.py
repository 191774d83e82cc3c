"""Saving and loading. Whatever a file holds, the outcome is a model or a one-line error that names it."""

import json
import random
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest
import safetensors.numpy

import lineament
from lineament import LineamentError
from lineament.model import migrations
from lineament.model.migrations import FORMAT_VERSION
from lineament.model.summary import summarise


@pytest.fixture
def file(tmp_path):
    lineament.load("fast").save(tmp_path / "my model.safetensors")
    return tmp_path / "my model.safetensors"


def opened(file):
    with safetensors.safe_open(file, "numpy") as handle:
        header = json.loads(handle.metadata()["lineament"])
    return json.loads(header["parts"]), safetensors.numpy.load(file.read_bytes())


def rewrite(file, tree, arrays, version=FORMAT_VERSION):
    """Write them with the right checksum, as a faulty converter would."""
    parts = json.dumps(tree)
    checksum = crc32(b"".join([parts.encode(), *(arrays[name].tobytes() for name in sorted(arrays))]))
    header = json.dumps({"version": version, "checksum": checksum, "parts": parts})
    file.write_bytes(safetensors.numpy.save(arrays, {"lineament": header}))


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


def test_a_file_over_the_limit_is_refused_unread(file):
    with file.open("ab") as handle:
        handle.truncate(2**31 + 1)
    refused(file, "over 2 GiB")


JUNK = [
    None,
    True,
    0,
    1,
    2,
    -1,
    8,
    16,
    64,
    512,
    1024,
    2**40,
    10**400,
    0.5,
    1e-3,
    99.0,
    1e3,
    np.nan,
    "",
    [],
    {},
    [[]],
]


def places(node):
    """(container, key) for everything in a JSON tree, but only the start of long lists."""
    for key in (
        node if isinstance(node, dict) else range(min(len(node), 8 if isinstance(node[0], dict) else 1))
    ):
        yield node, key
        if isinstance(node[key], dict | list) and node[key] and key != "about":
            yield from places(node[key])


def spoil_tree(tree, _, rng):
    options = list(places(tree))
    node, key = rng.choice([(n, k) for n, k in options if k not in ("part", "array", "fields")])
    other, other_key = rng.choice([(n, k) for n, k in options if type(n[k]) is type(node[key])])
    if rng.random() < 0.15:
        del node[key]
    elif rng.random() < 0.3:
        node[key], other[other_key] = json.loads(json.dumps([other[other_key], node[key]]))
    else:
        node[key] = rng.choice(JUNK)


def spoil_array(_, arrays, rng):
    name = rng.choice(sorted(arrays))
    array = arrays[name]
    axis = rng.randrange(array.ndim)
    extremes = [0, 1e-30, 3e38, -3e38, np.nan] if array.dtype.kind == "f" else [0, -1, -128, 127]
    changes = [
        lambda: array.take(range(rng.choice([0, 1, array.shape[axis] - 1])), axis),
        lambda: array.repeat(2, axis),
        lambda: array.ravel(),
        lambda: array.astype(np.float64),
        lambda: np.full_like(array, rng.choice(extremes)),
        lambda: np.where(np.arange(array.size).reshape(array.shape) == 0, rng.choice(extremes), array),
    ]
    arrays[name] = np.ascontiguousarray(rng.choice(changes)())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # absurd weights overflow
@pytest.mark.parametrize("spoil", [spoil_tree, spoil_array])
def test_fuzzed_files_with_a_right_checksum_work_or_are_refused(file, portrait, spoil):
    rng, (tree, arrays), outcomes = random.Random(0), opened(file), set()
    small = portrait[::4, ::4]
    for _ in range(250):
        spoilt = json.loads(json.dumps(tree)), dict(arrays)
        spoil(*spoilt, rng)
        rewrite(file, *spoilt)
        try:
            model = lineament.load(file)
        except LineamentError as error:
            assert "my model" in str(error)
            assert "\n" not in str(error)
            outcomes.add("refused")
            continue
        faces = [*model.detect(small, min_size=48), *model.predict(small, [(44, 28, 90, 82)])]
        assert all(face.points.shape == (68, 2) for face in faces)
        assert "68" in summarise(model)
        outcomes.add("works")
    assert len(outcomes) == 2
