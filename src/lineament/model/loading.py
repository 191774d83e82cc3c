"""Opening models: the bundled ones by name, and any other by its path."""

import os
from functools import cache
from typing import Any

from lineament.core.bundled import BUNDLED, DEFAULT_MODEL, WEIGHTS
from lineament.core.errors import LineamentError
from lineament.core.files import PathLike
from lineament.core.images import ImageLike
from lineament.model.face import Face
from lineament.model.file import read_parts
from lineament.model.model import Model


def load(model: PathLike = DEFAULT_MODEL) -> Model:
    """The bundled "accurate", "fast" or "mesh" model, or the model in a file."""
    if isinstance(model, str) and model in BUNDLED:
        return _bundled(model)
    if not (isinstance(model, str | os.PathLike) and os.path.isfile(model)):  # noqa: PTH113 (never raises)
        raise LineamentError(f"There is no model file {model}. Name a file, or one of: {', '.join(BUNDLED)}.")
    return _open(model)


def detect(image: ImageLike, *args: Any, **options: Any) -> list[Face]:
    """The faces in an image by the default model, best first. The options are those of Model.detect."""
    return load().detect(image, *args, **options)


@cache
def _bundled(name: str) -> Model:
    return _open(WEIGHTS / f"{name}.safetensors")


def _open(path: PathLike) -> Model:
    parts = read_parts(path)
    try:
        return Model(**parts)
    except (LineamentError, TypeError) as error:
        raise LineamentError(f"Cannot load model {path}: It is not a whole model. {error}") from error
