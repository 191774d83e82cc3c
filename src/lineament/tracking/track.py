"""One track: where its face should be next, and whether a face that is seen can be the same one."""

import math

from lineament.core.types import Floats
from lineament.model.face import Face
from lineament.model.model import Model
from lineament.tracking.likeness import blend, likeness
from lineament.tracking.places import MOMENTUM, Place
from lineament.tracking.shortcut import Pace
from lineament.tracking.sightings import GOOD_SCORE, Sighting
from lineament.tracking.smoothing import Smoother

FRAME_TIME = 1 / 30  # seconds, where nothing else is known
_SPEED = 10  # sizes a second that a lost face may move
# A head that turns by 15 degrees between two frames keeps a likeness of about 0.8, and seldom under 0.55.
_TURN, _TURNED_LIKENESS = 6, 0.55


class Track:
    """One face's place, speed and appearance. All times are the tracker's clock."""

    def __init__(self, id: int, model: Model, smooth: bool, seen: Sighting, now: float) -> None:
        self.id, self._cascade, self._smooth = id, model.cascade, smooth
        self.lost_at, self.chances = math.inf, 0
        # Noise and a moving background lower the likeness of successive frames, so each track learns its own.
        self._usual_likeness = 0.7
        self._appearance, self._average, self._clear_at = seen.appearance, seen.appearance.copy(), now
        self._clear = seen.face  # the last good fit
        self.resume(seen, now)

    def resume(self, seen: Sighting, now: float) -> None:
        # Depth is noisier, and in one filter with x and y it would hide their small movements.
        face = seen.face
        self._smoother = Smoother(face.points)
        self._depth_smoother = None if face.depths is None else Smoother(face.depths[:, None])
        self.place, self._seen_at, self._step, self.pace = seen.place, now, FRAME_TIME, Pace()
        self._show(seen, face.points, face.depths, now)

    def advance(self, seen: Sighting, alike: float, now: float) -> None:
        self._step, points, depths = now - self._seen_at, seen.face.points, seen.face.depths
        if seen.face.score >= GOOD_SCORE:
            self._usual_likeness += 0.3 * (alike - self._usual_likeness)
        if self._smooth:
            points = self._smoother.update(points, seen.place.size, self._step)
            if self._depth_smoother and depths is not None:
                depths = self._depth_smoother.update(depths[:, None], seen.place.size, self._step).ravel()
        self._show(seen, points, depths, now)

    def _show(self, seen: Sighting, points: Floats, depths: Floats | None, now: float) -> None:
        mean, aspect = self._cascade.mean, self._cascade.aspect
        place = seen.place if seen.anchored else Place.of(points, depths, mean, seen.place.size)[1]
        self.pace.note(seen.shortcut, seen.centre)
        self._shift, self.place, self._seen_at = place.centre - self.place.centre, place, now
        if seen.face.score >= GOOD_SCORE:
            self._appearance, self._clear, self._clear_at = seen.appearance, seen.face, now
            blend(self._average, seen.appearance, 0.1)
        fit, box = seen.face, place.box_round(points, aspect)
        scores = fit.detector_score, fit.fit_score
        self.face = Face(points, box, fit.score, fit.point_scores, fit.layout, self.id, *scores, depths)

    def expected(self, now: float) -> Place:
        share = MOMENTUM * min((now - self._seen_at) / self._step, 2)
        return Place(self.place.factor, self.place.centre + share * self._shift)

    def likeness(self, seen: Sighting) -> float:
        return likeness(self._appearance, seen.appearance)

    def accepts(self, seen: Sighting, alike: float, now: float) -> bool:
        """Whether it may be the same face. A poor fit cannot tell, and time or a turn changes a look."""
        needed = max(0.75 - 0.5 * (now - self._clear_at), 0.5) * self._usual_likeness
        if seen.face.score < GOOD_SCORE or alike >= needed:
            return True
        if alike < _TURNED_LIKENESS or not seen.face.layout.pose:
            return False
        return math.dist(seen.face.pose[:2], self._clear.pose[:2]) >= _TURN

    def reaches(self, seen: Sighting, now: float) -> bool:
        """Whether this lost face can have got there."""
        near = self._distance(seen) <= 1 + _SPEED * (now - self._seen_at)
        return near and 0.6 <= seen.place.size / self.place.size <= 1.6

    def claim(self, seen: Sighting, now: float) -> float:
        """How well a new face suits this lost track; 0 if it is too far off or looks different."""
        alike, distance = self._best_likeness(seen), self._distance(seen)
        if distance < 0.7:
            known = self.accepts(seen, alike, now)
        else:  # A face that moved fast is blurred; one that was long away may well be someone else's.
            known = alike >= (0.55 + 0.1 * (now - self._seen_at)) * self._usual_likeness
        return alike / (2 + distance) if known and self.reaches(seen, now) else 0

    def resemblance(self, seen: Sighting) -> float:
        """Above 0: how a new face compares with others, where one of them must be this lost track's."""
        return (0.1 + self._best_likeness(seen)) / (2 + self._distance(seen))

    def _best_likeness(self, seen: Sighting) -> float:
        # The last sight of a lost face was often blurred or half hidden, so its average look counts too.
        return max(self.likeness(seen), likeness(self._average, seen.appearance))

    def _distance(self, seen: Sighting) -> float:
        return abs(seen.place.centre - self.place.centre) / self.place.size
