"""A trained model, and the calls that users make on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineament.basics import geometry
from lineament.basics.errors import LineamentError, require
from lineament.basics.files import PathLike
from lineament.basics.images import ImageLike, read_image
from lineament.basics.layouts import Layout
from lineament.basics.parts import Part
from lineament.basics.types import Array, Pixels
from lineament.model.cascade import Cascade
from lineament.model.confidence import Confidence
from lineament.model.detector import Detector
from lineament.model.face import Face
from lineament.model.file import write_parts
from lineament.model.inputs import read_boxes
from lineament.model.search import ExternalDetector, distinct, search

_BATCH = 8  # objects whose crops and channels fit in the processor's cache together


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
        counts = {len(self.layout), self.cascade.starts.shape[1], self.confidence.reader.outputs - 1}
        self.expect(len(counts) == 1, "parts for different numbers of points")

    def __repr__(self) -> str:
        return f"<Model of {len(self.layout)} points ({self.layout.name})>"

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
        or a fiftieth of the longer side if that is more. `all_rotations` also finds faces that lie on their
        side or upside down, at about ten times the cost.
        """
        valid = max_faces is None or (isinstance(max_faces, Integral) and max_faces >= 0)
        require(valid, f"max_faces is {max_faces!r}; give a whole number, 0 or more.")
        valid = min_size is None or (isinstance(min_size, Real) and min_size >= 12)
        require(valid, f"min_size is {min_size!r}; give 12 pixels or more.")
        pixels = read_image(image)
        boxes, frames, sure = search(self.detector, pixels, min_size, all_rotations)
        fitted = self._fit(pixels, geometry.compose(frames, self.cascade.from_detector), boxes)
        faces = [face for face, kept in zip(fitted, sure, strict=True) if kept or face.score >= 0.5]
        faces.sort(key=lambda face: -face.score)
        return (distinct(faces) if all_rotations else faces)[:max_faces]

    def predict(self, image: ImageLike, boxes: ArrayLike) -> list[Face]:
        """One Face for each (x1, y1, x2, y2), in order. Any detector's boxes will do."""
        pixels = read_image(image)
        checked = read_boxes(boxes, pixels.shape[1], pixels.shape[0])
        return self._fit(pixels, geometry.box_frames(checked), checked)

    def follow(self, image: ImageLike, shapes: ArrayLike) -> list[Face]:
        """One Face near each of (k, n, 2) shapes, such as the last frame's. They may have any roll."""
        points = np.asarray(shapes, float)
        expected = (len(self.layout), 2)
        require(points.shape[1:] == expected, f"Give shapes as (k, {expected[0]}, 2), not {points.shape}.")
        frames = geometry.fit_similarity(self.cascade.starts[0], points)
        return self._fit(read_image(image), frames, geometry.frame_boxes(frames, self.cascade.aspect))

    def with_detector(self, detector: Callable[[Pixels], ArrayLike]) -> "Model":
        """A copy that finds boxes by calling `detector` with an (H, W, 3) RGB array."""
        require(callable(detector), f"A detector is a function from an image to boxes, not {detector!r}.")
        return replace(self, detector=ExternalDetector(detector))

    def save(self, path: PathLike) -> None:
        """Write the whole model, its detector included. A failure leaves an existing file as it was."""
        if isinstance(self.detector, ExternalDetector):
            raise LineamentError(
                f"Cannot save {path}: a file cannot hold a function. Save the model before with_detector."
            )
        write_parts(path, {part.name: getattr(self, part.name) for part in fields(self)})

    def _fit(self, pixels: Pixels, frames: Array, boxes: Array) -> list[Face]:
        faces = []
        for first in range(0, len(frames), _BATCH):
            batch = frames[first : first + _BATCH]
            fit = self.cascade.run(pixels[None], np.zeros(len(batch), np.intp), batch)
            points, scores = fit.points(), self.confidence(fit)
            if fit.present is not None:
                points[~fit.present], scores[:, :-1][~fit.present] = np.nan, 0
            for i, box in enumerate(boxes[first : first + _BATCH].tolist()):
                faces.append(Face(points[i], tuple(box), scores.item(i, -1), scores[i, :-1], self.layout))
        return faces
