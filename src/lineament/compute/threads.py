"""Work spread over the cores, with results that do not depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lineament.core.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """LINEAMENT_THREADS, or else the cores that this process may use, within its container's quota."""
    if setting := os.environ.get("LINEAMENT_THREADS"):
        valid = setting.isdecimal() and int(setting) > 0
        require(valid, f"LINEAMENT_THREADS is {setting!r}; set it to a whole number above 0.")
        return int(setting)
    from loky import cpu_count  # here, since a single call never needs it

    return int(cpu_count())


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0) -> Iterator[Result]:
    """Like map, on every core. It runs only a little `ahead` of its reader, so memory stays flat."""
    threads = thread_count()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > max(ahead, 2 * threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
