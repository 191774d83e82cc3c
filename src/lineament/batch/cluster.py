"""A job on a Dask cluster, whose workers read the images from a shared file system."""

import logging
import os
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from lineament.batch.chunks import Runner, in_chunks
from lineament.batch.job import Job, Outcome, Task
from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra

distributed = import_extra("distributed", "dask")
_PATIENCE = 10  # seconds for the scheduler to answer


class _Resident(distributed.WorkerPlugin):  # type: ignore[name-defined]
    """Dask hands a plugin to each worker once, also to one that joins later, and never evicts it."""

    def __init__(self, job: Job) -> None:
        self.job = job


@contextmanager
def on_cluster(job: Job, address: str) -> Iterator[Runner]:
    require(address.strip(), "The scheduler's address is empty. Give one such as tcp://10.0.0.1:8786.")
    try:
        # A client that is given a malformed address cannot be closed, and holds up the end of the program.
        _, port = distributed.comm.get_address_host_port(address)
        require(0 < port < 2**16, f"The address {address} has no valid port. Give one from 1 to 65535.")
        require(
            not address.startswith(("tls:", "wss:")) or distributed.Security().tls_ca_file,
            f"The address {address} needs certificates. Name them in Dask's distributed.comm.tls settings.",
        )
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LineamentError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from error
    cluster = _Cluster(client, address)
    try:
        cluster.receive(job)
        yield lambda tasks: in_chunks(tasks, cluster.start, cluster.window)
    finally:
        if client.status == "running":
            with suppress(Exception):  # whatever ended the run is the error to report
                client.unregister_worker_plugin(cluster.name)
        client.close()


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self.name = client, address, f"lineament-{secrets.token_hex(8)}"
        self._threads = lru_cache(1)(lambda _: sum(client.nthreads().values()))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise LineamentError(
                f"The cluster at {self._address} cannot load the job ({error}). "
                "Install the same Lineament on the scheduler and on every worker."
            ) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise LineamentError(f"Lost the scheduler at {self._address}. Start it again.") from error

    def receive(self, job: Job) -> None:
        with self._reporting():
            if not self._client.nthreads():
                logging.getLogger("lineament").warning("Waiting for a worker to join %s.", self._address)
            self._client.register_plugin(_Resident(job), self.name)

    def window(self) -> int:
        """A few chunks for each thread. Workers come and go, so they are counted again every two seconds."""
        with self._reporting():
            return 4 * max(self._threads(time.monotonic() // 2), 2)

    def start(self, chunk: list[Task]) -> Callable[[], list[Outcome]]:
        # Inside a partial, the chunk is safe from Dask, which reads lists and tuples as graphs.
        call = partial(_run, self.name, Path.cwd(), chunk)
        with self._reporting():
            future = self._client.submit(call, key=f"lineament-{secrets.token_hex(16)}")
        return partial(self._wait, future, chunk)

    def _wait(self, future: Any, chunk: list[Task]) -> list[Outcome]:
        with self._reporting():
            try:
                outcomes = future.result()
            except distributed.KilledWorker:
                # Dask has tried the chunk on several workers, and each died. Only one image need be to blame.
                if len(chunk) > 1:
                    return [self.start([task])()[0] for task in chunk]
                return [
                    Outcome([], "Every worker that read this image died. It may be damaged or too large.")
                ]
        for task, (_, visible) in zip(chunk, outcomes, strict=True):
            if not visible and os.path.exists(task.source):  # noqa: PTH110 (never raises)
                raise LineamentError(
                    f"A worker cannot see {Path(task.source).absolute()}. "
                    "Put the images where every worker finds them under the same path."
                )
        return [outcome for outcome, _ in outcomes]


def _run(name: str, folder: Path, chunk: list[Task]) -> list[tuple[Outcome, bool]]:
    """Each outcome, and whether its file could be seen. Relative paths start from the client's `folder`."""
    job, done = distributed.get_worker().plugins[name].job, []
    for task in chunk:
        if task.error or not isinstance(task.source, str | os.PathLike):
            done.append((job(task), True))
            continue
        path = str(folder / task.source)
        outcome = job(task._replace(source=path))
        error = outcome.error and outcome.error.replace(path, os.fspath(task.source))
        done.append((outcome._replace(error=error), not error or os.path.exists(path)))  # noqa: PTH110
    return done
