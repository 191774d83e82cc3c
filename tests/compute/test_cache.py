import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numba
import pytest
from numba.core import config

from lineament.compute import cache, fingerprints

FILES = {
    "__init__": "",
    "constants": "import numpy as np\nOFFSET = 10\nTABLE = np.array([100, 200])\nUNUSED = 1",
    "callee": "from lineament.compute.kernels import inner\n@inner\ndef scale(x, by=1): return 2 * x * by",
    "main": """
from lineament.compute.kernels import kernel
from sample import constants
from sample.callee import scale
from sample.constants import OFFSET
@kernel
def run(x): return scale(x) + OFFSET + constants.TABLE[0] + 1000
""",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports a small package anew, after an edit, and gives its kernel's result and whether it compiled."""
    (tmp_path / "sample").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "named"))
    monkeypatch.setattr(cache, "unsaved", set())
    monkeypatch.setattr(cache, "_BESIDE_PACKAGE", tmp_path / "beside")
    monkeypatch.setattr(cache, "user_cache_dir", lambda *_: tmp_path / "user")

    def start(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / "sample" / f"{name}.py").write_text(text.replace(old, new))
        run = import_module("sample.main").run
        result = run(1)
        for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
            del sys.modules[name]
        return result, bool(run.stats.cache_misses)

    return start


def stored(tmp_path):
    return sorted(file.relative_to(tmp_path).parts[0] for file in tmp_path.rglob("run-*.kernel"))


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("+ 1000", "+ 2000", 2112),
        ("2 * x", "3 * x", 1113),
        ("by=1", "by=2", 1114),
        ("OFFSET = 10", "OFFSET = 20", 1122),
        ("[100,", "[300,", 1312),
    ],
)
def test_a_change_in_any_file_that_reaches_a_kernel_compiles_it_again(start, old, new, result):
    assert [start(), start(old, new), start()] == [(1112, True), (result, True), (1112, False)]


def test_a_change_that_cannot_reach_a_kernel_does_not(start):
    start()
    assert start("UNUSED = 1", "UNUSED = 2") == start("@", "# A comment.\n@") == (1112, False)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (numba.core.codegen.CPUCodegen, "magic_tuple", lambda _: ("x86_64", "another processor", "")),
        (numba, "__version__", "9"),
        (config, "BOUNDSCHECK", not config.BOUNDSCHECK),
        (fingerprints, "_SHARED", b"other vector operations"),
    ],
)
def test_another_processor_compiler_or_setting_has_its_own_code(start, monkeypatch, owner, name, value):
    start()
    monkeypatch.setattr(owner, name, value)
    assert start() == (1112, True)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-100], lambda old: old[:900] + bytes([old[900] ^ 1]) + old[901:]],
)
def test_damage_is_repaired(start, tmp_path, damage):
    start()
    [file] = tmp_path.rglob("run-*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == [(1112, True), (1112, False)]


@pytest.mark.parametrize("blocked", range(4))
def test_the_first_writable_folder_is_used(start, tmp_path, blocked):
    order = ["named", "beside", "user"]
    for name in order[:blocked]:
        (tmp_path / name).touch()  # a file in a folder's place stops even the superuser
    assert [start(), start()] == [(1112, True), (1112, blocked == 3)]
    assert stored(tmp_path) == order[blocked : blocked + 1]


@pytest.mark.parametrize("named", [True, False])
def test_a_read_only_cache_is_used(start, tmp_path, monkeypatch, named):
    monkeypatch.setattr(config, "CACHE_DIR", config.CACHE_DIR * named)
    start()
    usual = cache._is_writable
    monkeypatch.setattr(cache, "_is_writable", lambda folder: folder.parent.name == "user" and usual(folder))
    assert [start(), start("+ 1000", "+ 1001")] == [(1112, False), (1113, True)]
    assert stored(tmp_path) == ["named" if named else "beside", "user"]


def test_a_full_disk_does_not_stop_a_kernel(start, monkeypatch):
    def fill(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert start() == (1112, True)
    assert cache.unsaved == {"run"}


def test_fingerprints_are_the_same_in_another_process():
    code = """
import pkgutil, lineament.channels as top
from lineament.compute.fingerprints import fingerprint
modules = [pkgutil.resolve_name(m.name) for m in pkgutil.iter_modules(top.__path__, "lineament.channels.")]
print([fingerprint(f.py_func) for module in modules for f in vars(module).values() if hasattr(f, "py_func")])
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second != b"[]\n"
