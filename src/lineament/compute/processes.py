"""Worker processes: how many there may be, how they end, and work that reports as it goes."""

import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any
lazy from multiprocessing import connection, get_context, parent_process

from lineament.core.errors import LineamentError, explained
from lineament.core.files import stoppable

Send = Callable[[Any], None]
_WINDOWS_LIMIT = 61  # handles that one call can wait for, less Python's own


def process_limit(count: int) -> int:
    return min(count, _WINDOWS_LIMIT) if sys.platform == "win32" else count


def adopted() -> None:
    """What a worker does first. It leaves Ctrl-C to its parent, and ends when the parent does."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def ordered_streams[Item](
    work: Callable[[Item, Send], None],
    items: Sequence[Item],
    receive: Callable[[Item, Any], None],
    arrived: Send,
    processes: int,
    folder: str | None = None,
) -> None:
    """Call `work` on each item, in that many processes or else here. What it sends is received in order.

    `arrived` sees each message at once. Those of an item whose turn has not come wait in a nameless file
    in `folder`, so memory stays flat and a kill leaves nothing behind.
    """
    if not processes:

        def send(item: Item, message: Any) -> None:
            arrived(message)
            receive(item, message)

        for item in items:
            work(item, partial(send, item))
        return
    context, turn, given = get_context("spawn"), 0, 0
    busy: dict[Any, int] = {}  # each pipe's item
    early: dict[int, list[int]] = {}  # where an item's messages start in the spool
    with ExitStack() as stack:
        spool: IO[bytes] = stack.enter_context(tempfile.TemporaryFile(dir=folder))

        def take(message: Any) -> None:
            nonlocal turn
            if message is None:
                turn += 1
            else:
                receive(items[turn], message)

        def give(pipe: Any) -> None:
            nonlocal given
            if given < len(items):
                pipe.send(items[given])
                busy[pipe], given = given, given + 1

        pipes: list[Any] = []
        for _ in range(process_limit(min(processes, len(items)))):
            ours, theirs = context.Pipe()
            (worker := context.Process(target=_serve, args=(theirs,), daemon=True)).start()
            theirs.close()
            stack.callback(worker.join)
            stack.callback(ours.close)
            stack.callback(worker.terminate)
            pipes.append(ours)
        for pipe in pipes:
            _alive(pipe.send, work)
            _alive(give, pipe)
        while busy:
            ready: list[Any] = connection.wait(list(busy))
            for pipe in ready:
                if isinstance(message := pickle.loads(data := _alive(pipe.recv_bytes)), Exception):
                    raise message
                if message is not None:
                    arrived(message)
                if busy[pipe] == turn:
                    take(message)
                else:
                    early.setdefault(busy[pipe], []).append(spool.seek(0, os.SEEK_END))
                    spool.write(data)
                if message is None:
                    del busy[pipe]
                    _alive(give, pipe)
                while turn in early:
                    for start in early.pop(turn):
                        spool.seek(start)
                        take(pickle.load(spool))
                    if not early:
                        spool.truncate(0)


def _alive(call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except (EOFError, ConnectionError) as error:
        raise LineamentError(
            "A worker process died, perhaps for want of memory. Use fewer --processes."
        ) from error


def _serve(pipe: Any) -> None:
    adopted()
    os.environ["LINEAMENT_THREADS"] = "1"  # the other cores have workers of their own
    with stoppable(), suppress(EOFError, ConnectionError, KeyboardInterrupt):
        work = pipe.recv()
        while True:
            item = pipe.recv()
            try:
                work(item, pipe.send)
                pipe.send(None)
            except Exception as error:
                if not (line := explained(error)):
                    raise
                pipe.send(LineamentError(line))
