"""From videos to tables, a report and drawn copies: what `lineament track` does."""

# Paths are strings, as in core/finding.py.
# ruff: noqa: PTH100, PTH110, PTH113, PTH118, PTH120

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from lineament.compute.processes import ordered_streams
from lineament.compute.threads import thread_count
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, locking_within, mark_of, spare_inputs, stoppable
from lineament.core.finding import Finder, root_of
from lineament.core.progress import Progress
from lineament.model.model import Model
from lineament.results import Columns, encoding_for, open_table
from lineament.results.columns import check_scale, measures_of
from lineament.results.records import Encoding
from lineament.results.settings import describe, source_key
from lineament.tracking.job import FIELDS, Job, News, Task
from lineament.tracking.outputs import Output, ReportOutput
from lineament.tracking.people import figures_for
from lineament.tracking.report import Page
from lineament.tracking.tracker import Tracker
from lineament.video.writing import FORMATS, check_video

VIDEO_SUFFIXES = {*FORMATS, ".ogv", ".asf", ".mxf", ".vob", ".dv", ".y4m"}
_FLAGS = {"rows": "--out", "summary": "--summary", "report": "--report", "drawn": "--draw"}


@dataclass
class Totals:
    """Counts of what this run tracked. `earlier` videos were done by the run that it resumed."""

    videos: int = 0
    earlier: int = 0
    failed: int = 0  # among both
    frames: int = 0
    with_faces: int = 0
    tracks: int = 0

    def __str__(self) -> str:
        videos = f"Videos: {self.videos}. " * (self.videos != 1) + f"Done earlier: {self.earlier}. " * bool(
            self.earlier
        )
        failed = f" Failed: {self.failed}." * bool(self.failed)
        return (
            f"{videos}Frames: {self.frames}. With a face: {self.with_faces}. Tracks: {self.tracks}.{failed}"
        )


def track_to_file(
    inputs: PathLike | int | Iterable[PathLike],
    out: PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    format: str | None = None,
    points: str = "all",
    scale: float | None = None,
    summary: PathLike | None = None,
    report: PathLike | None = None,
    draw: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    processes: int | None = 0,
    progress: bool = False,
    **options: Any,
) -> Totals:
    """Track files, folders and patterns, or the camera with that number. `options` are those of Tracker.

    Rows go to `out`; without it, to standard output if there is a `format` or nothing else to write. `draw`
    is a file for one video, and a folder for more. `processes=None` starts one for each core. Among several,
    a bad video gets an error row and is counted in the result.
    """
    camera = inputs if isinstance(inputs, int) else None
    given: list[Any] = [inputs if camera is None else str(camera)]
    if isinstance(inputs, Iterable) and not isinstance(inputs, str):
        given = list(inputs)
    require(
        given and all(isinstance(i, str | os.PathLike) for i in given), "Give the paths of videos or folders."
    )
    paths = list(map(os.fspath, given))
    require(points in ("all", "none"), f"--points is all or none, not {points!r}.")
    check_scale(scale)
    require(points == "all" or not scale, "--scale gives the points in real units. Leave out --points none.")
    require(
        processes is None or (isinstance(processes, int) and processes >= 0),
        f"processes is {processes!r}; give 0 or more.",
    )
    require(not (resume and camera is not None), "A camera cannot be resumed. Name a new file.")
    files = {"rows": out, "summary": summary, "report": report, "drawn": draw}
    named = {name: os.path.realpath(path) for name, path in files.items() if path is not None}
    for one, other in combinations(named, 2):
        require(
            named[one] != named[other],
            f"{_FLAGS[one]} and {_FLAGS[other]} are both {files[one]}. Name two files.",
        )

    finder = Finder("video", VIDEO_SUFFIXES, (named["drawn"],) if draw else ())
    sources, faults = finder.listed(paths) if camera is None else (paths, {})
    alone = len(paths) == 1 and sources == paths
    read = [*sources, *([model] if isinstance(model, str | os.PathLike) else [])]
    root = os.path.commonpath(list(map(root_of, paths))) if draw or report else ""
    names = {source: os.path.abspath(source)[len(root) :].lstrip(os.sep) or source for source in sources}
    drawn = {} if draw is None else {paths[0]: os.fspath(draw)} if alone else _drawn_paths(draw, names, paths)

    spare_inputs(drawn.values(), read)

    tracker = Tracker(model, **options)
    columns = Columns(tracker.model.layout, True, points == "all", measures_of(tracker.model), scale=scale)
    encodings: dict[str, Encoding] = {}
    if out is not None or format or not named:
        encodings["rows"] = encoding_for(out, format)(FIELDS, columns)
    if summary is not None:
        figures = figures_for(columns.names)
        encodings["summary"] = encoding_for(summary)(
            {"source": str, **figures, "error": str, "settings": str}
        )
    if report is not None:
        encodings["report"] = Page()
    settings = describe(
        tracker.model, **_unusual(options), scale=scale, points=None if points == "all" else points
    )
    job = Job(tracker.model, options, columns, encodings, settings, alone)

    with stoppable(), ExitStack() as stack:
        outputs: dict[str, Output] = {}
        for name, encoding in encodings.items():
            kind = ReportOutput if name == "report" else Output
            output = outputs[name] = kind(files[name], settings, "frame" if name == "rows" else "track_id")
            seen = output if resume else None
            table = open_table(files[name], encoding, overwrite=overwrite, resume=seen, inputs=read)
            output.attach(stack.enter_context(table), sources)
        if draw is not None and not alone:
            stack.enter_context(locking_within(draw, paths))
        tasks, totals = [], Totals()
        for source in sources:
            task = Task(
                source if camera is None else camera,
                names[source],
                _wanted(outputs, source),
                error=faults.get(source),
            )
            failed = "rows" in outputs and outputs["rows"].statuses.get(source_key(source)) == "error"
            if (path := drawn.get(source)) and not task.error:
                unfinished = resume and os.path.exists(mark_of(path))
                check_video(path, overwrite=overwrite or resume)
                if unfinished or not (resume and (failed or os.path.exists(path))):
                    task = task._replace(drawn=path, overwrite=overwrite or unfinished)
            if task.wanted or task.drawn:
                tasks.append(task)
            else:
                totals.earlier, totals.failed = totals.earlier + 1, totals.failed + failed
        if processes is None:
            processes = count if (count := min(thread_count(), len(tasks))) > 1 else 0
        # A bar would tear the rows that go to the same terminal.
        bar = out is not None or "rows" not in outputs or not os.isatty(1)
        live = camera is not None
        total, unit = (None, "frames") if live else (len(tasks), None)
        shown = stack.enter_context(Progress(progress, total, label="Tracking", unit=unit, bar=bar))
        for line in finder.notes:
            shown.say(line)
        errors: list[str] = []

        def receive(task: Task, news: News) -> None:
            if not (totals.frames or totals.videos):
                for output in outputs.values():
                    output.start()
            for name, output in outputs.items():
                output.add(str(task.source), news.encoded.get(name), news.tracks is not None)
            totals.frames, totals.with_faces = (
                totals.frames + news.frames,
                totals.with_faces + news.with_faces,
            )
            totals.videos += news.tracks is not None
            totals.tracks += news.tracks or 0
            if news.error:
                totals.failed += 1
                (errors.append if alone else shown.say)(news.error)

        def arrived(news: News) -> None:
            shown.advance(news.frames if live else news.share)

        folder = os.path.dirname(named["rows"]) if out else None
        ordered_streams(job, tasks, receive, arrived, 0 if live else processes, folder)
    if errors:
        raise LineamentError(errors[0])
    return totals


def _unusual(options: Mapping[str, Any]) -> dict[str, Any]:
    """Tracker's options that differ from its defaults."""
    usual = Tracker.__init__.__kwdefaults__ or {}
    return {k: v if v is not False else "False" for k, v in sorted(options.items()) if v != usual[k]}


def _wanted(outputs: Mapping[str, Output], source: str) -> dict[str, Any]:
    wanted = {name: have for name, output in outputs.items() if (have := output.lacks(source)) is not None}
    if "rows" in outputs and "rows" not in wanted and source_key(source) not in outputs["rows"].with_faces:
        wanted.pop("summary", None)  # which has no row to show that a video without people is done
    return wanted


def _drawn_paths(folder: PathLike, names: Mapping[str, str], paths: Sequence[str]) -> dict[str, str]:
    """They mirror the inputs' folders and keep each video's whole name."""
    require(
        not os.path.isfile(folder) and os.path.splitext(folder)[1].lower() not in VIDEO_SUFFIXES,  # noqa: PTH122
        f"With several videos, --draw is a folder. Name one in place of {folder}.",
    )
    is_input = os.path.realpath(folder) in map(os.path.realpath, paths)
    require(not is_input, f"Cannot write videos to {folder}: it is an input. Name a new folder.")
    drawn = {}
    for source, name in names.items():
        ending = "" if name.lower().endswith(".mp4") else ".mp4"
        while ending and os.path.lexists(source + ending):  # a.avi may stand beside an a.avi.mp4
            ending += ".mp4"
        drawn[source] = os.path.join(folder, name + ending)
    return drawn
