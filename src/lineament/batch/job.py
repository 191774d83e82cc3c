"""The work on one image, which is the same in a thread, in another process and on another machine."""

import io
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike
from lineament.core.images import ImageLike, in_colour, read_first_page
from lineament.detection.detector import WholeImage
from lineament.model.face import Face
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.shapes.alignment import crop_transform
from lineament.shapes.drawing import draw


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """What became of one image."""

    source: Any  # the image as it was given, or its path within the folder or pattern that was
    faces: list[Face]
    error: str | None = None

    @property
    def status(self) -> str:
        """One of ok, no_face and error."""
        return "error" if self.error else "ok" if self.faces else "no_face"


class Task(NamedTuple):
    source: Any
    error: str | None = None  # known before any work, such as a pattern that matches nothing
    pixels: ImageLike | None = None  # to be read in place of `source`
    drawn_as: str | None = None  # the file format of the drawn picture, if one is wanted

    @property
    def image(self) -> ImageLike:
        return self.source if self.pixels is None else self.pixels


class Outcome(NamedTuple):
    """Pictures travel as encoded files, so that only the process that checked their names writes any."""

    faces: list[Face]
    error: str | None = None
    drawn: bytes | None = None
    crops: tuple[bytes, ...] = ()
    size: tuple[int | None, int | None] = (None, None)  # width and height


@dataclass(frozen=True, eq=False)
class Job:
    model: Model
    options: dict[str, Any] = field(default_factory=dict)  # of Model.detect
    crop: dict[str, Any] | None = None  # the options of Face.align, if crops are wanted
    min_score: float | None = None

    @classmethod
    def checked(
        cls,
        model: Model | PathLike | None,
        crop: dict[str, Any] | None = None,
        min_score: float | None = None,
        **options: Any,
    ) -> Job:
        """A bad option is one error at the start, and not one for each image."""
        if not isinstance(model, Model):
            model = load() if model is None else load(model)
        valid = min_score is None or (isinstance(min_score, Real) and 0 <= min_score <= 1)
        require(valid, f"min_score is {min_score!r}; give a number from 0 to 1.")
        nothing = np.zeros((1, 1), np.uint8)
        replace(model, detector=WholeImage()).detect(nothing, **options | {"all_rotations": False})
        if crop:
            crop_transform(model.cascade.mean[:, :2], model.layout, **crop)
        return cls(model, options, crop, min_score)

    def __call__(self, task: Task) -> Outcome:
        if task.error:
            return Outcome([], task.error)
        faces: list[Face] = []
        try:
            pixels, unread = read_first_page(task.image, self.model.needs_colour)
            faces = [f for f in self.model.detect(pixels, **self.options) if f.score >= (self.min_score or 0)]
            pixels = in_colour(task.image, pixels) if task.drawn_as or self.crop else pixels
            drawn = _encoded(draw(pixels, faces), task.drawn_as) if task.drawn_as else None
            crops = [_encoded(face.align(pixels, **self.crop), "PNG") for face in faces if self.crop]
        except LineamentError as error:
            return Outcome(faces, str(error))
        except MemoryError:
            return Outcome(faces, "There is not enough memory for this image. Scale it down.")
        return Outcome(faces, unread, drawn, tuple(crops), (pixels.shape[1], pixels.shape[0]))


def _encoded(picture: Image.Image, format: str) -> bytes:
    try:
        # Subsampled colour would blur thin lines, and PNG's usual effort takes longer than the detection.
        picture.save(file := io.BytesIO(), format, quality=90, subsampling=0, compress_level=1)
    except OSError as error:
        raise LineamentError(
            f"A {format} file cannot hold {picture.width} x {picture.height} pixels."
        ) from error
    return file.getvalue()
