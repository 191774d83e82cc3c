"""From labelled photographs to shards, on every core. Finished shards are not made again."""

from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from lineament.compute.threads import thread_count
from lineament.core.types import Array, Floats
from tools.engine.fitting import HeadFitter
from tools.engine.head import load_head
from tools.engine.materials import Materials, faceless_pictures
from tools.engine.shards import write_shard
from tools.engine.studio import Shot, Studio
from tools.engine.subject import Subject

_SHARD = 1000
_STUDIO_SOURCES = ("ICT-FaceKit", "NIPS 2017 photographs", "MediaPipe 0.10.14")


class Order(NamedTuple):
    """What to make of one photograph."""

    number: int
    file: Path
    points: Floats
    real: int
    acted: int
    turned: int


def make_shards(name: str, orders: list[Order], sources: Iterable[str], mirror: Array, work: Path) -> None:
    load_head(work, mirror), faceless_pictures(work / "labels")  # once, before the workers need them
    with ProcessPoolExecutor(thread_count()) as pool:
        jobs = [
            pool.submit(_make, file, orders[first : first + _SHARD], {*sources, *_STUDIO_SOURCES}, work)
            for first in range(0, len(orders), _SHARD)
            if not (file := work / "shards" / f"{name}-{first // _SHARD:03}.npz").exists()
        ]
        for job in jobs:
            print("Made", job.result(), flush=True)


@cache
def _studio(work: Path) -> tuple[Studio, HeadFitter]:
    head = load_head(work)
    return Studio(head, Materials(faceless_pictures(work / "labels"))), HeadFitter(head)


def _make(file: Path, orders: list[Order], sources: set[str], work: Path) -> Path:
    shots: list[Shot] = []
    numbers: list[int] = []
    with threadpool_limits(1):
        studio, fitter = _studio(work)
        rng = np.random.default_rng(crc32(file.name.encode()))
        for order in orders:
            with Image.open(order.file) as photo:
                subject = Subject.of(photo, order.points, studio.head, fitter)
            for _ in range(order.real):
                shots += studio.as_photographed(subject, order.acted, rng)
            shots += [studio.turned(subject, rng) for _ in range(order.turned)]
            numbers += [order.number] * (len(shots) - len(numbers))
    write_shard(file, shots, numbers, sources)
    return file
