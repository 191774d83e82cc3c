import logging
import math
import threading

import numpy as np
import pytest

from lineament.compute import kernels
from lineament.compute.kernels import clamp, kernel


@kernel
def clamped(value):
    return clamp(value, -1.0, 2.0)


@pytest.mark.parametrize(
    ("value", "expected"), [(0.5, 0.5), (-3.0, -1), (7.0, 2), (math.inf, 2), (-math.inf, -1), (math.nan, -1)]
)
def test_clamp_keeps_every_float_in_range(value, expected):
    assert clamped(value) == expected


def test_dividing_by_zero_gives_a_nan_that_kernels_can_see():
    assert kernel(lambda a, b: np.isnan(a / b))(0.0, 0.0)


def test_a_kernel_compiles_on_first_use():
    double = kernel(lambda x: 2 * x)
    assert not double.signatures
    assert double(4) == 8


@kernel
def wait_for(flags, patience):
    flags[0] = 1
    for i in range(patience):  # noqa: SIM110 (kernels have no generators)
        # Allocating keeps the compiler from reading the flag only once.
        if flags.copy()[i % len(flags)] == 2:
            return True
    return False


def test_python_runs_while_a_kernel_does():
    flags, seen = np.zeros(2, np.int64), []
    wait_for(flags.copy(), 1)
    thread = threading.Thread(target=lambda: seen.append(wait_for(flags, 10**8)))
    thread.start()
    while thread.is_alive() and not flags[0]:
        pass
    flags[1] = 2
    thread.join()
    assert seen == [True]


def test_the_wait_for_our_compilation_is_explained_once(monkeypatch, caplog):
    notices = [item for item in kernels.event._registered["numba:compile"] if hasattr(item, "called")]
    monkeypatch.setattr(notices[0], "called", False)

    def compile_in(module):
        def function(x):
            return x

        function.__module__ = module
        kernels.numba.njit(function)(1)
        return caplog.text.count("Compiling kernels")

    with caplog.at_level(logging.WARNING, "lineament"):
        counts = [compile_in(module) for module in (__name__, kernels.__name__, kernels.__name__)]
    assert counts == [0, 1, 1]
