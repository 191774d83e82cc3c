"""Machine code on disk, in place of Numba's cache.

Numba's misses a change in any file but the kernel's own, fails on damage, and ignores a read-only folder.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, config, serialize
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from lineament.compute.fingerprints import fingerprint

_BESIDE_PACKAGE = Path(__file__).with_name("__pycache__")
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
unsaved: set[str] = set()  # kernels that this process compiled but could not keep


def _folders() -> list[Path]:
    named = [Path(path)] if (path := vars(config)["CACHE_DIR"]) else []
    return [
        folder / "lineament" for folder in (*named, _BESIDE_PACKAGE, Path(user_cache_dir("numba", False)))
    ]


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _searched() -> Iterator[Path]:
    """The read-only folders that come before the first writable one, and that one."""
    for folder in _folders():
        yield folder
        if _is_writable(folder):
            return


def writable_folder() -> Path | None:
    return next(filter(_is_writable, _folders()), None)


class KernelCache(caching.NullCache):
    """A file for each compilation, named after all that decides its code, with a checksum in front.

    So nothing is ever stale, and a half-written file is just a damaged one: it is compiled again.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Finished code needs Numba's allocator, but not its compiler, which is slow to load.
        rtsys.initialize(context)
        name = self._name(signature, context.codegen())
        for folder in _searched():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                if stored[:32] == _checksum(name, stored[32:]):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        # Such code holds addresses that are valid in this process alone.
        if result.library.has_dynamic_globals or not (folder := writable_folder()):
            unsaved.add(self._function.__name__)
            return
        name, payload = self._name(signature, result.codegen), serialize.dumps(result._reduce())
        try:
            (folder / name).unlink(missing_ok=True)
            (folder / name).write_bytes(_checksum(name, payload) + payload)
        except OSError:
            unsaved.add(self._function.__name__)

    def _name(self, signature: Any, codegen: Any) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(config, name) for name in _SETTINGS]
        key = fingerprint(self._function), self._function.__module__, signature, codegen.magic_tuple()
        digest = sha256(repr((key, versions, settings)).encode()).hexdigest()
        return f"{self._function.__name__.strip('<>')}-{digest[:24]}.kernel"


def _checksum(name: str, payload: bytes) -> bytes:
    return sha256(name.encode() + payload).digest()
