"""Ultralytics' YOLO pose: a YAML file, and labels/ beside images/. Coordinates are shares of the image."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.core.layouts import MAX_POINTS, Layout
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.conventions import Convention
from lineament.datasets.dataset import Dataset
from lineament.datasets.image_files import files_in, folded
from lineament.datasets.output import Output, Writer, box_of, distinct_stems, objects_by_image, visibility
from lineament.datasets.syntax.text import entry, numbers, read_lines, rounded
from lineament.datasets.syntax.yaml import read_yaml

MARK = r"\bkpt_shape\b"
CONVENTION = Convention(from_corner=True, full=1)
_SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {**{s: s for s in _SPLITS}, "valid": "val", "validation": "val", "default": "train"}
_LIKELY = 0.5  # in saved predictions the third value is a confidence
_MARGIN = 0.01  # Ultralytics drops an image that has a value further outside 0 to 1
_OPENED = {
    ".avif",
    ".bmp",
    ".heic",
    ".heif",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
}  # by Ultralytics
_MISSING = np.nan, np.nan
_UNNAMED = "object"  # the class of data that has none


def _by_class(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {str(i): item for i, item in enumerate(value or ())}


def _labels_of(folder: Path) -> Path:
    head, found, tail = f"{folder.as_posix()}/".rpartition("/images/")
    return Path(f"{head}/labels/{tail}") if found else folder


def _pairs(place: Path) -> Iterator[tuple[str, Path | None]]:
    """Each image of a folder, or of a file that lists them, with its label file."""
    if place.is_file():
        for _, line in read_lines(place):
            name = line.replace("\\", "/")
            # CVAT starts each line with data/, and other lists have the folders of another computer.
            ends = (name, name.removeprefix("data/"), "images/" + name.rpartition("/images/")[2])
            tried = [
                (image := place.parent / end, _labels_of(image.parent) / f"{image.stem}.txt") for end in ends
            ]
            found = (pair for wanted in (1, 0) for pair in tried if os.path.isfile(pair[wanted]))  # noqa: PTH113
            image, label = next(found, tried[0])
            yield str(image), label if os.path.isfile(label) else None  # noqa: PTH113 (never raises)
        return
    labels = _labels_of(place)
    folders = {os.path.relpath(folder, root) for root in (place, labels) for folder, _, _ in os.walk(root)}
    for folder in sorted(folders):
        files = {folded(file.stem): file for file in files_in(labels / folder, {".txt"}) if file.is_file()}
        unused = dict(files)
        for image in files_in(place / folder, IMAGE_SUFFIXES) if (place / folder).is_dir() else ():
            if folded(image.stem) in files and not unused.pop(folded(image.stem), None):
                raise LineamentError(
                    f"{files[folded(image.stem)]} could be for two images. Move {image} away."
                )
            yield str(image), files.get(folded(image.stem))
        yield from ((str(place / folder / f.stem), f) for f in unused.values() if f.name != "classes.txt")


def _places(file: Path, settings: dict[str, Any], builder: DatasetBuilder) -> dict[Path, str]:
    """The folder or list of each split. The written root is often that of another computer."""
    home, root = file.parent.resolve(), settings.get("path", "").replace("\\", "/")
    places: dict[Path, str] = {}
    for key, given in settings.items():
        # CVAT names a split after its subset, and gives each a list.
        listed = isinstance(given, str) and given.lower() == f"{key.lower()}.txt"
        if not (split := _SPLIT_NAMES.get(key.lower(), key * listed)):
            continue
        for name in [given] if isinstance(given, str) else given:
            if name in ("", "null", "~"):
                continue
            name = name.replace("\\", "/")
            tried = (
                home / root / name,
                home / name,
                home / name.removeprefix("../"),
                home.parent / root / name,
            )
            paths = (Path(os.path.normpath(path)) for path in tried)
            if place := next((p for p in paths if p.exists() or _labels_of(p).is_dir()), None):
                places[place] = split if split == "train" else places.get(place, split)
            else:
                require(
                    split != "train", f"{file}: cannot find the folder {name!r:.200}. Correct path or train."
                )
                builder.skip(f"the split {split}, whose folder is absent", str(file))
    return dict(sorted(places.items(), key=lambda item: item[1] != "train"))


def read(file: Path, builder: DatasetBuilder) -> None:
    settings = read_yaml(file)
    with entry(file, "YOLO pose file"):
        count, width = map(int, settings["kpt_shape"])
        require(
            0 < count <= MAX_POINTS and width in (2, 3),
            f"{file}: give kpt_shape as [points, 2] or [points, 3].",
        )
        classes = {key: name.strip() for key, name in _by_class(settings.get("names")).items()}
        lists = {tuple(names) for names in _by_class(settings.get("kpt_names")).values()}
        require(len(lists) < 2, f"{file}: its classes have different points. Export one at a time.")
        builder.names = lists.pop() if lists else Layout.numbered(count).names
        require(len(builder.names) == count, f"{file}: kpt_names must have {count} names, as kpt_shape says.")
        if settings.get("flip_idx", "") not in ("", "null", []):
            builder.mirror = [int(i) for i in settings["flip_idx"]]
        places = _places(file, settings, builder)
    splits = len(set(places.values())) > 1
    if splits:
        builder.notes.append(f"{file}: read its splits as one set; the label 'split' tells them apart.")
    seen = set()
    for place, split in places.items():
        for image, label in _pairs(place):
            if image in seen:
                continue
            seen.add(image)
            if not label:
                builder.skip("an image without a label file; an empty one would make it a background", image)
                continue
            builder.list_image(image, str(file), done=True)
            for origin, line in read_lines(label):
                found = _entry(image, numbers(line.split(), origin), count, width, origin)
                key = f"{float(line.split(maxsplit=1)[0]):g}"
                labels = {"category": classes.get(key, key), "split": split if splits else _UNNAMED}
                found.labels = {key: value for key, value in labels.items() if value != _UNNAMED}
                builder.add(found)


def _entry(image: str, values: list[float], count: int, width: int, origin: str) -> Entry:
    if len(values) not in (5, 5 + count * width):
        raise LineamentError(
            f"{origin}: the line has {len(values)} values, but kpt_shape asks for {5 + count * width}. "
            "Give the class, the box and every point."
        )
    _, x, y, w, h = values[:5]
    xs, ys, marks = values[5::width], values[6::width], values[7::3] if width == 3 else []
    pairs = list(zip(xs, ys, strict=True))
    placed = [mark >= _LIKELY for mark in marks] or [not (min(pair) < 0 or pair == (0, 0)) for pair in pairs]
    points = [v for pair, there in zip(pairs, placed, strict=True) for v in (pair if there else _MISSING)]
    box = (x - w / 2, y - h / 2, x + w / 2, y + h / 2) if w or h else None
    return Entry(image, origin, points, box, hidden=[mark == 1 for mark in marks])


def _write(data: Dataset, output: Output) -> None:
    images = objects_by_image(data)
    kinds = dict.fromkeys(a.labels.get("category", _UNNAMED) for a in data.annotations) or {_UNNAMED: None}
    classes = {name: i for i, name in enumerate(kinds)}
    splits, outside = set(), 0
    for stem, (image, objects) in zip(distinct_stems(images), images.items(), strict=True):
        split = objects[0][0].labels.get("split", "train") if objects else "train"
        splits.add(split)
        lines = []
        for upright, _ in objects:
            a = output.counted(replace(upright, box=tuple(box_of(upright))), CONVENTION)
            beyond = (abs(a.points - 0.5) > 0.5 + _MARGIN - 1e-6).any(1)
            a.points[beyond] = np.nan
            outside += int(beyond.sum())
            low, high = box_of(a).reshape(2, 2).clip(0, 1)
            box = rounded([*(low + high) / 2, *(high - low)], 8)
            rows = zip(rounded(np.nan_to_num(a.points), 8), visibility(a).tolist(), strict=True)
            words = [
                classes[a.labels.get("category", _UNNAMED)],
                *box,
                *(v for p, mark in rows for v in (*p, mark)),
            ]
            lines.append(" ".join(map(str, words)) + "\n")
        if image not in data.unconfirmed or objects:
            output.write(lines, f"labels/{split}/{stem}.txt")
        # The format has no image paths, only this pair of folders.
        output.copy(image, f"images/{split}/{stem}", _OPENED)
    first = next((split for split in _SPLITS if split in splits), "train")
    settings = {
        **{s: f"images/{s if s in splits else first}" for s in _SPLITS if s in splits or s != "test"},
        "kpt_shape": [len(data.layout), 3],
        **({"flip_idx": list(data.layout.mirror)} if data.layout.mirror else {}),
        "names": {i: name for name, i in classes.items()},
        "kpt_names": {i: list(data.layout.names) for i in classes.values()},
    }
    output.write([yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)])
    if outside:
        output.notes.append(
            f"Dropped {outside} points outside their images, for which Ultralytics would skip the image."
        )


WRITER = Writer(
    _write,
    ("names", "mirror", "boxes", "hidden", "backgrounds"),
    lambda key, value: key == "category" or (key == "split" and value in _SPLITS),
    index="data.yaml",
)
