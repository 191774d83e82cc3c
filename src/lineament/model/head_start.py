"""A shorter first run: while one process compiles the crops, others compile what a fit needs after them.

Numba compiles on one core. The helpers run this module, and hand their code over through the cache.
"""

import atexit
import gc
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import parent_process
from pathlib import Path
from typing import Any

import numpy as np

from lineament.channels import orientation
from lineament.compute.cache import writable_folder
from lineament.compute.threads import thread_count
from lineament.core.layouts import FACE_68
from lineament.detection import boxes
from lineament.shapes.pose import head_poses
from lineament.stages.histogram import Sites
from lineament.stages.network import BLOCK, Layer, Network
from lineament.stages.stage import ShapeBatch

_MOST_HELPERS = 3


def start_helpers() -> None:
    # In a frozen or embedding program, the executable is that program.
    if (
        parent_process()
        or not Path(sys.executable).name.lower().startswith("python")
        or not writable_folder()
    ):
        return
    count = min(thread_count() - 1, _MOST_HELPERS)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "LINEAMENT_THREADS": "1"}
    quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    for k in range(count):
        with suppress(OSError):  # without them, it only takes longer
            command = [sys.executable, "-P", "-m", __name__, str(k), str(count)]
            helper = subprocess.Popen(command, env=environment, **quiet)
            atexit.register(helper.wait)
            atexit.register(helper.kill)


def small_calls() -> list[Callable[[], object]]:
    """With the types that a fit has. The first process compiles the crops and cells meanwhile."""
    ones, shape = np.ones((1, BLOCK), np.float32), np.eye(2, dtype=np.float32)
    network = Network((Layer(np.zeros((1, 1, 1, BLOCK, BLOCK), np.int8), ones, ones, 1),))
    sites = Sites(shape, np.zeros((1, 2), np.int32), np.arange(5, dtype=np.float32), 1.0)
    batch = ShapeBatch.start(
        np.zeros((1, 1, 1, 1), np.uint8), np.zeros(1, np.intp), np.eye(2, 3)[None], shape
    )
    sums, found = np.zeros((1, 2, 2, orientation.BINS), np.float32), np.ones((1, 5))
    return [
        lambda: network(np.zeros((1, 1, 1, BLOCK), np.uint8)),
        lambda: orientation.describe_sites(
            sums, batch.shapes, sites.reference, sites.between, sites.edges, 1.0
        ),
        lambda: boxes.decode_grid(sums, 1.0, (0.0, 0.0), 1.0, 1.0, 1.0),
        lambda: (batch.points(), boxes.size_priors(found, 1), boxes.suppress(found, 0.5)),
        lambda: head_poses(np.zeros((1, len(FACE_68), 2)), FACE_68),
    ]


if __name__ == "__main__":
    gc.disable()
    for call in small_calls()[int(sys.argv[1]) :: int(sys.argv[2])]:
        call()
