"""From files, folders and patterns to the images that they stand for."""

import os
from collections.abc import Iterable, Iterator
from io import IOBase
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from lineament.batch.job import Task
from lineament.core.errors import LineamentError
from lineament.core.finding import Finder
from lineament.core.images import IMAGE_SUFFIXES, ImageLike, read_image

Inputs = ImageLike | Iterable[ImageLike]


def each_input(inputs: Inputs) -> Iterable[Any]:
    """One image is a batch of one, although strings, bytes and arrays can be iterated."""
    single = isinstance(inputs, str | bytes | IOBase) or (isinstance(inputs, np.ndarray) and inputs.ndim < 4)
    return inputs if isinstance(inputs, Iterable) and not single else [inputs]


def image_finder(outputs: tuple[str, ...] = ()) -> Finder:
    return Finder("image", IMAGE_SUFFIXES, outputs)


def tasks_for(inputs: Inputs) -> Iterator[Task]:
    for item in each_input(inputs):
        if not isinstance(item, str | os.PathLike):
            yield _in_memory(item)
            continue
        for path, error in image_finder().find(given := os.fspath(item)):
            yield Task(item if path is given else path if isinstance(item, str) else Path(path), error)


def count_tasks(inputs: Iterable[Any]) -> int:
    """Images in memory are not touched."""
    return sum(1 for _ in tasks_for(i if isinstance(i, str | os.PathLike) else b"" for i in inputs))


def _in_memory(image: Any) -> Task:
    """Pixels are taken at once: a generator may refill its array or close its picture for the next item."""
    if not isinstance(image, np.ndarray | Image.Image | IOBase):
        return Task(image)
    try:
        return Task(
            image, pixels=image.copy() if isinstance(image, np.ndarray) else read_image(cast(Any, image))
        )
    except LineamentError as error:
        return Task(image, str(error))
