"""Tasks sent to other processes a few at a time, whose outcomes come back in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from lineament.batch.job import Outcome, Task

Done = tuple[Task, Outcome]
Runner = Callable[[Iterable[Task]], Iterator[Done]]

CHUNK = 8  # images that travel together, so that the journey costs little beside the work


def in_chunks(
    tasks: Iterable[Task],
    start: Callable[[list[Task]], Callable[[], list[Outcome]]],
    window: Callable[[], int],
) -> Iterator[Done]:
    """`start` sends a chunk off and returns what waits for it. At most `window()` chunks are under way."""
    source = iter(tasks)
    pending: deque[tuple[list[Task], Callable[[], list[Outcome]]]] = deque()
    while True:
        while len(pending) < window() and (chunk := list(islice(source, CHUNK))):
            # An image that is in memory makes the journey once, and not as both source and pixels.
            pending.append((chunk, start([t._replace(source=t.image, pixels=None) for t in chunk])))
        if not pending:
            return
        chunk, wait = pending.popleft()
        yield from zip(chunk, wait(), strict=True)
