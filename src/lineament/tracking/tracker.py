"""Following faces from frame to frame, each under an id of its own."""

import math
from collections.abc import Callable
from numbers import Integral, Real

from lineament.core.bundled import DEFAULT_MODEL
from lineament.core.errors import require
from lineament.core.files import PathLike
from lineament.core.images import ImageLike, read_for_model
from lineament.core.pixels import as_stored
from lineament.core.types import Pixels
from lineament.detection.detector import WholeImage
from lineament.detection.search import check_min_size
from lineament.model.face import Face
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.tracking.lookout import Lookout
from lineament.tracking.places import Place
from lineament.tracking.sightings import Sighting, View, scans
from lineament.tracking.track import FRAME_TIME, Track
from lineament.video.reading import check_time

_HOLD_SCORE = 0.3  # a track is harder to end than to begin, or it would flicker
_EAGER = 3  # frames between searches, while there is no face or a lost one may come back
_URGENT = 0.2  # seconds after a loss in which every frame is searched
_HESITATION = 4  # frames for which an unfamiliar face near a lost one may still turn out to be it
_MEMORY = 1.5  # seconds for which a lost face can come back under its id


class Tracker:
    """Follows the faces of one video. Several trackers can share a model, but threads cannot share a tracker.

    `model` is a Model, or what `load` takes. `min_size` is the smallest new face to look for, in pixels, and
    `max_faces` the most to follow at once. `objects` says how many the video shows: no more ids are given.
    A track begins on what `detect` would report, and no fit below `min_score` is returned. `smooth=False`
    gives each frame's own fit.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        min_size: float | None = None,
        max_faces: int | None = None,
        objects: int | None = None,
        min_score: float | None = None,
        all_rotations: bool = False,
        smooth: bool = True,
    ) -> None:
        check_min_size(min_size)
        for name, number in (("max_faces", max_faces), ("objects", objects)):
            valid = number is None or (isinstance(number, Integral) and number >= 1)
            require(valid, f"{name} is {number!r}; give a whole number, 1 or more.")
        valid = min_score is None or (isinstance(min_score, Real) and 0 <= min_score <= 1)
        require(valid, f"min_score is {min_score!r}; give a number from 0 to 1.")
        self.model = model if isinstance(model, Model) else load(model or DEFAULT_MODEL)
        self._min_size, self._objects = min_size, objects
        alone = isinstance(self.model.detector, WholeImage)  # whose pictures each show one specimen
        self._max_faces = 1 if alone else min(max_faces or math.inf, objects or math.inf)
        self._hold_score = _HOLD_SCORE if min_score is None else min_score
        self._min_score, self._all_rotations, self._smooth = min_score or 0, all_rotations, smooth
        self._ids = 0  # given so far
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._time: float | None = None  # as the caller last gave it
        self._clock = 0.0  # which only runs forwards
        self._lookout, self._hesitating = Lookout(), False
        self._doubted: list[Place] | None = None  # poor fits of the last search, once there has been one

    def update(self, frame: ImageLike, time: float | None = None) -> list[Face]:
        """The next frame's faces, by rising `track_id`. `time` is in seconds; without it, 1/30 passes."""
        check_time(time)
        pixels = read_for_model(frame, self.model.needs_colour)
        min_size = self._min_size or _least_size(self.model, pixels)
        view = View(self.model, pixels, min_size, self._hold_score)
        step = 0.0 if time is None or self._time is None else float(time) - self._time
        self._time = None if time is None else float(time)
        self._clock += step if step > 1e-6 else FRAME_TIME

        self._lost = [
            track for track in self._lost if self._objects or self._clock - track.lost_at <= _MEMORY
        ]
        self._follow(view)
        if len(self._tracks) < self._max_faces:
            taken = [track.place for track in self._tracks]
            if region := self._lookout.region(
                as_stored(pixels), min_size, taken, self._patience(), scans(self.model)
            ):
                self._admit(view.search(region, taken, self._all_rotations))
        self._tracks.sort(key=lambda track: track.id)
        return [track.face for track in self._tracks if track.face.score >= self._min_score]

    def _patience(self) -> int | None:
        """The frames after which to search everywhere, if there is a reason to hurry."""
        if self._objects or self._hesitating or any(self._clock - t.lost_at < _URGENT for t in self._lost):
            return 1
        return _EAGER if self._lost or not self._tracks else None

    def _follow(self, view: View) -> None:
        earlier, self._tracks = self._tracks, []
        sightings = view.follow([t.expected(self._clock) for t in earlier], [t.pace.offer() for t in earlier])
        found = [(track, seen) for track, seen in zip(earlier, sightings, strict=True) if seen]
        # When one face passes behind another, both tracks end up on the one in front, and its own keeps it.
        for alike, track, seen in sorted(((t.likeness(s), t, s) for t, s in found), key=lambda row: -row[0]):
            taken = any(other.place.covers(seen.place) for other in self._tracks)
            if not taken and track.accepts(seen, alike, self._clock):
                track.advance(seen, alike, self._clock)
                self._tracks.append(track)
        for track in earlier:
            if track not in self._tracks:
                track.lost_at, track.chances = self._clock, _HESITATION
                self._lost.append(track)

    def _admit(self, waiting: list[Sighting]) -> None:
        """Give lost tracks back to the faces that suit them best, and begin tracks on the rest."""
        doubted, self._doubted, self._hesitating = self._doubted, [], False
        self._give_back(waiting, lambda track, seen: track.claim(seen, self._clock))
        for seen in [seen for seen in waiting if seen.face.score >= self._min_score]:
            if self._ids == self._objects:
                break
            # A face that comes out from behind something is at first too hidden to be recognised.
            if rivals := [t for t in self._lost if t.chances and t.reaches(seen, self._clock)]:
                for track in rivals:
                    track.chances -= 1
                self._hesitating = True
            elif (
                seen.face.score < _HOLD_SCORE
                and doubted is not None
                and not any(map(seen.place.covers, doubted))
            ):
                # In a long video the detector is now and then sure of a wall, but seldom twice running.
                self._doubted.append(seen.place)
                self._hesitating = True
            elif len(self._tracks) < self._max_faces:
                self._ids += 1
                self._tracks.append(Track(self._ids, self.model, self._smooth, seen, self._clock))
        if self._ids == self._objects:  # so whatever else is seen must be one of those that were lost
            free = [s for s in waiting if not any(t.place.covers(s.place) for t in self._tracks)]
            self._give_back(free[: len(self._lost)], Track.resemblance)

    def _give_back(self, waiting: list[Sighting], claim: Callable[[Track, Sighting], float]) -> None:
        """Resume lost tracks, the strongest claim first, and take their faces out of `waiting`."""
        pairs = [(claim(track, seen), i, track) for i, seen in enumerate(waiting) for track in self._lost]
        left = dict(enumerate(waiting))
        for strength, i, track in sorted(pairs, key=lambda pair: -pair[0]):
            if strength > 0 and i in left and track in self._lost and len(self._tracks) < self._max_faces:
                self._lost.remove(track)
                track.resume(left.pop(i), self._clock)
                self._tracks.append(track)
        waiting[:] = left.values()


def _least_size(model: Model, pixels: Pixels) -> float:
    """As in Model.detect, but a scan of 640 pixels or more starts at 40, which saves a third of its time."""
    height, width, _ = pixels.shape
    usual = model.detector.default_min_size(width, height)
    return max(usual, min(max(height, width) / 16, 40)) if scans(model) else usual
