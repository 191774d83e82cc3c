"""What a writer is given: files to fill, and the images as seen from where those files will stand."""

import os
import shutil
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.files import hidden, locking, writing
from lineament.core.images import read_rgb
from lineament.core.types import Array
from lineament.datasets.conventions import Convention, as_written
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.image_files import Header, folded, origins, read_header
from lineament.shapes.geometry import bounding_box

_SAME_AS = {".jpe": ".jpg", ".jfif": ".jpg", ".hif": ".heif"}


class Output:
    """`file` is the scratch file that becomes `target`; a format of many files puts the others beside it."""

    def __init__(self, data: Dataset, file: Path, target: Path) -> None:
        self.file, self.target = file, target
        self.notes: list[str] = []
        self.absent = 0  # images that could not be copied
        self._stated, self._origins = data.sizes, origins(data)
        home = target.parent.resolve()

        @cache
        def route(folder: Path) -> Path:
            try:
                return Path(os.path.relpath(folder.resolve(), home))
            except ValueError:  # on another Windows drive
                return folder.resolve()

        self._route = route
        self._headers: dict[Path, Header | None] = {}

    def write(self, lines: Iterable[str], name: str | None = None) -> None:
        with self.beside(name or self.file.name).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(lines)

    def beside(self, name: str) -> Path:
        path = self.file.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def copy(self, image: Path, stem: str, kept: Container[str]) -> str:
        """Put the image beside the file, as PNG unless its suffix is `kept`, and return the copy's name."""
        suffix = _SAME_AS.get(image.suffix.lower(), image.suffix)
        if not image.is_file():
            self.absent += 1
        elif suffix.lower() in kept:
            shutil.copyfile(image, self.beside(stem + suffix))
        else:
            read_rgb(image).save(self.beside(stem + (suffix := ".png")))
        return stem + suffix

    def name(self, image: Path) -> str:
        """The image's path from the written file. It never starts like a spreadsheet formula."""
        name = (self._route(image.parent) / image.name).as_posix()
        if not is_text(name):
            raise LineamentError(f"A label file cannot name the image {name!r}. Rename it.")
        return f"./{name}" if name[0] in "=+-@'# " else name

    def header(self, image: Path) -> Header | None:
        """From the image, or else as the data set states it."""
        if image not in self._headers:
            stated = Header(self._stated[image]) if image in self._stated else None
            self._headers[image] = read_header(image, self._origins[image]) if image.is_file() else stated
        return self._headers[image]

    def counted(self, annotation: Annotation, convention: Convention) -> Annotation:
        """The annotation as this convention counts."""
        image, header = annotation.image, None
        with suppress(*[LineamentError] * (not convention.needs_size)):
            header = self.header(image)
        if not header and convention.needs_size:
            raise LineamentError(
                f"{self._origins[image]}: the image {image} is absent, and this format's coordinates depend "
                "on its size. Put it there, or skip such entries with --skip-absent (skip_absent=True)."
            )
        return as_written(annotation, convention.to_pixels(*header or Header((1, 1))), convention.upward)


@dataclass(frozen=True)
class Writer:
    write: Callable[[Dataset, Output], None]
    keeps: tuple[str, ...]  # of: names, mirror, boxes, hidden, curves, ignored, backgrounds, z
    keeps_label: Callable[[str, str], object]
    index: str = ""  # for a format that is a folder, the name of its main file


def is_text(text: str) -> bool:
    """Whether every format can hold it: no control character, and nothing that is not Unicode."""
    return text.isprintable() or all(
        " " <= c < "\ud800" or "\ue000" <= c < "\ufffe" or c > "\uffff" for c in text
    )


def few(images: Sequence[Path]) -> str:
    """The first names, for a message."""
    more = f" and {len(images) - 5:,} more" * (len(images) > 5)
    return ", ".join(image.name for image in images[:5]) + more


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
    box = bounding_box(annotation.points[:, :2]).astype(float)
    box[2:] = np.maximum(box[2:], box[:2] + 1)
    return np.nan_to_num(box)


def visibility(annotation: Annotation) -> Array:
    """COCO's marks: 0 for a missing point, 1 for a hidden one, 2 for the rest."""
    return np.where(
        np.isnan(annotation.points[:, 0]), 0, 2 if annotation.hidden is None else 2 - annotation.hidden
    )


def distinct_stems(images: Iterable[Path], taken: Iterable[str] = ()) -> list[str]:
    """A file stem for each: its own, with _2, _3... for repeats. They differ on any file system."""
    wanted = [image.stem.lstrip(". ") or "image" for image in images]
    last = dict.fromkeys(map(folded, taken), 1)
    taken = {*last, *map(folded, wanted)}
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
    # In a folder that exists, everything stays inside it: the one above may not be ours to write.
    place = target / "labels" if target.is_dir() else target
    scratch = hidden(place, "adding")
    moved: list[Path] = []
    with locking(place, shown_as=folder), writing(folder):
        try:
            shutil.rmtree(scratch, ignore_errors=True)  # of a run that was killed
            scratch.mkdir()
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
        finally:
            for path in moved:
                path.rename(scratch / path.name)
            shutil.rmtree(scratch, ignore_errors=True)
