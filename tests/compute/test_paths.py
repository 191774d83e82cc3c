"""Each vector path that this processor can run, against the naive twins. Other tests take only its best."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from llvmlite import binding
from numba.core.registry import cpu_target

from lineament.compute import vectors as v

TESTS = Path(__file__).parents[1]
OWN = cpu_target.target_context.codegen().magic_tuple()
# The processor that Numba is told to assume, and what shows in the assembly of that path alone.
PATHS = {
    "generic": ("generic", "", None),
    "avx2": ("x86-64-v3", "+avx2", "vpmaddubsw"),
    "avxvnni": ("x86-64-v3", "+avx2,+avxvnni", "{vex}"),
    "avx512vnni": ("x86-64-v4", "+avx2,+avx512vnni", "%zmm"),
    "dotprod": ("generic", "+dotprod", "sdot"),
}


def test_products_use_the_instructions_of_their_path():
    @numba.njit
    def multiply(inputs, weights, out):
        v.store(out, 0, v.products(inputs, (0,), 0, weights, 0))

    rng, out = np.random.default_rng(0), np.empty(16, np.int32)
    inputs, weights = rng.integers(128, size=16, dtype=np.uint8), rng.integers(-32, 33, (4, 16, 4), np.int8)
    multiply(inputs, weights, out)
    np.testing.assert_array_equal(out, np.einsum("ki,koi->o", inputs.reshape(4, 4).astype(int), weights))
    [assembly], path = multiply.inspect_asm().values(), os.environ.get("EXPECTED_PATH", v.vector_path(*OWN))
    shown = [name for name, (*_, mark) in PATHS.items() if mark and mark in assembly]
    assert (shown or ["generic"])[0] == path


@pytest.mark.parametrize("path", [path for path in PATHS if path != v.vector_path(*OWN)])
def test_another_path_agrees_with_the_naive_twins(path):
    processor, features, _ = PATHS[path]
    if path != "generic" and f"+{path}" not in OWN[2].split(","):
        pytest.skip(f"this processor lacks {path}")
    tests = [
        "compute/test_paths.py::test_products_use_the_instructions_of_their_path",
        "stages/test_network.py",
    ]
    if path != "avxvnni":  # whose other kernels are those of avx2
        tests += ["channels/test_resampling.py", "channels/test_orientation.py"]
    settings = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features, "EXPECTED_PATH": path}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, cwd=TESTS, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("triple", "processor", "features", "path"),
    [
        ("arm64-apple-darwin", "apple-m1", "", "dotprod"),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", "dotprod"),
        ("aarch64-unknown-linux-gnu", "cortex-a76", "+neon", "dotprod"),
        ("aarch64-unknown-linux-gnu", "cortex-a72", "+neon", "generic"),
        ("x86_64-unknown-linux-gnu", "znver3", "+avx2,-avxvnni,-avx512vnni", "avx2"),
    ],
)
def test_a_processor_gets_its_best_path(triple, processor, features, path):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    assert v.vector_path(triple, processor, features) == path
