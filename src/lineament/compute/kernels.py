"""The one decorator that sets every kernel's options."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from lineament.compute.cache import KernelCache

# Of fast math, only what keeps NaN comparisons true to IEEE: the clamps that guard memory rely on them.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and cache the machine code wherever a folder is writable."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return compiled


def inner(function: Callable[..., Any], counted: bool = False) -> Any:
    """A part of a kernel. Leaving out the wrapper that Python would need shortens the first run.

    It counts no references, which would cost an atomic step for each array in a call, and so makes none.
    """
    options: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": counted}
    return numba.njit(**_OPTIONS, **options)(function)


def allocating(function: Callable[..., Any]) -> Any:
    """A part of a kernel that does make arrays."""
    return inner(function, counted=True)


@inner
def clamp(value: float, low: float, high: float) -> float:
    """Within low..high, even for NaN."""
    value = value if value > low else low
    return value if value < high else high


class _FirstCompilation(event.Listener):
    def __init__(self, call: Callable[[], None]) -> None:
        self._call, self.called = call, False

    def on_start(self, started: Any) -> None:
        if not self.called and started.data["dispatcher"].py_func.__module__.startswith("lineament."):
            self.called = True
            self._call()

    def on_end(self, ended: Any) -> None:
        pass


def before_compiling(call: Callable[[], None]) -> None:
    """Have it called once, if this process finds a kernel missing from the cache."""
    event.register("numba:compile", _FirstCompilation(call))


before_compiling(
    lambda: logging.getLogger("lineament").warning(
        "Compiling kernels for this processor; later runs reuse them."
    )
)
