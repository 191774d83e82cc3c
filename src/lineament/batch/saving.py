"""A batch from files to files: what `lineament detect` does."""

# Paths are strings, as in sources.py.
# ruff: noqa: PTH100, PTH116

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from lineament.batch.destination import Destination, checksum
from lineament.batch.job import Job, Result, Task
from lineament.batch.pictures import Pictures
from lineament.batch.sources import Finder, each_input
from lineament.batch.workers import useful_processes, workers
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike
from lineament.core.progress import Progress
from lineament.model.model import Model
from lineament.results import readable


@dataclass
class Summary:
    """Counts of images, with those of the run that was resumed."""

    ok: int = 0
    no_face: int = 0
    error: int = 0

    def add(self, status: str) -> None:
        setattr(self, status, getattr(self, status) + 1)

    def __str__(self) -> str:
        total = self.ok + self.no_face + self.error
        counts = f"{self.ok:,} with a result, {self.no_face:,} with nothing found, {self.error:,} failed"
        return f"{total:,} image{'s' * (total != 1)}: {counts}"


def detect_to_file(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None,
    model: Model | PathLike | None = None,
    *,
    format: str | None = None,
    to: str | None = None,
    draw: PathLike | None = None,
    crops: PathLike | None = None,
    crop_style: str = "plain",
    crop_size: int | None = None,
    crop_padding: float | None = None,
    resume: bool = False,
    overwrite: bool = False,
    min_size: float | None = None,
    max_faces: int | None = None,
    all_rotations: bool = False,
    processes: int | None = 0,
    scheduler: str | None = None,
    progress: bool = False,
) -> Summary:
    """Run `detect_many` on files, folders and patterns, and write the results as they come.

    `out` is a table (.json, .jsonl, .csv, .parquet), None for standard output, or a label file (.tps, .xml,
    .yaml, or any whose format `to` names). `draw` and `crops` are folders for pictures. `processes=None`
    starts as many as repay their cost. A bad image gets an error row, and is counted in the result.
    """
    given = list(each_input(inputs))
    named = given and all(isinstance(item, str | os.PathLike) for item in given)
    require(named, "Give the paths of files or folders. For images in memory, use detect_many.")
    paths = list(map(os.fspath, given))
    destination = Destination.checked(out, format, to, overwrite, resume)
    options: dict[str, Any] = {"min_size": min_size, "max_faces": max_faces, "all_rotations": all_rotations}
    crop = None if crops is None else {"style": crop_style, "size": crop_size, "padding": crop_padding}
    job = Job.checked(model, crop, **options)
    pictures = Pictures(paths, draw, crops)
    settings = options | {
        "model": f"checksum {checksum(job.model):08x}",
        "label format": destination.labels,
        "crop": crop,
        "folder for pictures": [
            folder and os.path.abspath(folder) for folder in (pictures.draw, pictures.crops)
        ],
        "top folder of the images": pictures.root,
    }
    destination.check_settings(settings)
    # The run that is being resumed found the pictures' names free, so whatever has them now is its own.
    replace = overwrite or (resume and destination.is_unfinished)

    finder, summary = Finder(pictures.folders), Summary()
    sources, faults = _listed(finder, paths, labels=bool(destination.labels))
    _spare_inputs(chain(destination.files, pictures.existing(sources)), sources)
    if not resume:
        _spare_pictures(pictures, sources, replace)
    if processes is None:
        processes = useful_processes(len(sources)) if scheduler is None else 0

    with workers(job, processes, scheduler) as run, destination.open(job.model) as table:
        if resume:
            sources = _remaining(sources, table.earlier, summary, out)
            _spare_pictures(pictures, sources, replace)
        done = len(table.earlier)
        table.earlier.clear()
        destination.start(settings)
        # A bar would be torn apart by results that are printed to the same terminal.
        with Progress(progress, done + len(sources), done, bar=out is not None or not os.isatty(1)) as report:
            if finder.passed_over:
                names = ", ".join(finder.examples) + ", ..." * (finder.passed_over > len(finder.examples))
                report.say(f"Passed over what has no image's suffix ({finder.passed_over:,}): {names}")
            tasks = (Task(s, faults.get(s), drawn_as=pictures.drawn_as(s)) for s in sources)
            for task, outcome in run(tasks):
                # Pictures come first: an image that has its row is never visited again.
                result = Result(task.source, outcome.faces, pictures.save(task, outcome, replace))
                table.write((result.source, result.status, result.error), result.faces)
                summary.add(result.status)
                if result.error:
                    report.say(
                        result.error if task.source in result.error else f"{task.source}: {result.error}"
                    )
                report.advance()
    for note in destination.finish(job.model):
        report.say(note)
    return summary


def _listed(finder: Finder, paths: Sequence[str], labels: bool) -> tuple[list[str], dict[str, str]]:
    """Each image once, however often it is named; and the errors that are known already."""
    sources, faults, seen = [], {}, set()
    if labels:
        from lineament.results.labels import name_fault
    for task in finder.tasks(paths):
        if len(paths) > 1:
            if (key := os.path.abspath(task.source)) in seen:
                continue
            seen.add(key)
        sources.append(task.source)
        if fault := task.error or (labels and name_fault(task.source)):
            faults[task.source] = fault
    return sources, faults


def _remaining(sources: list[str], earlier: Sequence[Any], summary: Summary, out: Any) -> list[str]:
    done = set()
    for source, status, _ in earlier:
        require(status in vars(summary), f"Cannot resume {out}: it holds something else. Name a new file.")
        summary.add(status)
        done.add(readable(os.path.abspath(source)))
    remaining = [source for source in sources if readable(os.path.abspath(source)) not in done]
    if done and len(remaining) == len(sources):
        raise LineamentError(
            f"Cannot resume {out}: it is about other images, such as {earlier[0][0]}. "
            "Repeat the first command in the folder where it ran, or name a new file."
        )
    return remaining


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return None
    return stat.st_dev, stat.st_ino


def _spare_inputs(outputs: Iterable[PathLike], sources: Sequence[str]) -> None:
    """No option lets an output replace an input, under whichever name or link."""
    present = set(map(_identity, outputs)) - {None}
    for source in sources if present else ():
        if _identity(source) in present:
            raise LineamentError(f"{source} is an input, and would be overwritten. Write somewhere else.")


def _spare_pictures(pictures: Pictures, sources: Sequence[str], replace: bool) -> None:
    if not replace and (path := next(pictures.existing(sources), None)):
        raise LineamentError(f"{path} exists. Name a new folder, or replace its pictures with --overwrite.")
