"""What a writer is given: files to fill, and the images as seen from where those files will stand."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array
from lineament.datasets.dataset import Annotation, Dataset, Size
from lineament.datasets.image_files import folded, measure, origins
from lineament.shapes.geometry import bounding_box


class Output:
    """`file` is the scratch file to fill; a format of many files puts the others beside it."""

    def __init__(self, data: Dataset, file: Path, home: Path) -> None:
        self.file = file
        self.notes: list[str] = []
        self._stated, self._origins = data.sizes, origins(data)
        home = home.resolve()

        @cache
        def route(folder: Path) -> Path:
            try:
                return Path(os.path.relpath(folder.resolve(), home))
            except ValueError:  # on another Windows drive
                return folder.resolve()

        self._route = route

    def write(self, lines: Iterable[str], name: str | None = None) -> None:
        with self.beside(name or self.file.name).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(lines)

    def beside(self, name: str) -> Path:
        path = self.file.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def name(self, image: Path) -> str:
        """The image's path from the written file. It never starts like a spreadsheet formula."""
        name = (self._route(image.parent) / image.name).as_posix()
        if not is_text(name):
            raise LineamentError(f"A label file cannot name the image {name!r}. Rename it.")
        return f"./{name}" if name[0] in "=+-@'# " else name

    def size(self, image: Path) -> Size | None:
        """From the image, or else as the data set states it."""
        return measure(image, self._origins[image]) if image.is_file() else self._stated.get(image)

    def needed_size(self, image: Path) -> Size:
        if size := self.size(image):
            return size
        raise LineamentError(
            f"{self._origins[image]}: the image {image} is absent, and this format's coordinates depend on "
            "its size. Put it there, or skip such entries with --skip-absent (skip_absent=True)."
        )


@dataclass(frozen=True)
class Writer:
    write: Callable[[Dataset, Output], None]
    keeps: tuple[str, ...]  # of: names, mirror, boxes, hidden, curves, ignored
    keeps_label: Callable[[str, str], object]
    index: str = ""  # for a format that is a folder, the name of its main file


def is_text(text: str) -> bool:
    """Whether every format can hold it: no control character, and nothing that is not Unicode."""
    return text.isprintable() or all(
        " " <= c < "\ud800" or "\ue000" <= c < "\ufffe" or c > "\uffff" for c in text
    )


def objects_by_image(data: Dataset) -> dict[Path, list[tuple[Annotation, bool]]]:
    """Every image with its annotations, and whether each is to be ignored."""
    images: dict[Path, list[tuple[Annotation, bool]]] = {image: [] for image in data.images()}
    for ignore, annotations in ((False, data.annotations), (True, data.ignored)):
        for annotation in annotations:
            images[annotation.image].append((annotation, ignore))
    return images


def box_of(annotation: Annotation) -> Array:
    """For formats that demand a box: the object's own, or else one round its points, or else zeros."""
    if annotation.box is not None:
        return np.array(annotation.box, float)
    box = bounding_box(annotation.points).astype(float)
    box[2:] = np.maximum(box[2:], box[:2] + 1)
    return np.nan_to_num(box)


def visibility(annotation: Annotation) -> Array:
    """COCO's marks: 0 for a missing point, 1 for a hidden one, 2 for the rest."""
    return np.where(
        np.isnan(annotation.points[:, 0]), 0, 2 if annotation.hidden is None else 2 - annotation.hidden
    )


def distinct_stems(images: Iterable[Path]) -> list[str]:
    """A file stem for each: its own, with _2, _3... for repeats. They differ on any file system."""
    wanted = [image.stem.lstrip(". ") or "image" for image in images]
    taken = set(map(folded, wanted))
    last: dict[str, int] = {}
    stems = []
    for stem in wanted:
        key = folded(stem)
        number = last[key] = last.get(key, 0) + 1
        while number > 1 and f"{key}_{number}" in taken:
            number = last[key] = number + 1
        stems.append(stem if number == 1 else f"{stem}_{number}")
    return stems


@contextmanager
def adding_to(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose contents join `folder` if the block succeeds. They replace nothing."""
    target = folder.resolve()
    scratch = (target if target.is_dir() else target.parent) / f".{secrets.token_hex(6)}.partial"
    moved: list[Path] = []
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if not target.is_dir():
            scratch.rename(target)
            return
        present = {folded(path.name) for path in target.iterdir()}
        paths = list(scratch.iterdir())
        for path in paths:
            require(folded(path.name) not in present, f"{folder / path.name} exists. Name a new folder.")
        for path in paths:
            moved.append(path.rename(target / path.name))
        moved.clear()
    except OSError as error:
        raise LineamentError(f"Cannot write {folder}: {error.strerror or error}.") from error
    finally:
        for path in moved:
            path.rename(scratch / path.name)
        shutil.rmtree(scratch, ignore_errors=True)
