"""Work spread over the cores, with results that do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from multiprocessing import parent_process
from typing import Any

lazy from loky import cpu_count

from lineament.core.errors import require


def thread_count() -> int:
    """LINEAMENT_THREADS, or else the cores that this process may use, within its container's quota."""
    if setting := os.environ.get("LINEAMENT_THREADS"):
        valid = setting.isdecimal() and int(setting) > 0
        require(valid, f"LINEAMENT_THREADS is {setting!r}; set it to a whole number above 0.")
        return int(setting)
    return int(cpu_count())


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
) -> Iterator[Result]:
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


def shared_map[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Like map, for the parts of one call. The other cores join in, unless the caller is itself a worker.

    A worker is any thread or process but a program's first: its fellows are on the other cores already.
    """
    first = len(items) > 1 and threading.current_thread() is threading.main_thread() and not parent_process()
    if not first or (threads := thread_count()) == 1:
        return list(map(work, items))
    results: list[Any] = [None] * len(items)
    waiting = deque(enumerate(items))

    def drain() -> None:
        while True:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            results[position] = work(item)

    helpers = [_helpers(threads - 1, os.getpid()).submit(drain) for _ in range(min(threads, len(items)) - 1)]
    try:
        drain()
    finally:
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Kept, since starting threads takes longer than a small part. A fork has none of its parent's."""
    return ThreadPoolExecutor(count, "lineament")
