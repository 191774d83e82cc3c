"""OpenCV's face detectors, as functions for Model.with_detector."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike
from lineament.core.images import ImageLike, read_image
from lineament.core.types import Array, Pixels

# OpenCV's detectors keep state, so each thread makes its own.
_OWN = threading.local()


@dataclass(frozen=True)
class _OpenCV:
    def __post_init__(self) -> None:
        self._detector()

    def __call__(self, image: ImageLike) -> Array:
        """(n, 4) boxes."""
        return self.scored(image)[:, :4]

    def scored(self, image: ImageLike) -> Array:
        """(n, 5) boxes, each with the detector's own score."""
        found = np.array(self._find(import_extra("cv2", "opencv"), read_image(image)), float).reshape(-1, 5)
        found[:, 2:4] += found[:, :2]
        return found

    def _detector(self) -> Any:
        if self not in (made := _OWN.__dict__.setdefault("made", {})):
            made[self] = self._make(import_extra("cv2", "opencv"))
        return made[self]

    def _make(self, cv2: Any) -> Any:
        raise NotImplementedError

    def _find(self, cv2: Any, pixels: Pixels) -> Any:
        """Rows of x, y, width, height and score."""
        raise NotImplementedError


@dataclass(frozen=True)
class YuNet(_OpenCV):
    """Shiqi Yu's detector, from its ONNX file."""

    path: PathLike
    threshold: float = 0.7

    def _make(self, cv2: Any) -> Any:
        require(Path(self.path).is_file(), f"There is no file {self.path}. Name YuNet's .onnx file.")
        try:
            return cv2.FaceDetectorYN.create(str(self.path), "", (320, 320), self.threshold)
        except cv2.error as error:
            raise LineamentError(f"OpenCV cannot read {self.path}. Name YuNet's .onnx file.") from error

    def _find(self, cv2: Any, pixels: Pixels) -> Any:
        detector = self._detector()
        detector.setInputSize(pixels.shape[1::-1])
        _, found = detector.detect(
            cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_GRAY2BGR)
        )
        return [] if found is None else found[:, [0, 1, 2, 3, -1]]


@dataclass(frozen=True)
class ViolaJones(_OpenCV):
    """OpenCV's `alt2` cascade of Haar features. Its score is the number of windows that agree."""

    scale_step: float = 1.2
    neighbours: int = 3

    def _make(self, cv2: Any) -> Any:
        advice = "This OpenCV has no Viola-Jones. Replace it with opencv-contrib-python-headless."
        require(hasattr(cv2, "CascadeClassifier"), advice)
        require(self.scale_step > 1, f"scale_step is {self.scale_step}; give a number above 1.")
        return cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")

    def _find(self, cv2: Any, pixels: Pixels) -> Any:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.shape[2] == 3 else pixels
        boxes, votes = self._detector().detectMultiScale2(grey, self.scale_step, self.neighbours)
        return sorted([(*box, count) for box, count in zip(boxes, votes, strict=True)], reverse=True)
