"""COCO keypoints: x, y, v for each point, with v = 0 missing and v = 1 hidden; boxes are x, y, w, h."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.output import Output, Writer, box_of, visibility
from lineament.datasets.syntax.tables import is_set
from lineament.datasets.syntax.text import MAX_COORDINATE, entry, numbers, read_json, rounded, shown

MARK = r'"annotations"\s*:'
_UNNAMED = "object"  # the category of data that has none


def _split(file: Path) -> str:
    """person_keypoints_val2017.json describes the folder val2017."""
    return file.stem.rpartition("_")[2]


def read(file: Path, builder: DatasetBuilder) -> None:
    split, above = _split(file), file.parent / ".."
    builder.folders[1:1] = [above / "images" / split, above / split, file.parent / split]
    builder.folders.append(file.parent / "data")
    # Any other folder's parent is no part of the set, and may hold a namesake.
    if re.search("(?i)ann|label|json|coco", file.parent.resolve().name):
        builder.folders += [above, above / "data"]
    document = read_json(file, _compact)
    with entry(file, "COCO file"):
        images: dict[str, str] = {}
        for image in document["images"]:
            key, name = str(image["id"]), image["file_name"]
            origin = f"{file}: image {shown(key)}"
            require(images.setdefault(key, name) == name, f"{origin}: two images have this id. Renumber one.")
            builder.list_image(name, origin)
            builder.state_size(name, image.get("width"), image.get("height"), origin)
        categories = {str(category["id"]): category for category in document.get("categories", ())}
        posed = {str(a.get("category_id")) for a in document["annotations"] if a.get("keypoints")}
        lists = {
            tuple(map(str, categories.get(key, {}).get("keypoints") or ())) for key in posed or categories
        }
        require(len(lists - {()}) < 2, f"{file}: its categories have different points. Export one at a time.")
        builder.names = max(lists, default=())

        for position, annotation in enumerate(document["annotations"], 1):
            known_as = f" (id {annotation['id']!r:.30})" if "id" in annotation else ""
            origin = f"{file}: annotation {position}{known_as}"
            with entry(origin, "annotation"):
                key, category = str(annotation["image_id"]), str(annotation.get("category_id"))
                require(key in images, f"{origin}: no image has the id {shown(key)}. List it under images.")
                found = _entry(images[key], annotation, origin)
                if "face_kpts" in annotation:
                    builder.skip("COCO-WholeBody's points of face, hands and feet", origin)
                if (name := str(categories.get(category, {}).get("name") or _UNNAMED).strip()) != _UNNAMED:
                    found.labels = {**found.labels, "category": name}
                if category in posed or found.ignore or not posed:
                    builder.add(found)
                else:
                    builder.skip("an object of a category without points", origin)


def _compact(item: dict[str, Any]) -> dict[str, Any]:
    """While the file is parsed, numbers become an array, which takes an eighth of a list's memory."""
    if "image_id" in item and isinstance(given := item.get("keypoints"), list):
        with suppress(TypeError, ValueError, OverflowError):  # _entry names the fault
            if min(given) >= -MAX_COORDINATE and max(given) <= MAX_COORDINATE:
                item["keypoints"] = array("f", given)
    return item


def _entry(image: str, annotation: dict[str, Any], origin: str) -> Entry:
    given = annotation.get("keypoints") or []
    if len(given) % 3 or not isinstance(given, list | array):
        raise LineamentError(f"{origin}: keypoints has {len(given)} values. Give x, y and v for each point.")
    marks, points = numbers(given[2::3], origin), list(given)
    del points[2::3]
    for i in (i for i, mark in enumerate(marks) if not mark > 0):
        points[2 * i : 2 * i + 2] = np.nan, np.nan
    x, y, width, height = numbers(annotation.get("bbox") or (0, 0, 0, 0), origin)
    labels = {key: str(value) for key, value in (annotation.get("attributes") or {}).items()}
    return Entry(
        image,
        origin,
        numbers(points, origin) if isinstance(given, list) else points,
        (x, y, x + width, y + height) if width or height else None,
        labels,
        [mark == 1 for mark in marks],
        ignore=is_set(annotation.get("iscrowd")) or is_set(annotation.get("ignore")),
    )


def _write(data: Dataset, output: Output) -> None:
    objects = (*data.annotations, *data.ignored)
    images = {image: i for i, image in enumerate(data.images(), 1)}
    kinds = dict.fromkeys(a.labels.get("category", _UNNAMED) for a in objects) or {_UNNAMED: None}
    categories = {name: i for i, name in enumerate(kinds, 1)}
    sizes = {
        image: data.sizes.get(image) or ((header := output.header(image)) and header.size) or None
        for image in images
    }
    if absent := sum(size is None for size in sizes.values()):
        output.notes.append(f"Left out the width and height of {absent} images, which are absent.")

    names = {image: output.name(image) for image in images}
    # In COCO's own layout of folders, other tools start from that of the images, and refuse a way up.
    for start in (f"../images/{_split(output.target)}/", "../images/"):
        if output.target.parent.name == "annotations" and all(n.startswith(start) for n in names.values()):
            names = {image: name.removeprefix(start) for image, name in names.items()}

    def annotation(i: int, a: Annotation) -> dict[str, Any]:
        x1, y1, x2, y2 = box_of(a)
        marks = visibility(a).tolist()
        labels = dict(a.labels)
        return {
            "id": i + 1,
            "image_id": images[a.image],
            "category_id": categories[labels.pop("category", _UNNAMED)],
            "keypoints": [
                v for p, m in zip(rounded(np.nan_to_num(a.points)), marks, strict=True) for v in (*p, m)
            ],
            "num_keypoints": len(marks) - marks.count(0),
            "bbox": rounded([x1, y1, x2 - x1, y2 - y1]),
            "segmentation": [],
            "area": rounded((x2 - x1) * (y2 - y1)),
            "iscrowd": int(i >= len(data)),
            **({"attributes": labels} if labels else {}),
        }

    output.write(
        _json_lines(
            categories=(
                {"id": i, "name": name, "supercategory": "", "keypoints": data.layout.names, "skeleton": []}
                for name, i in categories.items()
            ),
            images=(
                {"id": i, "file_name": names[image]}
                | dict(zip(("width", "height"), sizes[image] or (), strict=False))
                for image, i in images.items()
            ),
            annotations=(annotation(i, a) for i, a in enumerate(objects)),
        )
    )


def _json_lines(**sections: Iterable[dict[str, Any]]) -> Iterator[str]:
    """One item a line, so that the file is never whole in memory."""
    yield '{"info": {}, "licenses": []'
    for name, items in sections.items():
        yield f',\n"{name}": ['
        yield from (("," if i else "") + "\n" + json.dumps(item) for i, item in enumerate(items))
        yield "]"
    yield "}\n"


WRITER = Writer(_write, ("names", "boxes", "hidden", "ignored", "backgrounds"), lambda key, value: True)
