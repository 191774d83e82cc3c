"""dlib's XML, as imglab writes it. Numbers are integers, and a box's right edge is left + width - 1."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from lineament.core.layouts import FACE_LAYOUTS
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.conventions import Convention
from lineament.datasets.dataset import Dataset
from lineament.datasets.output import Output, Writer, box_of, objects_by_image
from lineament.datasets.recognition import is_numbered
from lineament.datasets.syntax.tables import is_set
from lineament.datasets.syntax.text import entry, numbers
from lineament.datasets.syntax.xml import Element, read_xml

MARK = r"<dataset\b"
CONVENTION = Convention(stored=True)
_NOT_PRESENT = (str(2**31 - 1), str(2**63 - 1))  # what a program saves for a part that is missing
# dlib keeps parts in alphabetical order and forgets those that no box has. The comment survives imglab.
_ORDER = "Parts and their points, in order: "
_FLAG, _NUMBER = "[01]", r"-?\d+(\.\d+)?"
_ATTRIBUTES = {
    **dict.fromkeys(("difficult", "truncated", "occluded"), _FLAG),
    **dict.fromkeys(("angle", "age", "pose", "detection_score"), _NUMBER),
    "gender": "male|female",
}


def _unpadded(name: str) -> str:
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def read(file: Path, builder: DatasetBuilder) -> None:
    def comment(element: Element) -> None:
        if found := re.search(re.escape(_ORDER) + r"(\{[^\n]*\})", element.text()):
            builder.renamed = {_unpadded(part): name.strip() for part, name in json.loads(found[1]).items()}
            builder.names = list(builder.renamed)

    def image(element: Element) -> None:
        name = element.attributes["file"]
        builder.list_image(name, element.origin)
        builder.state_size(
            name, element.attributes.get("width"), element.attributes.get("height"), element.origin
        )
        for box in element.all("box"):
            with entry(box.origin, "<box>"):
                builder.add(_entry(name, box))

    read_xml(file, {"comment": comment, "image": image})


def _entry(image: str, box: Element) -> Entry:
    given = box.attributes
    left, top, width, height = numbers([given[key] for key in ("left", "top", "width", "height")], box.origin)
    corners = (left, top, left + width - 1, top + height - 1) if width > 1 or height > 1 else None
    labels = {key: given[key] for key in _ATTRIBUTES if key in given}
    if category := box.text("label"):
        labels["category"] = category
    ignore = is_set(given.get("ignore"))
    parts = [] if ignore else [part for part in box.all("part") if part.attributes["x"] not in _NOT_PRESENT]
    values = [v for part in parts for v in numbers((part.attributes["x"], part.attributes["y"]), part.origin)]
    names = [_unpadded(part.attributes["name"]) for part in parts]
    return Entry(image, box.origin, values, corners, labels, names=names, ignore=ignore)


def _quoted(text: str) -> str:
    """dlib takes an attribute as it stands, so only what would end it or be misread is escaped."""
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text).replace("<", "&lt;")
    return f"'{text}'" if "'" not in text else '"' + text.replace('"', "&quot;") + '"'


def _lines(data: Dataset, output: Output) -> Iterator[str]:
    names = data.layout.names
    parts = list(names)
    # Padded numbers keep their order in dlib, which a face's points need there.
    if is_numbered(names) or data.layout in FACE_LAYOUTS:
        first = int(names[0].lstrip("0") == "1")
        parts = [f"{i + first:0{max(2, len(str(len(names))))}}" for i in range(len(names))]
    order = json.dumps(dict(zip(parts, names, strict=True)), ensure_ascii=False)
    # imglab saves a comment without escaping it.
    order = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", order)
    yield f"<?xml version='1.0' encoding='UTF-8'?>\n<dataset>\n<comment>{_ORDER}{order}</comment>\n<images>\n"
    parts = [_quoted(part) for part in parts]
    for image, objects in objects_by_image(data).items():
        header = output.header(image) if image in data.sizes else None
        size = header and (header.size[::-1] if header.orientation > 4 else header.size)
        stated = f" width='{size[0]}' height='{size[1]}'" if size else ""
        yield f"  <image file={_quoted(output.name(image))}{stated}>\n"
        for upright, ignore in objects:
            a = output.counted(upright, CONVENTION)
            x1, y1, x2, y2 = (round(value) for value in box_of(a))
            given = {"top": y1, "left": x1, "width": x2 - x1 + 1, "height": y2 - y1 + 1, **a.labels}
            category = given.pop("category", None)
            attributes = " ".join(f"{key}='{value}'" for key, value in given.items())
            yield f"    <box {attributes}{' ignore=' + repr('1') if ignore else ''}>\n"
            if category:
                yield f"      <label>{escape(str(category))}</label>\n"
            for part, (x, y) in zip(parts, a.points.tolist(), strict=False):
                if x == x:
                    yield f"      <part name={part} x='{round(x)}' y='{round(y)}'/>\n"
            yield "    </box>\n"
        yield "  </image>\n"
    yield "</images>\n</dataset>\n"


def _write(data: Dataset, output: Output) -> None:
    output.write(_lines(data, output))
    boxes = np.array([a.box for a in data.annotations if a.box is not None])
    if any((abs(values - values.round()) > 1e-3).any() for values in (data.points, boxes)):
        output.notes.append("Rounded the coordinates to whole pixels, because dlib XML holds integers.")


WRITER = Writer(
    _write,
    ("names", "boxes", "ignored", "backgrounds"),
    lambda key, value: key == "category" or (key in _ATTRIBUTES and re.fullmatch(_ATTRIBUTES[key], value)),
)
