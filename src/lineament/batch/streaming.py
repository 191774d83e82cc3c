"""A batch as a stream of results."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import AbstractContextManager

from lineament.batch.chunks import Runner
from lineament.batch.job import Job, Result, Task
from lineament.batch.sources import Inputs, count_tasks, each_input, tasks_for
from lineament.batch.workers import workers
from lineament.core.files import PathLike
from lineament.core.progress import Progress
from lineament.model.model import Model


def detect_many(
    inputs: Inputs,
    model: Model | PathLike | None = None,
    *,
    min_size: float | None = None,
    max_faces: int | None = None,
    min_score: float | None = None,
    all_rotations: bool = False,
    processes: int = 0,
    scheduler: str | None = None,
    progress: bool = False,
) -> Iterator[Result]:
    """A Result for each image, in order. An image that cannot be read gives one with an `.error`.

    Inputs are files, folders (with their subfolders), glob patterns, or images in memory. They are taken
    only a little ahead of the results, so a generator may be endless. The work runs in a thread for each
    core, or in that many `processes`, or on the Dask cluster at the address `scheduler`.
    """
    job = Job.checked(
        model, min_score=min_score, min_size=min_size, max_faces=max_faces, all_rotations=all_rotations
    )
    given = each_input(inputs)
    countable = progress and isinstance(given, Sized)
    total = count_tasks(given) if countable else None
    return _results(tasks_for(given), workers(job, processes, scheduler), progress, total)


def _results(
    tasks: Iterable[Task], runner: AbstractContextManager[Runner], visible: bool, total: int | None
) -> Iterator[Result]:
    with runner as run, Progress(visible, total) as progress:
        for task, outcome in run(tasks):
            progress.advance()
            yield Result(task.source, outcome.faces, outcome.error)
