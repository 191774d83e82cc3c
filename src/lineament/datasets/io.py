"""Reading and writing data sets in any format."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, check_output, replacing, spare_inputs
from lineament.datasets.builder import DatasetBuilder
from lineament.datasets.check import check_shapes
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.formats import FORMATS, WRITERS, Format
from lineament.datasets.image_files import files_in
from lineament.datasets.joining import join_datasets
from lineament.datasets.losses import within_format
from lineament.datasets.output import Output, adding_to, is_text
from lineament.datasets.syntax.text import read_text

WRITABLE_FORMATS = {name: FORMATS[name].title for name in WRITERS}
_SUFFIXES = {suffix for format in FORMATS.values() for suffix in format.suffixes}
_KNOWN = ", ".join(format.title for format in FORMATS.values())


@contextmanager
def _reporting() -> Iterator[None]:
    """Even asking whether a path exists can fail, when it is too long or not ours to see."""
    try:
        yield
    except OSError as error:
        raise LineamentError(f"Cannot use {error.filename!s:.300}: {error.strerror}.") from error


@_reporting()
def read_dataset(path: PathLike | Iterable[PathLike], *, skip_absent: bool = False) -> Dataset:
    """The annotations in a file or folder, whose format is recognised; or those of several, joined.

    Images may be absent unless the format needs their size. `skip_absent` leaves such entries out.
    """
    paths = [path] if isinstance(path, str | bytes) or not isinstance(path, Iterable) else path
    return join_datasets([_read(one, skip_absent) for one in paths])


def _read(path: Any, skip_absent: bool) -> Dataset:
    require(isinstance(path, str | os.PathLike), f"Name a label file or folder, not {path!r:.80}.")
    source = Path(path)
    require(source.exists(), f"Cannot read {source}: there is no such file or folder.")
    source, format = _find_labels(source) if source.is_dir() else (source, _recognise(source))
    if format is None:
        raise LineamentError(f"{source} holds no labels in a known format. Name one of: {_KNOWN}.")
    builder = DatasetBuilder(source, format.convention)
    format.read(source, builder)
    return builder.finish(skip_absent)


def _recognise(file: Path) -> Format | None:
    formats = [format for format in FORMATS.values() if file.suffix.lower() in format.suffixes]
    text = read_text(file) if formats else ""
    require(text or not formats, f"{file} is empty. Export the labels again, or remove it.")
    return next((format for format in formats if re.search(format.mark, text)), None)


def _find_labels(folder: Path) -> tuple[Path, Format | None]:
    """The folder, if it has a label file for each image; or else its only label file."""
    for place in filter(Path.is_dir, (folder, folder / "annotations")):
        found: list[tuple[Path, Format]] = []
        for file in files_in(place, {".pts"}, most=1) or files_in(place, _SUFFIXES):
            try:
                format = _recognise(file)
            except LineamentError:
                if file.suffix.lower() != ".txt":
                    raise
                continue
            if format and format.file_per_image:
                return place, format
            # Any text passes for a table, but in a folder a .txt file is more likely a note or a list.
            if format and (format.mark or file.suffix.lower() != ".txt"):
                found.append((file, format))
        names = ", ".join(file.name for file, _ in found[:5])
        require(len(found) < 2, f"{place} holds several label files ({names}). Name the one to read.")
        if found:
            return found[0]
    return folder, None


def format_for(path: PathLike) -> str | None:
    """The writable format that the path's suffix stands for, if any; a single file before a folder."""
    suffix = Path(path).suffix.lower().replace(".yml", ".yaml")
    named = [name for name in WRITERS if FORMATS[name].suffixes[0] == suffix]
    return min(named, key=lambda name: bool(WRITERS[name].index), default=None)


@_reporting()
def check_target(path: PathLike, format: str | None = None, *, overwrite: bool = False) -> str:
    """The format that `write_dataset` would write, or the error that it would raise. Ask before long work."""
    target, choices = Path(path), ", ".join(WRITERS)
    name = format.lower() if format else format_for(target)
    if name not in WRITERS:
        problem = (
            f"Cannot write the format {format!r}" if format else f"Cannot tell a format from the name {path}"
        )
        raise LineamentError(f"{problem}. Choose one with --to (format=): {choices}.")
    suffixes = FORMATS[name].suffixes
    if not WRITERS[name].index:
        require(not target.is_dir(), f"Cannot write {path}: it is a folder. Name a {suffixes[0]} file.")
        require(
            target.suffix.lower() in suffixes,
            f"Cannot write {path} as {name}. End its name in {suffixes[0]}.",
        )
        check_output(target, overwrite=overwrite)
        return name
    folder, index = _folder_and_index(target, name)
    require(
        folder.is_dir() or folder.suffix.lower() not in suffixes,
        f"The format {name} is a folder. Name one in place of {path}.",
    )
    require(folder.is_dir() or not os.path.lexists(folder), f"{folder} is a file. Name a new folder.")
    # Label files of the same kind would be read back as part of this set.
    old = files_in(folder, {".pts"}, most=1) if name == "pts" and folder.is_dir() else []
    for file in (*old, folder / index):
        require(not os.path.lexists(file), f"{file} exists. Name a new folder.")
    return name


def _folder_and_index(target: Path, name: str) -> tuple[Path, str]:
    if FORMATS[name].file_per_image or format_for(target) != name:
        return target, WRITERS[name].index
    return target.parent, target.name


@_reporting()
def write_dataset(
    data: Dataset, path: PathLike, format: str | None = None, *, overwrite: bool = False
) -> list[str]:
    """Write the data whole or not at all, and return a sentence for each thing that the format cannot hold.

    `format` is a key of WRITABLE_FORMATS; by default the suffix decides. `overwrite` lets a single file
    replace an older one, though never the data's own source. Folders are only ever added to.
    """
    target = Path(path)
    spare_inputs([target], input_files(data))
    name = check_target(target, format, overwrite=overwrite)
    check_shapes(data)
    for point in data.layout.names:
        require(
            point.strip() and is_text(point), f"A label file cannot hold the point name {point!r}. Rename it."
        )
    shape = len(data.layout), data.layout.dimensions
    used = {a.image for a in (*data.annotations, *data.ignored)}
    data = replace(
        data,
        annotations=tuple(_tidy(a, shape) for a in data.annotations),
        ignored=tuple(_tidy(a, shape) for a in data.ignored),
        backgrounds=tuple(Path(image) for image in dict.fromkeys(data.backgrounds) if image not in used),
    )
    data, notes = within_format(data, WRITERS[name], FORMATS[name].title)
    with _staged(target, name, overwrite) as (file, final):
        output = Output(data, file, final)
        WRITERS[name].write(data, output)
    absent = [f"Could not copy {output.absent} absent images; their labels are written."]
    return notes + output.notes + absent * bool(output.absent)


def input_files(data: Dataset) -> Iterator[Path]:
    """The data's label files and images, which no output may replace."""
    named = {*data.joined, data.source, *(a.origin.rpartition(":")[0] for a in data.annotations)} - {""}
    for source in named:
        yield from files_in(Path(source), _SUFFIXES) if os.path.exists(source) else ()  # noqa: PTH110
    yield from map(Path, data.images())


def _tidy(a: Annotation, shape: tuple[int, int]) -> Annotation:
    """The annotation as a reader would have made it: a point or a box is whole or missing."""
    points = np.array(a.points, np.float32).reshape(shape)
    points[np.isnan(points).any(1)] = np.nan
    box = a.box if a.box is not None and np.isfinite(a.box).all() else None
    return Annotation(Path(a.image), points, box, a.labels, a.origin, a.hidden, a.curves)


@contextmanager
def _staged(target: Path, name: str, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    """The scratch file to fill, and the file that it will become."""
    if WRITERS[name].index:
        folder, index = _folder_and_index(target, name)
        with adding_to(folder) as scratch:
            yield scratch / index, folder / index
    else:
        with replacing(target, overwrite=overwrite) as file:
            yield file, target
