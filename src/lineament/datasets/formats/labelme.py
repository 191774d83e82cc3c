"""LabelMe: a JSON file for each image, with named points and rectangles among other shapes."""

from pathlib import Path

from lineament.core.errors import require
from lineament.datasets.builder import DatasetBuilder
from lineament.datasets.grouping import Drawing, Mark, add_drawings
from lineament.datasets.image_files import files_in
from lineament.datasets.syntax.tables import column_key
from lineament.datasets.syntax.text import entry, numbers, read_json

MARK = r'"shapes"\s*:'


def read(source: Path, builder: DatasetBuilder) -> None:
    drawings = []
    for file in files_in(source, {".json"}):
        document = read_json(file)
        if not isinstance(document, dict) or "shapes" not in document:
            builder.skip("a JSON file that is not LabelMe's", str(file))
            continue
        with entry(file, "LabelMe file"):
            drawings.append(drawing := Drawing(document["imagePath"]))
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
                if kind not in ("point", "points", "rectangle"):
                    builder.skip("a shape that is neither a point nor a rectangle", origin)
                    continue
                values = numbers([value for x, y in shape["points"] for value in (x, y)], origin)
                require(values, f"{origin}: this shape has no points. Remove it.")
                require(shape["label"] not in (None, ""), f"{origin}: this shape has no label. Name it.")
                mark = Mark(str(shape["label"]).strip(), values, origin, "" if group is None else str(group))
                (drawing.boxes if kind == "rectangle" else drawing.points).append(mark)
    add_drawings(drawings, builder)
