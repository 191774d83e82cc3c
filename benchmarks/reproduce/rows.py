"""Results kept on disk, so that experiments share their rows and an interrupted run can go on."""

import hashlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reproduce.data import CACHE
from lineament.core.files import replacing

Row = Mapping[str, Any]
_valid: set[Path] = set()


def keep_earlier(reuse: bool) -> None:
    """The code may have changed since earlier runs, so their rows count only on request."""
    CACHE.mkdir(parents=True, exist_ok=True)
    _valid.update(CACHE.glob("*.npz") if reuse else ())


def row(name: str, settings: object, compute: Callable[[], Row]) -> Row:
    """compute(), which gives arrays and numbers, once for each name and settings."""
    file = CACHE / f"{name}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:12]}.npz"
    if file not in _valid:
        print(f"Running {file.stem}", file=sys.stderr)
        result = compute()
        with replacing(file) as scratch, scratch.open("wb") as out:
            np.savez(out, **result)
        _valid.add(file)
    with np.load(file) as saved:
        return dict(saved)
