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


def inner(function: Callable[..., Any]) -> Any:
    """A part of a kernel, which may neither make nor return an array.

    It counts no references, which would cost an atomic step for each array in each call.
    """
    options: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(**_OPTIONS, **options)(function)


@inner
def clamp(value: float, low: float, high: float) -> float:
    """Within low..high, even for NaN."""
    value = value if value > low else low
    return value if value < high else high


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("lineament."):
            self.said = True
            logging.getLogger("lineament").warning(
                "Compiling kernels for this processor; later runs reuse them."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
