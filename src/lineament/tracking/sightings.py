"""What a tracker sees in a single frame: objects where it expects them, and new ones anywhere else."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineament.core.types import Array, Box, Floats, Pixels
from lineament.detection.detector import WindowDetector
from lineament.model.face import Face
from lineament.model.model import Model
from lineament.shapes import geometry
from lineament.stages.crop import poses
from lineament.tracking.likeness import appearance, is_blank

GOOD_SCORE = 0.5
_REACH = 0.1  # sizes; a fit that ends further than this from its start gains from starting again
_BLANKED = 0.7  # of a tracked box


class Place(NamedTuple):
    """The similarity z -> factor * z + centre, from the model's unit box to the image."""

    factor: complex
    centre: complex

    @classmethod
    def of(cls, points: Floats, mean: Floats, size: float) -> "Place":
        """Where a shape stands. A single point has no size of its own, and keeps `size`."""
        known = ~np.isnan(points[:, 0])
        reference = mean[known]
        reference.flags.writeable = False  # as in a cascade, which saves compiling the kernel again
        a, b, x, y = poses(points[known][None], reference, size)[0].tolist()
        return cls(complex(a, b), complex(x, y))

    @property
    def size(self) -> float:
        return abs(self.factor)

    @property
    def frame(self) -> Array:
        a, t = self
        return np.array([[a.real, -a.imag, t.real], [a.imag, a.real, t.imag]])

    def box(self, aspect: float, share: float = 1) -> Box:
        """An upright box, `aspect` times as high as wide, and `share` of the full size."""
        half = complex(1, aspect) * share * self.size / (1 + aspect)
        low, high = self.centre - half, self.centre + half
        return low.real, low.imag, high.real, high.imag

    def distance(self, other: "Place") -> float:
        """How far the centre moves, or the rim by turning and growing, in sizes."""
        return max(abs(other.centre - self.centre), abs(other.factor - self.factor) / 2) / self.size

    def covers(self, other: "Place") -> bool:
        """Whether they are too close to be two objects."""
        return abs(other.centre - self.centre) < 0.3 * max(self.size, other.size)


class Sighting(NamedTuple):
    face: Face
    place: Place
    appearance: Floats


@dataclass(frozen=True)
class View:
    """One frame, as a model sees it."""

    model: Model
    pixels: Pixels
    min_size: float
    min_score: float

    def follow(self, start: Place) -> Sighting | None:
        """The object near `start`, if it is still there.

        The whole cascade runs from the mean shape, so one frame's error is not handed on to the next.
        """
        seen = self._fit(start.frame)
        if start.distance(seen.place) > _REACH:
            seen = self._better(seen, seen.place.frame)
        if seen.face.score < GOOD_SCORE and (box := self._confirm(seen.place)) is not None:
            # A blurred or turned face fits badly, but should keep its track while the detector is sure of it.
            seen = self._better(seen, self._frames(box)[0])
        elif seen.face.score < self.min_score:
            return None
        return seen if self._possible(seen) else None

    def search(self, taken: list[Place]) -> list[Sighting]:
        """The objects that are not at any of the places `taken`, the best first."""
        candidates, found = self.model.detector.find(self._without(taken), self.min_size), []
        for frame, sure in zip(self._frames(candidates.boxes), candidates.sure, strict=True):
            seen = self._fit(frame)
            if (sure or seen.face.score >= GOOD_SCORE) and self._possible(seen):
                found.append(seen)
        new: list[Sighting] = []
        for seen in sorted(found, key=lambda seen: -seen.face.score):
            if not any(place.covers(seen.place) for place in [*taken, *(other.place for other in new)]):
                new.append(seen)
        return new

    def _fit(self, frame: Array) -> Sighting:
        # The box is left empty, since a track's box follows from its smoothed points.
        (face,) = self.model.fit_frames(self.pixels, frame[None], np.zeros((1, 4)))
        place = Place.of(face.points, self.model.cascade.starts[0], float(np.hypot(*frame[:, 0])))
        return Sighting(face, place, appearance(self.pixels, place.frame))

    def _better(self, seen: Sighting, frame: Array) -> Sighting:
        again = self._fit(frame)
        return again if again.face.score >= seen.face.score - 0.01 else seen

    def _frames(self, boxes: Array) -> Array:
        return geometry.compose(geometry.box_frames(boxes), self.model.cascade.from_detector)

    def _confirm(self, place: Place) -> Array | None:
        """The detector's (1, 4) box, if it can be asked about one place and is sure of an object there."""
        detector = self.model.detector
        if not isinstance(detector, WindowDetector):
            return None
        frame = geometry.compose(place.frame, geometry.invert(self.model.cascade.from_detector))
        aspect = detector.scanner.aspect
        judged = detector.verifier.judge(self.pixels, geometry.frame_boxes(frame[None], aspect), aspect)
        return judged[:, :4] if judged[0, 4] >= detector.sure else None

    def _possible(self, seen: Sighting) -> bool:
        """In view, of a sane size, and not blank: a model that has seen no empty picture may like one."""
        (height, width, _), place = self.pixels.shape, seen.place
        inside = 0 <= place.centre.real < width and 0 <= place.centre.imag < height
        sane = max(self.min_size / 3, 4) <= place.size <= 3 * max(height, width)
        return inside and sane and not is_blank(seen.appearance)

    def _without(self, taken: list[Place]) -> Pixels:
        """The frame with tracked objects painted out, which spares the detector from verifying them."""
        if not (taken and isinstance(self.model.detector, WindowDetector)):
            return self.pixels
        pixels = self.pixels.copy()
        for place in taken:
            left, top, right, bottom = (
                max(int(s), 0) for s in place.box(self.model.cascade.aspect, _BLANKED)
            )
            pixels[top:bottom, left:right] = 128
        pixels.flags.writeable = False
        return pixels
