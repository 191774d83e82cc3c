"""Steps that bring an older model file up to date, before its parts are built.

When a part's fields change, add a function for its kind to the newest step, or start a step if that one has
been released. A function changes a Node in place, and sees the nodes inside it already changed:

    def _crop_size(crop: Node) -> None:
        crop["size"] = crop.pop("height"), crop.pop("width")

Setting `kind` renames a part, and a Node put in a field adds one. The whole file is of the kind "model".
A step spells out the values that it needs, since the package's own may change after it.
"""

from collections.abc import Callable, Mapping
from typing import Any


class Node(dict[str, Any]):
    """A part as it is stored. Its fields are arrays, JSON values, nodes, and tuples and dicts of those."""

    def __init__(self, kind: str, /, **fields: Any) -> None:
        super().__init__(fields)
        self.kind = kind


Step = Mapping[str, Callable[[Node], None]]

_TO_VERSION_2: Step = {
    "reader": lambda network: setattr(network, "kind", "site_network"),
    "histogram": lambda stage: stage.update(regressor=stage.pop("reader")),
    "confidence": lambda confidence: confidence.update(classifier=confidence.pop("reader")),
}

STEPS = (_TO_VERSION_2,)
FORMAT_VERSION = len(STEPS) + 1


def migrate(model: Node, version: int) -> None:
    for step in STEPS[version - 1 :]:
        _apply(step, model)


def _apply(step: Step, value: Any) -> None:
    if isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _apply(step, item)
    if isinstance(value, Node) and value.kind in step:
        step[value.kind](value)
