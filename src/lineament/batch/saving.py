"""A batch from files to files: what `lineament detect` does."""

# Paths are strings, as in core/finding.py.

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from lineament.batch.destination import Labels, choose_encoding
from lineament.batch.job import Job, Result, Task
from lineament.batch.pictures import Pictures
from lineament.batch.sources import each_input, image_finder
from lineament.batch.workers import useful_processes, workers
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, locking_within, spare_inputs
from lineament.core.progress import Progress
from lineament.model.model import Model
from lineament.results import Columns, open_table
from lineament.results.columns import check_scale, measures_of
from lineament.results.settings import Earlier, describe, require_same
lazy from lineament.results.labels import name_fault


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
    scale: float | None = None,
    draw: PathLike | None = None,
    crops: PathLike | None = None,
    crop_style: str = "plain",
    crop_size: int | None = None,
    crop_padding: float | None = None,
    obj: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    min_size: float | None = None,
    max_faces: int | None = None,
    min_score: float | None = None,
    all_rotations: bool = False,
    processes: int | None = 0,
    scheduler: str | None = None,
    progress: bool = False,
) -> Summary:
    """Run `detect_many` on files, folders and patterns, and write the results as they come.

    `out` is a table (.json, .jsonl, .csv, .parquet), None for standard output, or a label file (.tps, .xml,
    .yaml, or any whose format `to` names). `draw`, `crops` and `obj` are folders. `processes=None`
    starts as many as repay their cost. A bad image gets an error row, and is counted in the result.
    """
    given = list(each_input(inputs))
    named = given and all(isinstance(item, str | os.PathLike) for item in given)
    require(named, "Give the paths of files or folders. For images in memory, use detect_many.")
    paths = list(map(os.fspath, given))
    options: dict[str, Any] = {"min_size": min_size, "max_faces": max_faces, "all_rotations": all_rotations}
    crop = None if crops is None else {"style": crop_style, "size": crop_size, "padding": crop_padding}
    job = Job.checked(model, crop, min_score, **options)
    require(obj is None or job.model.layout.dimensions == 3, "--obj needs a 3-D model. Add --model mesh.")
    pictures = Pictures(paths, draw, crop=crops, obj=obj)
    measures = measures_of(job.model, ("expressions", "gaze"))
    check_scale(scale)
    columns = Columns(job.model.layout, measures=measures, files=tuple(pictures.per_face), scale=scale)
    encoding = choose_encoding(job.model, columns, out, format, to, overwrite)
    labels = encoding if isinstance(encoding, Labels) else None
    if labels:
        labels.specimens.keep_doubtful = min_score is not None
        paths = labels.specimens.take(paths, scale)
        pictures = Pictures(paths, draw, crop=crops, obj=obj)
    cropping = {f"crop_{name}": value for name, value in (crop or {}).items()}
    settings = describe(job.model, **options, min_score=min_score, scale=scale, **cropping)
    note: dict[str, Any] = {
        "label format": labels and labels.format,
        "folders for pictures": list(pictures.folders),
    }
    note["top folder of the images"] = pictures.root

    finder, earlier, summary = image_finder(pictures.folders), Earlier(out, settings), Summary()
    sources, faults = finder.listed(paths)
    if labels:
        faults = {source: fault for source in sources if (fault := name_fault(source))} | faults
    read = [*sources, *given, *([model] if isinstance(model, str | os.PathLike) else [])]
    spare_inputs(pictures.existing(sources), read)
    if processes is None:
        processes = useful_processes(len(sources)) if scheduler is None else 0

    with ExitStack() as stack:
        table = stack.enter_context(
            open_table(out, encoding, overwrite=overwrite, resume=earlier if resume else None, inputs=read)
        )
        for folder in pictures.folders:
            stack.enter_context(locking_within(folder, paths))
        if table.note:
            require_same(out, table.note, note)
        # The run that is being resumed found the pictures' names free, so whatever has them now is its own.
        replace = overwrite or table.note is not None
        sources = earlier.remaining(sources)
        if not replace and (path := next(pictures.existing(sources), None)):
            raise LineamentError(
                f"{path} exists. Name a new folder, or replace its pictures with --overwrite."
            )
        for status in earlier.statuses.values():
            require(
                status in vars(summary), f"Cannot resume {out}: it holds something else. Name a new file."
            )
            summary.add(status)
        done = len(earlier.statuses)
        earlier.statuses.clear()
        run = stack.enter_context(workers(job, processes, scheduler))
        table.start(**note)
        # A bar would be torn apart by results that are printed to the same terminal.
        report = stack.enter_context(
            Progress(progress, done + len(sources), done, bar=out is not None or not os.isatty(1))
        )
        for line in finder.notes:
            report.say(line)
        for task, outcome in run(Task(s, faults.get(s), drawn_as=pictures.drawn_as(s)) for s in sources):
            # Pictures come first: an image that has its row is never visited again.
            error, files = pictures.save(task, outcome, replace)
            status = Result(task.source, outcome.faces, error).status
            table.write((task.source, status, error, *outcome.size, settings), outcome.faces, files)
            summary.add(status)
            if error:
                report.say(error if task.source in error else f"{task.source}: {error}")
            report.advance()
    for line in labels.notes if labels else ():
        report.say(line)
    return summary
