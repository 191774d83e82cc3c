"""Ultralytics' YOLO pose: a YAML file, and labels/ beside images/. Coordinates are shares of the image."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.core.layouts import MAX_POINTS, Layout
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.dataset import Dataset
from lineament.datasets.image_files import files_in, folded
from lineament.datasets.output import Output, Writer, box_of, distinct_stems, objects_by_image, visibility
from lineament.datasets.syntax.text import entry, numbers, read_lines, read_text, rounded

MARK = r"\bkpt_shape\b"
_MAX_YAML = 10**6
_SPLITS = ("train", "val", "test")
_MISSING = np.nan, np.nan
_UNNAMED = "object"  # the class of data that has none


def _settings(file: Path) -> Any:
    try:
        # This loader makes only text, lists and mappings, and never multiplies an alias.
        return yaml.load(read_text(file, _MAX_YAML), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise LineamentError(f"{file}:{line}: broken YAML. Correct it.") from error


def _by_class(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {str(i): item for i, item in enumerate(value or ())}


def _labels_of(folder: Path) -> Path:
    head, found, tail = f"{folder.as_posix()}/".rpartition("/images/")
    return Path(f"{head}/labels/{tail}") if found else folder


def _pairs(place: Path) -> Iterator[tuple[str, Path | None]]:
    """Each image of a folder, or of a file that lists them, with its label file."""
    if place.is_file():
        for _, line in read_lines(place):
            image = place.parent / line.replace("\\", "/")
            label = _labels_of(image.parent) / f"{image.stem}.txt"
            yield str(image), label if label.is_file() else None
        return
    labels = _labels_of(place)
    folders = {os.path.relpath(folder, root) for root in (place, labels) for folder, _, _ in os.walk(root)}
    for folder in sorted(folders):
        files = {folded(file.stem): file for file in files_in(labels / folder, {".txt"}) if file.is_file()}
        unused = dict(files)
        for image in files_in(place / folder, IMAGE_SUFFIXES) if (place / folder).is_dir() else ():
            unused.pop(folded(image.stem), None)
            yield str(image), files.get(folded(image.stem))
        yield from ((str(place / folder / f.stem), f) for f in unused.values() if f.name != "classes.txt")


def _places(file: Path, settings: dict[str, Any], builder: DatasetBuilder) -> dict[Path, str]:
    """The folder or list of each split. The written root is often that of another computer."""
    home, root = file.parent.resolve(), settings.get("path", "").replace("\\", "/")
    places: dict[Path, str] = {}
    for split in _SPLITS:
        given = settings.get(split, "")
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
                places.setdefault(place, split)
            else:
                require(
                    split != "train", f"{file}: cannot find the folder {name!r:.200}. Correct path or train."
                )
                builder.skip(f"the split {split}, whose folder is absent", str(file))
    return places


def read(file: Path, builder: DatasetBuilder) -> None:
    settings = _settings(file)
    builder.to_pixels = np.multiply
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
            builder.list_image(image, str(file))
            for origin, line in read_lines(label) if label else ():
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
    placed = [mark > 0 for mark in marks] or [not (min(pair) < 0 or pair == (0, 0)) for pair in pairs]
    points = [v for pair, there in zip(pairs, placed, strict=True) for v in (pair if there else _MISSING)]
    box = (x - w / 2, y - h / 2, x + w / 2, y + h / 2) if w or h else None
    return Entry(image, origin, points, box, hidden=[mark == 1 for mark in marks])


def _write(data: Dataset, output: Output) -> None:
    images = objects_by_image(data)
    kinds = dict.fromkeys(a.labels.get("category", _UNNAMED) for a in data.annotations) or {_UNNAMED: None}
    classes = {name: i for i, name in enumerate(kinds)}
    splits, absent, outside = set(), 0, 0
    for stem, (image, objects) in zip(distinct_stems(images), images.items(), strict=True):
        split = objects[0][0].labels.get("split", "train") if objects else "train"
        splits.add(split)
        size = np.array(output.needed_size(image)) if objects else np.ones(2)
        lines = []
        for a, _ in objects:
            low, high = box_of(a).reshape(2, 2) / size
            points = np.nan_to_num(a.points / size)
            outside += bool(abs(points - 0.5).max() > 0.51)
            box = rounded([*(low + high) / 2, *(high - low)], 8)
            rows = zip(rounded(points, 8), visibility(a).tolist(), strict=True)
            words = [
                classes[a.labels.get("category", _UNNAMED)],
                *box,
                *(v for p, mark in rows for v in (*p, mark)),
            ]
            lines.append(" ".join(map(str, words)) + "\n")
        output.write(lines, f"labels/{split}/{stem}.txt")
        # The format has no image paths, only this pair of folders.
        if image.is_file():
            shutil.copyfile(image, output.beside(f"images/{split}/{stem}{image.suffix}"))
        else:
            absent += 1
    first = next((split for split in _SPLITS if split in splits), "train")
    settings = {
        **{s: f"images/{s if s in splits else first}" for s in _SPLITS if s in splits or s != "test"},
        "kpt_shape": [len(data.layout), 3],
        **({"flip_idx": list(data.layout.mirror)} if data.layout.mirror else {}),
        "names": {i: name for name, i in classes.items()},
        "kpt_names": {i: list(data.layout.names) for i in classes.values()},
    }
    output.write([yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)])
    if absent:
        output.notes.append(f"Left {absent} absent images out of images/; their labels are written.")
    if outside:
        output.notes.append(
            f"{outside} objects keep points outside the image; Ultralytics skips such images."
        )


WRITER = Writer(
    _write,
    ("names", "mirror", "boxes", "hidden"),
    lambda key, value: key == "category" or (key == "split" and value in _SPLITS),
    index="data.yaml",
)
