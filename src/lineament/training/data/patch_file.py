"""Patches in a temporary file, for sets that would not fit in memory."""

import math
import shutil
import tempfile
import threading
import weakref

import numpy as np

from lineament.core.errors import require
from lineament.core.types import Array, Pixels


class PatchFile:
    """Indexed by rows, like an array. Unlike a mapped file, it adds nothing to resident memory."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        folder, size = tempfile.gettempdir(), math.prod(shape)
        advice = f"Training needs {size / 1e9:.1f} GB free in {folder}. Make room, or name another in TMPDIR."
        require(shutil.disk_usage(folder).free > size, advice)
        self.shape, self._step, self._lock = shape, size // shape[0], threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
        weakref.finalize(self, self._file.close)

    def __setitem__(self, rows: Array, patches: Pixels) -> None:
        with self._lock:
            for row, patch in zip(rows, patches, strict=True):
                self._file.seek(int(row) * self._step)
                self._file.write(patch.tobytes())

    def __getitem__(self, rows: Array) -> Pixels:
        patches = np.empty((len(rows), *self.shape[1:]), np.uint8)
        with self._lock:
            for row, patch in zip(rows, patches, strict=True):
                self._file.seek(int(row) * self._step)
                self._file.readinto(patch)
        return patches
