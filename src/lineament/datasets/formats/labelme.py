"""LabelMe: a JSON file for each image, with named points and rectangles among other shapes."""

import os
from pathlib import Path

from lineament.core.errors import LineamentError, require
from lineament.datasets.builder import DatasetBuilder
from lineament.datasets.grouping import Drawing, Mark, add_drawings
from lineament.datasets.image_files import files_in, folded
from lineament.datasets.syntax.tables import column_key, is_set
from lineament.datasets.syntax.text import entry, numbers, read_json, shown

MARK = r'"shapes"\s*:'
_BOXES = ("rectangle", "orientedrectangle", "rotation")  # the last two by their four corners


def read(source: Path, builder: DatasetBuilder) -> None:
    drawings = []
    for file in files_in(source, {".json"}):
        document = read_json(file)
        if not isinstance(document, dict) or "shapes" not in document:
            builder.skip("a JSON file that is not LabelMe's", str(file))
            continue
        with entry(file, "LabelMe file"):
            drawings.append(drawing := Drawing(_image(document["imagePath"], file)))
            builder.state_size(
                drawing.image, document.get("imageWidth"), document.get("imageHeight"), str(file)
            )
            require(drawing.image.strip(), f"{file}: imagePath is empty. Add the image's file name.")
            if not (shapes := list(document["shapes"])):
                builder.list_image(drawing.image, str(file))
        for position, shape in enumerate(shapes, 1):
            origin = f"{file}: shape {position}"
            with entry(origin, "shape"):
                kind, group = column_key(shape.get("shape_type") or ""), shape.get("group_id")
                if kind not in ("point", "points", *_BOXES):
                    builder.skip("a shape that is neither a point nor a rectangle", origin)
                    continue
                values = numbers([value for x, y in shape["points"] for value in (x, y)], origin)
                require(values, f"{origin}: this shape has no points. Remove it.")
                require(shape["label"] not in (None, ""), f"{origin}: this shape has no label. Name it.")
                mark = Mark(str(shape["label"]).strip(), values, origin, "" if group is None else str(group))
                flags = shape.get("flags") or {}
                mark.hidden = any(
                    is_set(flags[key]) for key in flags if key.lower() in ("occluded", "hidden")
                )
                (drawing.boxes if kind in _BOXES else drawing.points).append(mark)
    add_drawings(drawings, builder)


def _image(written: str, file: Path) -> str:
    """A file that was renamed or copied with its image keeps the old imagePath."""
    if folded(Path(written.replace("\\", "/")).stem) == folded(file.stem):
        return written
    suffixes = (Path(written).suffix, ".jpg", ".jpeg", ".png", ".JPG")
    if not (twin := next(filter(os.path.isfile, (file.parent / (file.stem + s) for s in suffixes)), None)):
        return written
    if os.path.isfile(file.parent / written.replace("\\", "/")):  # noqa: PTH113 (never raises)
        raise LineamentError(
            f"{file}: its imagePath is {shown(written)}, but it is named after {twin.name}. Correct one."
        )
    return twin.name
