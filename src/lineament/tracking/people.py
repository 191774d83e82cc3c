"""What each tracked person did: their measures over time, and the figures that sum them up."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from lineament.core.errors import LineamentError
from lineament.core.files import PathLike
from lineament.core.types import Array
from lineament.model.face import Face
from lineament.results.columns import Columns, measures_of
from lineament.tracking.blinks import Blink, breaks, find_blinks, peaks, stretches, usual_step
from lineament.tracking.tracker import Tracker
from lineament.video.reading import Frame, read_video

_SURE = 0.3  # score of a fit whose eyes and mouth are believed
_PROFILE = 60  # degrees of yaw beyond which one eye is hidden
TURNED, LOOKING_AWAY, SMILING = 30, 20, 0.5  # degrees, degrees, and the mean of both sides' smiles
_SYLLABLE, _PAUSE = 0.04, 0.6  # the least opening of the mouth ratio, and the seconds between two in speech
# Each state, and the signal without which a model does not give it.
_STATES = {
    "smiling": "mouthSmileLeft",
    "talking": "mouth_ratio",
    "turned_away": "yaw",
    "looking_away": "gaze_yaw",
}


def figures_for(signals: Iterable[str]) -> dict[str, type]:
    """The keys of Person.summary, with their types, for a model that gives these signals."""
    names = set(signals)
    blinking = {"blinks": int, "blinks_per_minute": float, "blink_seconds": float}
    return (
        {"track_id": int, "frames": int, "start": float, "end": float, "seconds_seen": float}
        | (blinking if "left_eye_ratio" in names else {})
        | {f"share_{state}": float for state, signal in _STATES.items() if signal in names}
    )


@dataclass(frozen=True, eq=False)
class Person:
    """One track. `signals` has an array for `time` and for each column of numbers but the points'."""

    track_id: int
    signals: dict[str, Array] = field(repr=False)

    def __getitem__(self, name: str) -> Array:
        if name not in self.signals:
            raise LineamentError(f"This model gives no {name!r}. The mesh model gives every measure.")
        return self.signals[name]

    @cached_property
    def _clear(self) -> Array:
        """The frames in which the eyes and mouth can be measured."""
        return (self["score"] >= _SURE) & ~(abs(self.signals.get("yaw", np.zeros(1))) > _PROFILE)

    @cached_property
    def _seconds(self) -> Array:
        """For how long each frame stands: until the next, or for the usual step before a gap."""
        times = self["time"]
        return np.append(np.where(breaks(times), usual_step(times), np.diff(times)), usual_step(times))

    @cached_property
    def blinks(self) -> list[Blink]:
        eyes = np.column_stack([self["left_eye_ratio"], self["right_eye_ratio"]])
        return find_blinks(self["time"][self._clear], eyes[self._clear])

    @cached_property
    def states(self) -> dict[str, Array]:
        """For each state that the model gives, whether it holds in each frame."""
        return {
            name: getattr(self, f"_{name}")() for name, signal in _STATES.items() if signal in self.signals
        }

    def _smiling(self) -> Array:
        return self._clear & (self["mouthSmileLeft"] + self["mouthSmileRight"] > 2 * SMILING)

    def _turned_away(self) -> Array:
        return np.maximum(abs(self["yaw"]), abs(self["pitch"])) > TURNED

    def _looking_away(self) -> Array:
        return np.hypot(self["gaze_yaw"], self["gaze_pitch"]) > LOOKING_AWAY

    def _talking(self) -> Array:
        """The mouth opens briefly, again and again. One opening is a yawn, a laugh or a breath."""
        talking = np.zeros(len(self["time"]), bool)
        known = np.flatnonzero(self._clear & np.isfinite(self["mouth_ratio"]))
        for part in map(known.take, stretches(self["time"][known])):
            times = self["time"][part]
            found = peaks(times, self["mouth_ratio"][part], _SYLLABLE, _PAUSE)
            for (start, pause, _), (again, end, _) in pairwise(found):
                if again - pause <= _PAUSE:
                    talking[part[slice(*np.searchsorted(times, [start, end]))]] = True
        return talking

    @property
    def summary(self) -> dict[str, float | None]:
        """The person's row in a summary table. A figure that nothing was seen for is None."""
        times, seen = self["time"], self._seconds.sum()
        figures = {"track_id": self.track_id, "frames": len(times), "start": times[0], "end": times[-1]}
        figures["seconds_seen"] = seen
        if "left_eye_ratio" in self.signals:
            watched = self._seconds[self._clear].sum()
            figures["blinks"] = len(self.blinks)
            figures["blinks_per_minute"] = 60 * len(self.blinks) / watched if watched else None
            figures["blink_seconds"] = np.mean([b.duration for b in self.blinks]) if self.blinks else None
        for name, holds in self.states.items():
            figures[f"share_{name}"] = self._seconds[holds].sum() / seen if seen else float(holds.mean())
        return {key: round(float(v), 3) if isinstance(v, float) else v for key, v in figures.items()}


class Signals:
    """Gathers each track's numbers from the rows of a table with these `columns`."""

    def __init__(self, columns: Columns) -> None:
        self._names = replace(columns, points=False).names
        self._kept = [columns.names.index(name) for name in self._names]
        self._rows: dict[int, array[float]] = defaultdict(lambda: array("d"))

    def add(self, times: Sequence[float], faces: Sequence[Face], numbers: Array) -> None:
        for face, row in zip(faces, np.column_stack([times, numbers[:, self._kept]]), strict=True):
            self._rows[face.track_id or 0].frombytes(row.tobytes())

    def people(self) -> list[Person]:
        names = ["time", *self._names]
        return [
            Person(id, dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True)))
            for id, rows in sorted(self._rows.items())
        ]


def find_people(video: PathLike | Iterable[Frame], tracker: Tracker | None = None) -> list[Person]:
    """Track a video file, or any pairs of image and time, and give a Person for each track."""
    tracker = tracker or Tracker()
    columns = Columns(tracker.model.layout, points=False, measures=measures_of(tracker.model))
    signals = Signals(columns)
    for image, time in read_video(video) if isinstance(video, str | os.PathLike) else video:
        faces = tracker.update(image, time)
        signals.add([time] * len(faces), faces, columns.numbers(faces))
    return signals.people()
