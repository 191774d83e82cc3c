"""Spoilt model files with a right checksum work, or are refused. LINEAMENT_FUZZ=20 tries 20 times as many."""

import json
import os
import random
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from model_files import opened, rewrite

import lineament
from lineament import LineamentError
from lineament.core.images import read_image
from lineament.model.migrations import FORMAT_VERSION
from lineament.model.summary import summarise

RELEASED = Path(__file__).with_name("released") / "version-1"
JUNK = [None, True, 0, 1, 2, -1, 8, 16, 64, 512, 1024, 2**40, 10**400, 0.5, 1e-3, 99.0, 1e3, np.nan]
JUNK += ["", "a\nb", "pixel", "hog", [], {}, [[]], [0], {"table": {}}, {"part": "external", "fields": {}}]


def places(node):
    """(container, key) for everything in a JSON tree, but only the start of long lists."""
    for key in (
        node if isinstance(node, dict) else range(min(len(node), 8 if isinstance(node[0], dict) else 1))
    ):
        yield node, key
        if isinstance(node[key], dict | list) and node[key] and key != "recipe":
            yield from places(node[key])


def spoil_tree(tree, _, rng):
    options = list(places(tree))
    node, key = rng.choice([(n, k) for n, k in options if k != "fields"])
    other, other_key = rng.choice([(n, k) for n, k in options if type(n[k]) is type(node[key])])
    if rng.random() < 0.15:
        del node[key]
    elif rng.random() < 0.3:
        node[key], other[other_key] = json.loads(json.dumps([other[other_key], node[key]]))
    else:
        node[key] = deepcopy(rng.choice(JUNK))


def spoil_array(_, arrays, rng):
    name = rng.choice(sorted(name for name in arrays if arrays[name].size))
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


def use(model, image):
    faces = [*model.detect(image, min_size=40), *model.predict(image, [(12, 12, 84, 84)])]
    assert all(face.points.shape == (len(model.layout), 2) for face in faces)
    assert str(len(model.layout)) in summarise(model)
    for name in ("pose", "aspect_ratios", "five_points"):
        with suppress(LineamentError):
            getattr(faces[-1], name)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # absurd weights overflow
@pytest.mark.parametrize("spoil", [spoil_tree, spoil_array])
@pytest.mark.parametrize("version", [1, FORMAT_VERSION])
@pytest.mark.parametrize("name", [file.stem for file in sorted(RELEASED.glob("*.safetensors"))])
def test_a_spoilt_file_works_or_is_refused_in_one_line(name, version, spoil, tmp_path):
    source, file = RELEASED / f"{name}.safetensors", tmp_path / "my model"
    image = read_image(RELEASED / json.loads(source.with_suffix(".json").read_text())["image"])
    lineament.load(source).save(file)
    (tree, arrays), outcomes = opened(source if version == 1 else file), set()
    for seed in range(40 * int(os.environ.get("LINEAMENT_FUZZ", 1))):
        spoilt = deepcopy(tree), dict(arrays)
        spoil(*spoilt, random.Random(f"{name} {version} {seed}"))
        rewrite(file, *spoilt, version)
        try:
            model = lineament.load(file)
        except LineamentError as error:
            assert "my model" in str(error)
            assert "\n" not in str(error)
            outcomes.add("refused")
        else:
            use(model, image)
            outcomes.add("works")
    assert len(outcomes) == 2


def test_a_file_with_changed_bytes_in_its_header_works_or_is_refused(tmp_path):
    content, rng, refusals = (RELEASED / "named.safetensors").read_bytes(), random.Random(0), 0
    end, image = 8 + int.from_bytes(content[:8], "little"), read_image(RELEASED / "face.png")
    for _ in range(tries := 300 * int(os.environ.get("LINEAMENT_FUZZ", 1))):
        spoilt = bytearray(content)
        spoilt[rng.randrange(end)] = rng.choice([rng.randrange(256), *b'0189IUFB"'])
        (tmp_path / "model").write_bytes(spoilt)
        try:
            use(lineament.load(tmp_path / "model"), image)
        except LineamentError:
            refusals += 1
    assert refusals > tries / 2
