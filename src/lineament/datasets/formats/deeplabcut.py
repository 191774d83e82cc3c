"""DeepLabCut's CollectedData CSV: header rows for scorer, individuals (if several), bodyparts and coords."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lineament.core.errors import LineamentError, require
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.dataset import Dataset
from lineament.datasets.output import Output, Writer, distinct_stems, objects_by_image
from lineament.datasets.syntax.tables import Table, column_key, csv_lines
from lineament.datasets.syntax.text import entry, rounded, shown
from lineament.datasets.syntax.yaml import read_yaml

MARK = r'(?mi)^[" ]*(bodyparts|coords)[" ]*[,;\t|]'
PROJECT_MARK = r"(?m)^(multianimal)?bodyparts:"
_SCENE = "single"  # the individual that holds the points which belong to no animal
_SCORER = "lineament"
_LIKELY = 0.6  # DeepLabCut's own default for trusting a prediction

# For each image, repeat and individual: where it is named, and each body part's x, y, x, y... by scorer.
_Objects = dict[tuple[str, int, str], tuple[str, dict[str, list[float]]]]


def read_project(config: Path, builder: DatasetBuilder) -> None:
    files = sorted(config.parent.glob("labeled-data/*/CollectedData*.*"))
    for file in files:
        if file.suffix == ".h5" and file.with_suffix(".csv") not in files:
            builder.skip("an .h5 file that has no CSV beside it", str(file))
    _read([file for file in files if file.suffix == ".csv"], builder)


def read(file: Path, builder: DatasetBuilder) -> None:
    above = file.parent.resolve().parent
    if above.name == "labeled-data":
        builder.folders.insert(0, above.parent)
    _read([file], builder)


def _read(files: Iterable[Path], builder: DatasetBuilder) -> None:
    objects: _Objects = {}
    for file in files:
        _gather(file, objects, builder)
    shared = []
    for (image, _, animal), (origin, parts) in objects.items():
        if any(len(places) > 2 for places in parts.values()):
            shared.append(origin)
            parts = {name: [sum(p[i::2]) * 2 / len(p) for i in (0, 1)] for name, p in parts.items()}
        if not parts:
            builder.list_image(image, origin)
        else:
            labels = {"individual": animal} if animal else {}
            values = [value for place in parts.values() for value in place]
            builder.add(Entry(image, origin, values, labels=labels, names=list(parts)))
    if shared:
        builder.notes.append(f"{shared[0]}: took the mean of several scorers' points ({len(shared)} in all).")


def _gather(file: Path, objects: _Objects, builder: DatasetBuilder) -> None:
    titles = ("scorer", "individuals", "bodyparts")
    table = Table(file, lambda row: len(row) > 2 and column_key(row[0]) in titles, "bodyparts")
    rows = iter(table)
    header = {column_key(table.header[0]): table.header}
    for _, row in rows:
        header[column_key(row[0])] = row
        if "coords" in header or len(header) > 3:
            break
    require(
        {"bodyparts", "coords"} <= header.keys(),
        f"{table.origin}: a bodyparts or coords row is absent. Add it.",
    )
    # Only the header ties a column to its point: a merged or sorted table has them in any order.
    columns: dict[tuple[str, ...], dict[str, int]] = {}
    for i, axis in enumerate(map(str.lower, header["coords"])):
        if axis in ("x", "y", "likelihood"):
            key = tuple(header[title][i] if title in header else "" for title in titles)
            if columns.setdefault(key, {}).setdefault(axis, i) != i:
                raise LineamentError(f"{table.origin}: {shown(key[2])} has {axis} twice. Remove one.")
    require(columns, f"{table.origin}: the coords row has no x and y. Add them.")
    for (_, _, part), axes in columns.items():
        require({"x", "y"} <= axes.keys(), f"{table.origin}: {shown(part)} lacks its x or its y. Add it.")
    path_columns = min(i for axes in columns.values() for i in axes.values())
    if {animal for _, animal, _ in columns} > {_SCENE}:
        columns = {key: axes for key, axes in columns.items() if key[1] != _SCENE}
        builder.skip("the body parts that belong to no animal", table.origin)
    builder.names = list(dict.fromkeys([*builder.names, *(part for _, _, part in columns)]))
    order = [axes[axis] for axes in columns.values() for axis in "xy"]
    doubts = [axes.get("likelihood") for axes in columns.values()]
    repeats: Counter[str] = Counter()  # a further row of one image is a further object
    for origin, row in rows:
        image = "/".join(filter(None, row[:path_columns])).replace("\\", "/")
        repeats[image] += 1
        values = table.numbers([row[i] for i in order], origin)
        for (_, animal, part), x, y, doubt in zip(columns, values[::2], values[1::2], doubts, strict=True):
            parts = objects.setdefault((image, repeats[image], animal), (origin, {}))[1]
            if doubt is not None and table.numbers([row[doubt]], origin)[0] < _LIKELY:
                builder.skip(f"a predicted point whose likelihood is under {_LIKELY}", origin)
            elif not (math.isnan(x) and math.isnan(y)):
                parts.setdefault(part, []).extend((x, y))


def _write(data: Dataset, output: Output) -> None:
    """A folder for a project's labeled-data, with the copies of the images that its labelling tool needs."""
    folder, images = output.target.parent.resolve(), objects_by_image(data)
    scorer, animals = _project(folder.parent.parent / "config.yaml")
    most = max(map(len, images.values()), default=0)
    require(
        most <= len(animals) or not animals,
        f"An image has {most} objects, and the project only {len(animals)} individuals. Add some.",
    )
    animals = animals or [f"individual{k + 1}" for k in range(most if most > 1 else 0)]
    columns = [
        (animal, part, axis) for animal in animals or [""] for part in data.layout.names for axis in "xy"
    ]
    titles = zip(("individuals", "bodyparts", "coords"), zip(*columns, strict=True), strict=True)
    rows: list[list[Any]] = [["scorer", *[scorer] * len(columns)]]
    rows += [[title, *cells] for title, cells in titles if animals or title != "individuals"]
    for stem, (image, objects) in zip(distinct_stems(images), images.items(), strict=True):
        # Its tools do not turn a picture as its EXIF tag says.
        upright = not (header := output.header(image)) or header.orientation == 1
        name = output.copy(image, stem, {".png", ".jpg", ".jpeg"} if upright else ())
        values = [value for own, _ in objects for point in rounded(own.points) for value in point]
        rows.append([f"labeled-data/{folder.name}/{name}", *values, *[""] * (len(columns) - len(values))])
    output.write(csv_lines(rows), f"CollectedData_{scorer}.csv")


def _project(config: Path) -> tuple[str, list[str]]:
    """The scorer and the individuals, without which DeepLabCut would pass the labels over."""
    if not config.is_file():
        return _SCORER, []
    with entry(config, "DeepLabCut project"):
        settings = read_yaml(config)
        scorer = str(settings.get("scorer") or _SCORER)
        several = settings.get("multianimalproject", "").lower() == "true"
        require(re.fullmatch(r"[\w .-]+", scorer), f"{config}: the scorer cannot be part of a file's name.")
        return scorer, list(map(str, settings["individuals"] if several else []))


WRITER = Writer(_write, ("names", "backgrounds"), lambda *_: False, index=f"CollectedData_{_SCORER}.csv")
