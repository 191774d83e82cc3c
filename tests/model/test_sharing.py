"""One model in many threads and processes, and in an install that cannot be written to."""

import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import FrozenInstanceError, replace
from pathlib import Path

import numpy as np
import pytest

import lineament


@pytest.fixture(scope="module")
def images(portrait):
    return [portrait[::2, ::2][i:, 2 * i :] for i in range(16)]


def values(results):
    return [
        [(f.box, f.score, f.points.tolist(), f.point_scores.tolist()) for f in faces] for faces in results
    ]


def python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_eight_threads_on_one_fresh_model_give_the_serial_results(bundled, images):
    fresh, serial = pickle.loads(pickle.dumps(bundled)), values(map(bundled.detect, images))
    assert all(serial)
    with ThreadPoolExecutor(8) as pool:
        assert values(pool.map(fresh.detect, images * 4)) == serial * 4


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_pool_of_processes_gives_the_serial_results(default, images, method):
    serial = values(map(default.detect, images))
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert values(pool.map(default.detect, images, chunksize=8, timeout=600)) == serial


def test_changing_a_result_does_not_change_the_model(default, portrait, hopper):
    with pytest.raises(FrozenInstanceError):
        default.detector = None
    [face] = default.detect(portrait)
    face.points[:], face.point_scores[:] = 0, 0
    assert values([default.detect(portrait)]) == values([[hopper]])


@pytest.mark.parametrize(
    "copy", [lambda model: model, deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_what_a_model_says_about_itself_cannot_be_changed(default, copy):
    about = copy(default).about
    for table in (about, about["recipe"], about["recipe"]["stages"][0]):
        key = next(iter(table))
        changes = {"__setitem__": (key, 0), "__delitem__": [key], "__ior__": [{}], "pop": [key], "clear": ()}
        for name, values in (changes | {"update": [{}], "setdefault": "a", "popitem": ()}).items():
            with pytest.raises(TypeError, match="cannot be changed"):
                getattr(table, name)(*values)
    assert json.dumps(about) == json.dumps(default.about)
    assert (about | {"mine": 1})["mine"] == 1


def test_a_model_keeps_its_own_copy_of_what_it_was_told(default):
    about = {"sources": ["a"]}
    model = replace(default, about=about)
    about["sources"].append("b")
    assert model.about == {"sources": ("a",)}


def test_an_install_without_a_writable_cache_gives_the_same_points(default, portrait, hopper, tmp_path):
    package = tmp_path / "lineament"
    shutil.copytree(Path(lineament.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in each cache folder's place stops even the superuser, whom permissions do not.
    for marker in package.rglob("__init__.py"):
        (marker.parent / "__pycache__").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(package / "__pycache__"))
    np.save(tmp_path / "portrait.npy", portrait)
    code = (
        "import json, lineament, numpy\n"
        f"[face] = lineament.load().predict(numpy.load('portrait.npy'), [{hopper.box}])\n"
        "print(json.dumps([lineament.__file__, face.points.tolist()]))"
    )
    source, points = json.loads(python(code, cwd=tmp_path, env=os.environ | blocked))
    assert Path(source).parent.samefile(package)
    assert not list(tmp_path.rglob("*.kernel"))
    np.testing.assert_allclose(points, default.predict(portrait, [hopper.box])[0].points, atol=0.2)


def test_importing_and_every_help_page_load_neither_numpy_nor_numba():
    code = """
import sys, typer, lineament
from lineament.cli.main import app
for command in [[], *([name] for name in typer.main.get_command(app).commands)]:
    app([*command, "--help"], standalone_mode=False)
print("Loaded:", sorted({"numpy", "numba", "scipy", "PIL"} & set(sys.modules)))
"""
    output = python(code)
    assert "--recipe" in output
    assert output.endswith("Loaded: []\n")


def test_detecting_loads_neither_training_nor_an_extra():
    code = """
import sys, numpy, lineament
lineament.detect(numpy.zeros((64, 64)))
print(sorted({"lineament.training", "matplotlib", "av", "cv2", "pyarrow", "dask"} & set(sys.modules)))
"""
    assert python(code) == "[]\n"


def test_every_public_name_loads():
    assert all(callable(getattr(lineament, name)) for name in dir(lineament))
    assert not hasattr(lineament, "predict")


def test_a_crowd_gives_the_same_faces_on_any_number_of_threads(default, portrait, monkeypatch):
    crowd, results = np.tile(portrait[:400:4, 100:420:4], (10, 16, 1)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("LINEAMENT_THREADS", threads)
        results.append(values([default.detect(crowd)]))
    assert len(results[0][0]) == 160
    assert results[0] == results[1]
