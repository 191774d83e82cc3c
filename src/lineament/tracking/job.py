"""The work on one video, which is the same in this process and in another."""

import math
import time as clock
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from lineament.compute.processes import Send
from lineament.core.errors import LineamentError, require
from lineament.core.files import claiming, marking
from lineament.model.model import Model
from lineament.results.columns import Columns
from lineament.results.records import Encoding, Record, Values
from lineament.tracking.people import Signals
from lineament.tracking.report import Portraits, section, section_id
from lineament.tracking.tracker import Tracker
from lineament.video.reading import Frame, Video, read_video
from lineament.video.writing import VideoWriter, write_video

FIELDS = {"frame": int, "time": float, "status": str, "source": str, "error": str}
FIELDS |= {"width": int, "height": int, "settings": str}


class Task(NamedTuple):
    source: str | int  # a path, or a camera's number
    name: str  # in a report, which shows no folder above the inputs
    # The outputs that still want this video, each with the frames or track ids that it has already.
    wanted: Mapping[str, Collection[int]]
    drawn: str | None = None
    overwrite: bool = False  # the drawn video
    error: str | None = None  # known before any work


class News(NamedTuple):
    encoded: Mapping[str, bytes]  # records, by output
    frames: int = 0
    with_faces: int = 0
    share: float = 0  # of the video that these frames make up
    tracks: int | None = None  # in the whole video; given only with the last news of it
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Job:
    model: Model
    options: dict[str, Any]  # of Tracker
    columns: Columns
    encodings: Mapping[str, Encoding]  # of those outputs that there are: rows, summary and report
    settings: str
    alone: bool  # The one video's error is the run's, and gets no row.

    def __call__(self, task: Task, send: Send) -> None:
        """Whatever stops it, the frames so far are sent, and left as a drawn video that plays."""
        run = _Run(self, task, send)
        with ExitStack() as stack:
            try:
                require(not task.error, task.error or "")
                video = stack.enter_context(read_video(task.source))
            except LineamentError as error:
                return run.finish(str(error))
            film = None
            if task.drawn:
                stack.enter_context(claiming(task.drawn, overwrite=task.overwrite))
                stack.enter_context(marking(task.drawn))
                film = stack.enter_context(
                    write_video(task.drawn, video, quick=True, overwrite=task.overwrite)
                )
            stack.callback(run.flush)
            # A camera has no end but Ctrl-C, so there it is no failure.
            with suppress(*[KeyboardInterrupt] * isinstance(task.source, int)):
                run.follow(video, film)
        return run.finish(run.damage)


class _Run:
    def __init__(self, job: Job, task: Task, send: Send) -> None:
        self._job, self._task, self._send, self._source = job, task, send, str(task.source)
        self._signals = Signals(job.columns) if task.wanted.keys() - {"rows"} else None
        self._portraits = Portraits() if "report" in task.wanted else None
        self._pending: list[Record] = []
        self._share = self._sent_share = self._due = 0.0
        self._tracks = 0
        self.damage: str | None = None

    def _frames(self, video: Video) -> Iterator[Frame]:
        """Damage ends this video, whereas a fault in writing ends the run."""
        try:
            yield from video
        except LineamentError as error:
            self.damage = str(error)

    def follow(self, video: Video, film: VideoWriter | None) -> None:
        tracker = Tracker(self._job.model, **self._job.options)
        for number, (image, time) in enumerate(self._frames(video)):
            faces = tracker.update(image, time)
            size, status = image.shape[1::-1], "ok" if faces else "no_face"
            self._pending.append(
                Record((number, time, status, self._source, None, *size, self._job.settings), faces)
            )
            if film:
                film.write(image, time, faces)
            if self._portraits:
                self._portraits.consider(image, faces)
            self._share = min(time / (video.duration or math.inf), 1)
            if clock.monotonic() >= self._due:
                self.flush()

    def flush(self) -> None:
        if not (records := self._pending):
            return
        faces, encoded = [face for record in records for face in record.faces], {}
        numbers = self._job.columns.numbers(faces) if self._task.wanted else None
        present = self._task.wanted.get("rows")
        if present is not None and (new := [r for r in records if r.values[0] not in present]):
            encoded["rows"] = self._job.encodings["rows"].encode(new, None if present else numbers)
        self._pending = []
        if self._signals and numbers is not None:
            self._signals.add([record.values[1] for record in records for _ in record.faces], faces, numbers)
        self._tracks = max([self._tracks, *(face.track_id or 0 for face in faces)])
        with_faces = sum(bool(record.faces) for record in records)
        self._send(News(encoded, len(records), with_faces, self._share - self._sent_share))
        self._sent_share, self._due = self._share, clock.monotonic() + Encoding.patience

    def finish(self, error: str | None) -> None:
        wanted, settings = self._task.wanted, self._job.settings
        if error and self._job.alone and not self._due:
            raise LineamentError(error)
        people = self._signals.people() if self._signals else []
        records: dict[str, Sequence[Values]] = {}
        if error and not self._job.alone and "rows" in wanted:
            records["rows"] = [(None, None, "error", self._source, error, None, None, settings)]
        if "summary" in wanted:
            new = [person for person in people if person.track_id not in wanted["summary"]]
            records["summary"] = [(self._source, *person.summary.values(), error, settings) for person in new]
        if self._portraits:
            shown = error and error.replace(self._source, self._task.name)
            html = section(self._task.name, people, self._portraits, shown)
            records["report"] = [(section_id(self._source), settings, html)]
        encoded = {
            name: self._job.encodings[name].encode(list(map(Record, own)))
            for name, own in records.items()
            if own
        }
        self._send(News(encoded, share=1 - self._sent_share, tracks=self._tracks, error=error))
