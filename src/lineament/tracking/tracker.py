"""Following faces from frame to frame, each under an id of its own."""

import math
from itertools import count
from numbers import Integral, Real

from lineament.core.errors import require
from lineament.core.files import PathLike
from lineament.core.images import ImageLike, read_image
from lineament.core.types import Pixels
from lineament.detection.detector import WindowDetector
from lineament.detection.search import check_min_size
from lineament.model.face import Face
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.tracking.sightings import Sighting, View
from lineament.tracking.track import FRAME_TIME, Track

_SEARCH_EVERY = 10  # frames
_SEARCH_EAGERLY = 3  # frames, while there is no face or a lost one may come back
_URGENT = 0.2  # seconds after a loss in which every frame is searched
_HESITATION = 4  # frames for which an unfamiliar face near a lost one may still turn out to be it
_MEMORY = 1.5  # seconds for which a lost face can come back under its id


class Tracker:
    """Follows the faces of one video. Several trackers can share a model, but threads cannot share a tracker.

    `model` is a Model, or what `load` takes. `min_size` is the smallest new face to look for, in pixels, and
    `max_faces` the most to follow at once. A track begins at a score of `min_score`, and ends below it unless
    the detector is sure that the face is still there. `smooth=False` gives each frame's own fit.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        min_size: float | None = None,
        max_faces: int | None = None,
        min_score: float = 0.3,
        smooth: bool = True,
    ) -> None:
        check_min_size(min_size)
        valid = max_faces is None or (isinstance(max_faces, Integral) and max_faces >= 1)
        require(valid, f"max_faces is {max_faces!r}; give a whole number, 1 or more.")
        valid = isinstance(min_score, Real) and 0 < min_score <= 1
        require(valid, f"min_score is {min_score!r}; give a number above 0, up to 1.")
        self.model = model if isinstance(model, Model) else load(model or "accurate")
        self._min_size, self._max_faces = min_size, max_faces or math.inf
        self._min_score, self._smooth = min_score, smooth
        self._ids = count(1)
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._time: float | None = None  # as the caller last gave it
        self._clock = 0.0  # which only runs forwards
        self._unsearched = _SEARCH_EVERY  # frames since the last search

    def update(self, frame: ImageLike, time: float | None = None) -> list[Face]:
        """The next frame's faces, by rising `track_id`. `time` is in seconds; without it, 1/30 passes."""
        valid = time is None or (isinstance(time, Real) and math.isfinite(time))
        require(valid, f"The frame's time is {time!r}; give seconds as a number.")
        pixels = read_image(frame)
        view = View(self.model, pixels, self._min_size or _least_size(self.model, pixels), self._min_score)
        step = 0.0 if time is None or self._time is None else float(time) - self._time
        self._time = None if time is None else float(time)
        self._clock += step if step > 1e-6 else FRAME_TIME

        self._lost = [track for track in self._lost if self._clock - track.lost_at <= _MEMORY]
        self._follow(view)
        self._unsearched += 1
        patience = _SEARCH_EVERY if self._tracks and not self._lost else _SEARCH_EAGERLY
        urgent = any(self._clock - track.lost_at < _URGENT for track in self._lost)
        if (urgent or self._unsearched >= patience) and len(self._tracks) < self._max_faces:
            self._unsearched = 0
            self._admit(view.search([track.place for track in self._tracks]))
        self._tracks.sort(key=lambda track: track.id)
        return [track.face for track in self._tracks]

    def _follow(self, view: View) -> None:
        earlier, self._tracks = self._tracks, []
        found = [(track, seen) for track in earlier if (seen := view.follow(track.expected(self._clock)))]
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

    def _admit(self, new: list[Sighting]) -> None:
        """Give lost tracks back to the faces that suit them best, and begin tracks on the rest."""
        pairs = [
            (track.claim(seen, self._clock), i, track) for i, seen in enumerate(new) for track in self._lost
        ]
        waiting = dict(enumerate(new))
        for claim, i, track in sorted(pairs, key=lambda pair: -pair[0]):
            if claim > 0 and i in waiting and track in self._lost and len(self._tracks) < self._max_faces:
                self._lost.remove(track)
                track.resume(waiting.pop(i), self._clock)
                self._tracks.append(track)
        for seen in waiting.values():
            # A face that comes out from behind something is at first too hidden to be recognised.
            if rivals := [t for t in self._lost if t.chances and t.reaches(seen, self._clock)]:
                for track in rivals:
                    track.chances -= 1
                self._unsearched = _SEARCH_EVERY
            elif seen.face.score >= self._min_score and len(self._tracks) < self._max_faces:
                self._tracks.append(Track(next(self._ids), self.model, self._smooth, seen, self._clock))


def _least_size(model: Model, pixels: Pixels) -> float:
    """As in Model.detect, but a scan of 640 pixels or more starts at 40, which saves a third of its time."""
    height, width, _ = pixels.shape
    usual = model.detector.default_min_size(width, height)
    return (
        max(usual, min(max(height, width) / 16, 40)) if isinstance(model.detector, WindowDetector) else usual
    )
