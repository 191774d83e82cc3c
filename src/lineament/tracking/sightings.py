"""What a tracker sees in a single frame: objects where it expects them, and new ones anywhere else."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lineament.channels.resampling import as_images, crop_image
from lineament.core.pixels import as_stored
from lineament.core.types import Floats, Pixels
from lineament.detection.detector import WholeImage
from lineament.detection.search import ExternalDetector
from lineament.model.face import Face
from lineament.model.model import Model, in_batches
from lineament.shapes import geometry
from lineament.stages.stage import ShapeBatch
from lineament.tracking.likeness import appearance, is_blank
from lineament.tracking.lookout import Region
from lineament.tracking.places import Place
from lineament.tracking.shortcut import Offer, Shortcut, take

GOOD_SCORE = 0.5
_REACH = 0.1  # sizes; a fit that ends further than this from its start gains from starting again
_BLANKED = 0.7  # of a tracked box
_CLOSE_UP, _CLOSE_SIZE = 112, 48  # pixels of the crop in which the detector is asked, and of the object in it
_FROM_CLOSE_UP = geometry.similarity(1 / _CLOSE_SIZE, -(1 + 1j) * (_CLOSE_UP - 1) / 2 / _CLOSE_SIZE)


class Sighting(NamedTuple):
    face: Face
    place: Place
    appearance: Floats
    centre: complex = 0j  # of the points, which the features hold more firmly than the outline holds the box
    anchored: bool = False  # the fit is poor, and the place is the detector's
    shortcut: Shortcut | None = None


def scans(model: Model) -> bool:
    """Whether the detector can be given a part of a frame. A user's function may count on the whole."""
    return not isinstance(model.detector, ExternalDetector | WholeImage)


class View(NamedTuple):
    """One frame, as a model sees it."""

    model: Model
    pixels: Pixels
    min_size: float
    hold_score: float  # below which only the detector can tell that an object is still there

    def follow(self, starts: list[Place], shortcuts: Sequence[Offer | None] = ()) -> list[Sighting | None]:
        """The object near each start, if it is still there.

        Where no shortcut holds, the whole cascade runs from the mean shape.
        """
        offered = [(i, own) for i, own in enumerate(shortcuts) if own]
        found = dict(in_batches(lambda part: self._take(offered[part], starts), len(offered)))
        if rest := [i for i in range(len(starts)) if i not in found]:
            found |= self._follow_wholly(rest, [starts[i] for i in rest])
        return [seen if (seen := found[i]) and self._possible(seen) else None for i in range(len(starts))]

    def _take(self, offered: list[tuple[int, Offer]], starts: list[Place]) -> list[tuple[int, Any]]:
        """The position and the sighting of each shortcut that holds."""
        places = [starts[i] for i, _ in offered]
        estimate = take(self.model.cascade, self.pixels, [own for _, own in offered])
        return [
            (i, seen._replace(shortcut=own))
            for (i, (own, _)), shape, seen in zip(
                offered, estimate.shapes, self._sightings(estimate, places), strict=True
            )
            if seen.face.score >= self.hold_score and own.holds(shape, seen.face.score)
        ]

    def _follow_wholly(self, positions: list[int], starts: list[Place]) -> dict[int, Sighting | None]:
        found = self._fit(starts)
        moved = {i: seen.place for i, seen in enumerate(found) if starts[i].distance(seen.place) > _REACH}
        self._improve(found, moved)
        # A blurred or turned face fits badly, but should keep its track while the detector is sure of it.
        poor = [i for i, seen in enumerate(found) if seen.face.score < max(GOOD_SCORE, self.hold_score)]
        confirmed = {i: place for i in poor if (place := self._confirm(starts[i], found[i].place))}
        self._improve(found, confirmed)
        for i, place in confirmed.items():
            if found[i].face.score < GOOD_SCORE:
                found[i] = found[i]._replace(place=place, anchored=True)
        return {
            positions[i]: seen if i in confirmed or seen.face.score >= self.hold_score else None
            for i, seen in enumerate(found)
        }

    def search(self, region: Region, taken: list[Place], all_rotations: bool) -> list[Sighting]:
        """What `detect` finds in the region, but not at any of the places `taken`; the best first."""
        pixels, corner = self._without(taken, region) if scans(self.model) else (self.pixels, 0j)
        faces = self.model.detect(pixels, region.min_size or None, all_rotations=all_rotations)
        if isinstance(self.model.detector, WholeImage):  # which is sure of any picture
            faces = [face for face in faces if face.score >= self.hold_score]
        boxes = np.reshape([face.box for face in faces], (-1, 4))
        frames = geometry.compose(geometry.box_frames(boxes), self.model.cascade.from_detector)
        found: list[Sighting | None] = []
        for face, place in zip(faces, map(Place.at, frames), strict=True):
            seen = self._sighting(face, place)
            # Only a good fit is kept from a turned search, so a poor one's box is upright.
            if face.score < GOOD_SCORE and scans(self.model):
                seen = seen._replace(place=place, anchored=True)
            found.append(seen if pixels is not self.pixels or self._possible(seen) else None)
        if pixels is not self.pixels:  # whose edges and blanks have cut into the fits
            found = self.follow([Place(s.place.factor, s.place.centre + corner) for s in found if s])
        new: list[Sighting] = []
        for seen in sorted(filter(None, found), key=lambda seen: -seen.face.score):
            if not any(place.covers(seen.place) for place in [*taken, *(other.place for other in new)]):
                new.append(seen)
        return new

    def _fit(self, starts: list[Place]) -> list[Sighting]:
        cascade = self.model.cascade

        def fit(part: slice) -> list[Sighting]:
            frames = np.array([start.frame for start in starts[part]])
            estimate = cascade.run(self.pixels[None], np.zeros(len(frames), np.intp), frames)
            found = self._sightings(estimate, starts[part])
            if not cascade.last_look:
                return found
            eyes = self.model.moved_eyes
            return [
                s._replace(shortcut=Shortcut.of(estimate, row, eyes, s.centre, s.place.size, s.face.score))
                for row, s in enumerate(found)
            ]

        return in_batches(fit, len(starts))

    def _sightings(self, estimate: ShapeBatch, starts: list[Place]) -> list[Sighting]:
        # The boxes are left empty, since a track's box follows from its smoothed points.
        faces = self.model.faces_of(estimate, np.zeros((len(starts), 4)))
        return list(map(self._sighting, faces, starts, strict=True))

    def _sighting(self, face: Face, start: Place) -> Sighting:
        place, boxed = Place.of(face.points, face.depths, self.model.cascade.mean, start.size)
        # The look is taken where the features are, which a turn moves within the box.
        return Sighting(face, boxed, appearance(self.pixels, place), place.centre)

    def _improve(self, found: list[Sighting], starts: dict[int, Place]) -> None:
        for i, again in zip(starts, self._fit(list(starts.values())) if starts else (), strict=True):
            if again.face.score >= found[i].face.score - 0.01:
                found[i] = again

    def _confirm(self, start: Place, fitted: Place) -> Place | None:
        """Where the detector is sure of an object, in a close-up that is turned as the object last was."""
        if not scans(self.model):
            return None
        near = Place(start.factor, (start.centre + fitted.centre) / 2)
        to_image = geometry.compose(np.array(near.frame), _FROM_CLOSE_UP)
        close_up = as_images(crop_image(self.pixels, to_image, _CLOSE_UP, _CLOSE_UP))[0]
        boxes, _, sure = self.model.detector.find(close_up, 0.7 * _CLOSE_SIZE)
        frames = geometry.compose(geometry.box_frames(boxes[sure]), self.model.cascade.from_detector)
        places = map(Place.at, geometry.compose(to_image, frames))
        return next((place for place in places if near.distance(place) < 0.5), None)

    def _possible(self, seen: Sighting) -> bool:
        """In view, of a sane size, and not blank: a model that has seen no empty picture may like one."""
        (height, width, _), place = self.pixels.shape, seen.place
        inside = 0 <= place.centre.real < width and 0 <= place.centre.imag < height
        sane = max(self.min_size / 3, 4) <= place.size <= 3 * max(height, width)
        return inside and sane and not is_blank(seen.appearance)

    def _without(self, taken: list[Place], region: Region) -> tuple[Pixels, complex]:
        """The region and its corner. Tracked objects are painted out, which spares the detector work."""
        x, y, right, bottom = region.box
        pixels = self.pixels[y:bottom, x:right]
        if not taken and pixels.shape == self.pixels.shape:
            return self.pixels, 0j
        pixels = pixels.copy() if pixels.strides[2] > 0 else as_stored(pixels).copy()[..., ::-1]
        for place in taken:
            box = np.subtract(place.box(self.model.cascade.aspect, _BLANKED), (x, y, x, y))
            left, top, right, bottom = box.clip(0).astype(int)
            pixels[top:bottom, left:right] = 128
        return pixels, complex(x, y)
