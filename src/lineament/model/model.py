"""A trained model, and the calls that users make on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineament.channels.resampling import LUMA
from lineament.compute.kernels import before_compiling
from lineament.compute.threads import shared_map
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike
from lineament.core.frozen import frozen
from lineament.core.images import ImageLike, read_for_model
from lineament.core.layouts import Layout
from lineament.core.parts import Part, contents
from lineament.core.types import Array, Pixels
from lineament.detection.detector import Detector
from lineament.detection.given import as_boxes, check_boxes
from lineament.detection.search import ExternalDetector, check_min_size, distinct, search
from lineament.model.cascade import Cascade
from lineament.model.confidence import Confidence
from lineament.model.face import Face
from lineament.model.file import write_parts
from lineament.model.head_start import start_helpers
from lineament.shapes import geometry
from lineament.stages.stage import ShapeBatch

FITTING = 0.5  # the score at which a doubtful box is kept
_HOPELESS, _FLAWLESS = 0.03, 0.995
_BATCH = 8  # objects whose crops and channels fit in the processor's cache together
before_compiling(start_helpers)


@dataclass(frozen=True, eq=False, repr=False)
class Model(Part):
    """Immutable. Threads may share it, its kernels release the GIL, and it can be pickled."""

    kind = "model"
    layout: Layout
    cascade: Cascade
    confidence: Confidence
    detector: Detector
    about: Mapping[str, Any] = field(default_factory=dict)  # recipe, training data and terms of each part

    def __post_init__(self) -> None:
        kinds = {
            "layout": Layout,
            "cascade": Cascade,
            "confidence": Confidence,
            "detector": Detector,
            "about": Mapping,
        }
        for name, kind in kinds.items():
            self.expect(isinstance(getattr(self, name), kind), f"no {name}")
        whole = self.cascade.mean.shape == (len(self.layout), self.layout.dimensions)
        scored = self.confidence.classifier.sites.reference.shape == self.cascade.starts.shape[1:]
        self.expect(whole and scored, "parts for different numbers of points")
        object.__setattr__(self, "about", frozen(self.about))

    def __repr__(self) -> str:
        return f"<Model of {len(self.layout)} points ({self.layout.name})>"

    @property
    def needs_colour(self) -> bool:
        """Most models read only brightness. A user's detector gets the picture as it is."""
        return self.cascade.mix != LUMA or isinstance(self.detector, ExternalDetector)

    @cached_property
    def moved_eyes(self) -> Array:
        """(2, k): the moved points that each eye's follow; none if the layout has no such pair of groups."""
        right, left = (list(self.layout.groups.get(name, ())) for name in ("right_eye", "left_eye"))
        return self.cascade.leaders[np.array([right, left] if len(right) == len(left) else [[], []], np.intp)]

    def detect(
        self,
        image: ImageLike,
        min_size: float | None = None,
        max_faces: int | None = None,
        *,
        all_rotations: bool = False,
    ) -> list[Face]:
        """Find faces and fit them, the best score first.

        `min_size` is the smallest box to look for, as the mean of width and height in pixels: by default 32,
        or a hundredth of the longer side if that is more. `all_rotations` also finds faces that lie on their
        side or upside down, at about ten times the cost.
        """
        valid = max_faces is None or (isinstance(max_faces, Integral) and max_faces >= 0)
        require(valid, f"max_faces is {max_faces!r}; give a whole number, 0 or more.")
        check_min_size(min_size)
        pixels = read_for_model(image, self.needs_colour)
        (boxes, chances, sure), frames = search(self.detector, pixels, min_size, all_rotations)
        frames = geometry.compose(frames, self.cascade.from_detector)
        step = max_faces if max_faces and not all_rotations else len(boxes) + 1
        faces: list[Face] = []
        for first in range(0, len(boxes), step):
            # No score exceeds its box's chance, so the remaining boxes cannot enter the result.
            if len(faces) >= step and faces[step - 1].score >= np.float32(chances[first]):
                break
            part = slice(first, first + step)
            fitted = self.fit_frames(pixels, frames[part], boxes[part], chances[part])
            faces += [
                face for face, kept in zip(fitted, sure[part], strict=True) if kept or face.score >= FITTING
            ]
            faces.sort(key=lambda face: -face.score)
        if all_rotations:
            faces = [faces[i] for i in distinct(as_boxes([face.box for face in faces]))]
        return faces[:max_faces]

    def predict(self, image: ImageLike, boxes: ArrayLike) -> list[Face]:
        """One Face for each (x1, y1, x2, y2), in order. Any detector's boxes will do."""
        given = as_boxes(boxes)
        pixels = read_for_model(image, self.needs_colour)
        check_boxes(given, pixels.shape[1], pixels.shape[0])
        return self.fit_frames(pixels, geometry.box_frames(given), given)

    def with_detector(self, detector: Callable[[Pixels], ArrayLike]) -> Model:
        """A copy that finds boxes by calling `detector` with an (H, W, 3) RGB array."""
        require(callable(detector), f"A detector is a function from an image to boxes, not {detector!r}.")
        return replace(self, detector=ExternalDetector(detector))

    def save(self, path: PathLike) -> None:
        """Write the whole model, its detector included. A failure leaves an existing file as it was."""
        if isinstance(self.detector, ExternalDetector):
            raise LineamentError(
                f"Cannot save {path}: a file cannot hold a function. Save the model before with_detector."
            )
        write_parts(path, contents(self))

    def fit_frames(
        self, pixels: Pixels, frames: Array, boxes: Array, chances: Array | None = None
    ) -> list[Face]:
        """What predict, detect and the tracker share: a Face in each frame, with nothing checked.

        `chances` are the detector's scores of the boxes.
        """

        def once(frames: Array, rows: Any) -> tuple[ShapeBatch, list[Face]]:
            estimate = self.cascade.run(pixels[None], np.zeros(len(frames), np.intp), frames)
            return estimate, self.faces_of(estimate, boxes[rows], None if chances is None else chances[rows])

        def fit(part: slice) -> list[Face]:
            estimate, faces = once(frames[part], part)
            if poor := [i for i, face in enumerate(faces) if _deserves_retry(face, self.cascade.retry)]:
                found = geometry.fit_similarity(self.cascade.starts[0], estimate.points()[poor])
                for i, again in zip(poor, once(found, np.add(poor, part.start))[1], strict=True):
                    faces[i] = max(faces[i], again, key=lambda face: face.point_scores.sum())
            return faces

        return in_batches(fit, len(frames))

    def faces_of(self, estimate: ShapeBatch, boxes: Array, chances: Array | None = None) -> list[Face]:
        """The Faces that the cascade's result stands for."""
        points, scores = estimate.points(), self.confidence(estimate)
        goods, scores = scores[:, -1].tolist(), scores[:, :-1]
        if estimate.present is not None:
            points[~estimate.present], scores[~estimate.present] = np.nan, 0
        (points, depths), scores = self.cascade.flat_and_deep(points), self.cascade.whole_scores(scores)
        faces = []
        for i, (box, good) in enumerate(zip(boxes.tolist(), goods, strict=True)):
            chance = None if chances is None else float(np.float32(chances[i]))
            score = good if chance is None else min(good, chance)
            own = None if depths is None else depths[i]
            faces.append(Face(points[i], tuple(box), score, scores[i], self.layout, None, chance, good, own))
        return faces


def _deserves_retry(face: Face, bar: float) -> bool:
    """Neither a sure fit, nor a hopeless one, as on a box without a face."""
    return bool(bar and _HOPELESS < (face.fit_score or 0) < _FLAWLESS and face.point_scores.mean() < bar)


def in_batches[Fitted](fit: Callable[[slice], list[Fitted]], count: int) -> list[Fitted]:
    """What `fit` gives for `count` objects, a few at a time."""
    if count <= _BATCH:
        return fit(slice(0, count)) if count else []
    parts = [slice(first, first + _BATCH) for first in range(0, count, _BATCH)]
    return [fitted for part in shared_map(fit, parts) for fitted in part]
