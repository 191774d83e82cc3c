"""Where a job runs: in threads, in processes or on a cluster. Outcomes always come back in order."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
lazy from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
lazy from multiprocessing import get_context

from lineament.batch.chunks import Done, Runner, in_chunks
from lineament.batch.job import Job, Outcome, Task
from lineament.compute.processes import adopted, process_limit
from lineament.compute.threads import ordered_map, thread_count
from lineament.core.errors import LineamentError, require
lazy from lineament.batch.cluster import on_cluster

# About a fifth of an image's time holds the GIL, so threads keep no more than this many cores busy.
_THREADED_CORES = 4
_IMAGES_FOR_A_PROCESS = 200  # which repay its start
_MAX_PROCESSES = 32  # about as many as one process can write the results of


def useful_processes(images: int) -> int:
    """How many processes to start for a batch; 0 where threads do as well."""
    count = min(thread_count(), images // _IMAGES_FOR_A_PROCESS, _MAX_PROCESSES)
    return count if count > _THREADED_CORES else 0


def workers(job: Job, processes: int, scheduler: str | None) -> AbstractContextManager[Runner]:
    require(isinstance(processes, int) and processes >= 0, f"processes is {processes!r}; give 0 or more.")
    if scheduler is not None:
        require(not processes, "A cluster has its own processes. Leave out --processes or --scheduler.")
        return on_cluster(job, scheduler)
    if processes:
        return _in_processes(job, processes)
    # Running well ahead keeps the other cores busy while one of them has a large photograph.
    ahead = 8 * thread_count()
    return nullcontext(lambda tasks: ordered_map(lambda task: (task, job(task)), tasks, ahead))


@contextmanager
def _in_processes(job: Job, count: int) -> Iterator[Runner]:
    count = process_limit(count)
    pool = ProcessPoolExecutor(count, get_context("spawn"), _adopt, (job,))

    def run(tasks: Iterable[Task]) -> Iterator[Done]:
        try:
            yield from in_chunks(tasks, lambda chunk: pool.submit(_run, chunk).result, lambda: 3 * count)
        except BrokenProcessPool as error:
            raise LineamentError(
                "A worker process died, perhaps for want of memory. Use threads, with --processes 0."
            ) from error

    try:
        yield run
    finally:
        pool.shutdown(cancel_futures=True)


_job: Any = None


def _adopt(job: Job) -> None:
    global _job
    _job = job
    adopted()


def _run(chunk: list[Task]) -> list[Outcome]:
    return list(map(_job, chunk))
