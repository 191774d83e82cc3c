import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lineament import LineamentError
from lineament.cli.main import app
from lineament.compute import cache

AFTER_WARMING = """
import gc, pkgutil, numba, lineament
from clips import scene
from lineament.cli.warm import warm
from lineament.compute.cache import KernelCache
from lineament.core.bundled import BUNDLED

warm()
for module in pkgutil.walk_packages(lineament.__path__, "lineament."):
    if "__main__" not in module.name:
        __import__(module.name)
dispatchers = [item for item in gc.get_objects() if type(item) is numba.core.registry.CPUDispatcher]
warmed = {kernel: len(kernel.signatures) for kernel in dispatchers if isinstance(kernel._cache, KernelCache)}
for model in map(lineament.load, BUNDLED):
    image, tracker = scene((20, 30), (220, 50)), lineament.Tracker(model)
    faces = model.detect(image[..., ::-1], all_rotations=True)
    [(face.pose, face.aspect_ratios, face.align(image, "arcface")) for face in faces]
    lineament.draw(image, faces)
    assert all(tracker.update(scene((20 + 3 * i, 30))) for i in range(12))
assert len(warmed) > 30
print("Missed:", [kernel.__name__ for kernel, n in warmed.items() if not 0 < n == len(kernel.signatures)])
"""


def test_warming_leaves_no_kernel_to_compile():
    tests = Path(__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", AFTER_WARMING], cwd=tests, text=True)
    assert output.splitlines()[-1] == "Missed: []"


def test_warming_fails_if_the_kernels_cannot_be_kept(monkeypatch):
    monkeypatch.setattr(cache, "unsaved", {"crop"})
    with pytest.raises(LineamentError, match="NUMBA_CACHE_DIR"):
        CliRunner().invoke(app, ["warm"], catch_exceptions=False)
