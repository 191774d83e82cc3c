"""CVAT for images: skeletons, or points with boxes beside them."""

import math
from functools import cache
from pathlib import Path

from lineament.core.errors import LineamentError, require
from lineament.datasets.builder import DatasetBuilder
from lineament.datasets.grouping import Drawing, Mark, add_drawings, turned_box
from lineament.datasets.image_files import folded
from lineament.datasets.syntax.tables import is_set
from lineament.datasets.syntax.text import entry, numbers
from lineament.datasets.syntax.xml import Element, read_xml

MARK = r"<annotations\b"


def read(file: Path, builder: DatasetBuilder) -> None:
    drawings: list[Drawing] = []
    builder.folders.append(file.parent / "data")
    has_folder = cache(
        lambda name: any(folded(name) == folded(p.name) for f in builder.folders for p in f.glob("*/"))
    )
    declared: dict[str, list[str]] = {}  # the labels under each skeleton, and under "" the others
    skeletons: set[str] = set()
    own_subset = [""]

    def labels(element: Element) -> None:
        for label in element.all("label"):
            declared.setdefault(label.text("parent"), []).append(label.text("name"))

    def subset(element: Element) -> None:
        """A task has one for all its images."""
        own_subset[:] = [element.text()]

    def track(element: Element) -> None:
        raise LineamentError(
            f"{element.origin}: this is a video export. Export as 'CVAT for images' instead."
        )

    def image(element: Element) -> None:
        given = element.attributes
        name = given["name"]
        # A project's subsets have a folder each, and may repeat a name.
        if has_folder(folder := given.get("subset", own_subset[0])):
            name = f"{folder}/{name}"
        builder.state_size(name, given.get("width"), given.get("height"), element.origin)
        drawings.append(drawing := Drawing(name))
        shapes = [shape for shape in element.children if shape.tag != "tag"]
        if not shapes:
            builder.list_image(name, element.origin)
        for i, shape in enumerate(shapes):
            with entry(shape.origin, f"<{shape.tag}>"):
                group = shape.attributes.get("group_id", "").lstrip("0")
                if shape.tag != "points" and is_set(shape.attributes.get("outside")):
                    continue
                if shape.tag == "skeleton":
                    skeletons.add(shape.attributes["label"])
                    drawing.points += [
                        _points(part, group or f"skeleton {i}") for part in shape.all("points")
                    ]
                elif shape.tag == "points":
                    drawing.points.append(_points(shape, group))
                elif shape.tag == "box":
                    values = [shape.attributes[key] for key in ("xtl", "ytl", "xbr", "ybr")]
                    *box, angle = numbers([*values, shape.attributes.get("rotation", 0)], shape.origin)
                    corners = turned_box(box, angle)
                    drawing.boxes.append(Mark(shape.attributes["label"], corners, shape.origin, group))
                else:
                    builder.skip("a shape that is neither points nor a box", shape.origin)

    read_xml(file, {"labels": labels, "subset": subset, "track": track, "image": image})
    lists = {tuple(declared.get(skeleton, ())) for skeleton in skeletons}
    require(len(lists) < 2, f"{file}: its skeletons have different points. Export one at a time.")
    single = {mark.label for drawing in drawings for mark in drawing.points if len(mark.values) == 2}
    builder.names = (
        lists.pop() if lists else [name for name in dict.fromkeys(declared.get("", ())) if name in single]
    )
    add_drawings(drawings, builder)


def _points(element: Element, group: str) -> Mark:
    given = element.attributes
    pairs = [pair.split(",") for pair in given["points"].strip("; ").split(";")]
    values = numbers([value for x, y in pairs for value in (x, y)], element.origin)
    if is_set(given.get("outside")):
        values = [math.nan] * len(values)
    return Mark(given["label"], values, element.origin, group, is_set(given.get("occluded")))
