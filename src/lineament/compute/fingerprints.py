"""What a kernel is made of: its own code, and the functions and constants that it reaches in any file.

This reads the loaded bytecode, not the source files, which an upgrade may replace under a running program.
"""

import inspect
from collections.abc import Iterator
from hashlib import sha256
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: Any) -> bytes:
    return _digest(function, {"lineament", function.__module__.partition(".")[0]}) + _SHARED


def _digest(value: Any, packages: set[str]) -> bytes:
    return sha256(repr(list(_contents(value, packages, set()))).encode()).digest()


def _contents(value: Any, packages: set[str], seen: set[Any]) -> Iterator[Any]:
    """Plain values that are the same in every process. Code outside `packages` counts by its name."""
    value = inspect.unwrap(value) if callable(value) else value
    inside: Any = ()
    if isinstance(value, FunctionType) and value.__module__.partition(".")[0] in packages:
        yield value.__qualname__
        if value not in seen:
            seen.add(value)
            inside = value.__code__, value.__defaults__, *_referred(value, packages)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        inside = value.co_consts
    elif isinstance(value, tuple | list | frozenset):
        yield len(value), getattr(value, "_fields", None)
        inside = sorted(value, key=repr) if isinstance(value, frozenset) else value
    elif isinstance(value, np.ndarray | np.generic):
        yield str(value.dtype), value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | range | np.dtype | None):
        yield value
    else:
        yield getattr(value, "__name__", type(value).__name__), getattr(value, "_fields", None)
    for item in inside:
        yield from _contents(item, packages, seen)


def _referred(function: FunctionType, packages: set[str]) -> list[Any]:
    """What the names in a function stand for, also as attributes of a module."""
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = sorted({name for code in codes for name in code.co_names})
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__[name] for name in names if name in function.__globals__]
    for value in values:
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in packages:
            found = [vars(value)[name] for name in names if name in vars(value)]
            values += [item for item in found if not any(item is other for other in values)]
    return values


def _module_code(name: str) -> CodeType:
    spec: Any = find_spec(f"{__package__}.{name}")
    return spec.loader.get_code(spec.name)


# These shape kernels that do not name them: by the compiler's options, and by the operators of vectors.
_SHARED = _digest([_module_code(name) for name in ("kernels", "vectors")], set())
