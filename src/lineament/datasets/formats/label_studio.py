"""Label Studio's JSON and JSON-MIN: tasks whose regions are in percent of the image.

`image_rotation` only records how the view was turned.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from lineament.core.errors import require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.datasets.builder import DatasetBuilder
from lineament.datasets.conventions import Convention
from lineament.datasets.grouping import Drawing, Mark, add_drawings, turned_box
from lineament.datasets.image_files import existing_images
from lineament.datasets.syntax.text import entry, numbers, read_json

MARK = r'"(keypointlabels|from_name)"\s*:|\A\s*\[\s*\{[^[]*"(annotations|completions)"\s*:'
CONVENTION = Convention(from_corner=True, full=100)
_SIZE = "original_width", "original_height"
_UPLOAD = re.compile(r"(.*/[0-9a-f]{8})-([^/]+)")  # an upload gets a random prefix


def read(file: Path, builder: DatasetBuilder) -> None:
    document = read_json(file)
    drawings, sizes = [], {}
    empty: dict[str, str] = {}
    for position, task in enumerate(document if isinstance(document, list) else [document], 1):
        origin = f"{file}: task {position}"
        with entry(origin, "Label Studio task"):
            if (results := _results(task, origin, builder)) is None:
                builder.skip("a task that is skipped or not labelled yet", origin)
                continue
            images = _images(task.get("data", task), results, origin)
            for index, image in enumerate(images):
                own = [result for result in results if (result.get("item_index") or 0) == index]
                drawings.append(_drawing(image, own, origin, builder))
                for result in own:
                    if "original_width" in result:
                        sizes[image] = result["original_width"], result["original_height"], origin
            if not results:
                empty |= dict.fromkeys(images, origin)

    # Users have the files that they uploaded, or those that the server keeps.
    present = existing_images({drawing.image for drawing in drawings}, builder.folders)
    for drawing in drawings:
        name = drawing.image
        if name not in present and (upload := _UPLOAD.fullmatch(name)):
            drawing.image = (
                f"{upload[1]}/{upload[2]}"  # as a folder, the prefix still tells two uploads apart
            )
        if name in sizes:
            builder.state_size(drawing.image, *sizes[name])
        if name in empty:
            builder.list_image(drawing.image, empty[name], done=True)
    add_drawings(drawings, builder)


def _results(task: dict[str, Any], origin: str, builder: DatasetBuilder) -> list[Any] | None:
    """What counts of a task: the annotation marked as true, or else the latest. Predictions never do."""
    if "data" not in task:
        regions = (item for value in task.values() if isinstance(value, list) for item in value)
        return [{**r, "value": r} for r in regions if isinstance(r, dict) and "original_width" in r] or None
    given = [
        a for a in task.get("annotations") or task.get("completions") or () if not a.get("was_cancelled")
    ]
    if len(given) > 1:
        builder.skip("a task's annotations other than the ground truth or the latest", origin)
    given.sort(key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")))
    return list(given[-1]["result"]) if given else None


def _images(data: dict[str, Any], results: list[Any], origin: str) -> list[str]:
    fields = {key: value if isinstance(value, list) else [value] for key, value in data.items()}
    paths = {key: [_path(v) for v in values if isinstance(v, str)] for key, values in fields.items()}
    found = {
        key: own
        for key, own in paths.items()
        if own and posixpath.splitext(own[0])[1].lower() in IMAGE_SUFFIXES
    }
    targets = {result["to_name"] for result in results if "to_name" in result}
    if len(found) > 1:
        found = {
            key: own for key, own in found.items() if key in (targets & found.keys() or {"image", "img"})
        }
    require(len(found) == 1, f"{origin}: cannot tell which field of its data names the image. Keep just one.")
    return found.popitem()[1]


def _path(address: str) -> str:
    if not re.match(r"\w{2,}://[\w.:@/-]|/data/", address):
        return address
    parts = urlsplit(address)
    return parse_qs(parts.query)["d"][0] if "/local-files" in parts.path else unquote(parts.path)


def _drawing(image: str, results: list[Any], origin: str, builder: DatasetBuilder) -> Drawing:
    drawing = Drawing(image)
    groups = _groups(results)
    for position, (key, kind, result, value) in enumerate(_regions(results), 1):
        at = f"{origin}, region {position}"
        names = next((v for k, v in value.items() if k.endswith("labels") and v), [""])
        if kind.startswith("keypoint"):
            require(len(names) == 1, f"{at}: this point has several labels. Keep one.")
            point = numbers((value["x"], value["y"]), at)
            drawing.points.append(Mark(str(names[0] or "point").strip(), point, at, groups.get(key, "")))
        elif kind.startswith("rectangle"):
            x, y, width, height = numbers((value[k] for k in ("x", "y", "width", "height")), at)
            (angle,) = numbers([value.get("rotation") or 0], at)
            across, down = (max(1, v) for v in numbers((result.get(key) or 1 for key in _SIZE), at))
            aspect = down / across
            box = turned_box([x, y * aspect, x + width, (y + height) * aspect], angle, (x, y * aspect))
            box[1::2] = box[1] / aspect, box[3] / aspect
            drawing.boxes.append(Mark(str(names[0]), box, at, groups.get(key, "")))
        else:
            builder.skip("a region that is neither a point nor a rectangle", at)
    return drawing


def _regions(results: list[Any]) -> Iterator[tuple[Any, str, Any, dict[str, Any]]]:
    """A region has a result for each control that describes it, all under one id."""
    merged: dict[Any, list[Any]] = {}
    for i, result in enumerate(results):
        if "original_width" in result or "x" in result.get("value", ()):
            merged.setdefault(result.get("id", i), []).append(result)
    for key, own in merged.items():
        value = {k: v for result in own for k, v in result["value"].items()}
        plain = "rectangle" if "height" in value else "keypoint" if "x" in value else ""
        kinds = [result.get("type", plain) for result in own]
        yield key, next((k for k in kinds if k.startswith(("keypoint", "rectangle"))), ""), own[0], value


def _groups(results: list[Any]) -> dict[Any, str]:
    """Regions belong together if one is nested under the other, or a relation joins them."""
    members: dict[Any, list[Any]] = {}
    for result in results:
        ends = (result.get("id"), result.get("parentID"))
        ends = (result["from_id"], result["to_id"]) if result.get("type") == "relation" else ends
        if all(ends):
            small, large = sorted((members.setdefault(end, [end]) for end in ends), key=len)
            if small is not large:
                large += small
                members |= dict.fromkeys(small, large)
    return {key: str(group[0]) for key, group in members.items()}
