"""What the benchmarks share: the data, the peers, timing in turns, and tables."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("LINEAMENT_DATA", ROOT.parent / "shared/data"))
SOURCES = Path(os.environ.get("LINEAMENT_SOURCES", ROOT.parent / "sources"))
YUNET = next((DATA.parent / "peers").glob("*.onnx"), None)
DLIB_MODEL = os.environ.get("DLIB_MODEL", "/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
MEDIAPIPE_PYTHON = os.environ.get("MEDIAPIPE_PYTHON", str(ROOT / ".venv-mediapipe/bin/python"))
SCRATCH = ROOT / "build/bench"
PICTURES = ROOT / "docs/images"


class Table(NamedTuple):
    """It replaces the text between `<!-- name -->` and `<!-- end -->` in a docs page."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def write_into(self, page: Path) -> None:
        before, mark, rest = page.read_text().partition(f"<!-- {self.name} -->\n")
        if not mark:
            raise SystemExit(f"{page} has no place for the table {self.name}.")
        page.write_text(f"{before}{mark}{self.markdown()}\n{rest[rest.index('<!-- end -->') :]}")


def in_turns(
    calls: Mapping[str, Callable[[Any], object]], items: Iterable[Any], rounds: int = 3
) -> dict[str, float]:
    """Mean seconds for an item. Each call takes all the items in its turn, and its best round counts.

    Other work on a shared host only ever adds time, and adds most to dlib, which waits for memory.
    """
    items = list(items)
    times: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call(items[0])
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            for item in items:
                call(item)
            times[name].append((time.perf_counter() - start) / len(items))
    return {name: min(own) for name, own in times.items()}


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread, and the threads and programs that it starts, on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@cache
def dlib_models() -> tuple[Any, Any]:
    """dlib's HOG detector and its released 68-point predictor."""
    import dlib

    return dlib.get_frontal_face_detector(), dlib.shape_predictor(DLIB_MODEL)


def dlib_points(shape: Any) -> np.ndarray:
    return np.array([(point.x, point.y) for point in shape.parts()], float)
