"""What the default recipe changes for a few large objects, such as a study's specimens.

Their labels are too dear for more, and each takes a moment to photograph, so time buys accuracy here.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lineament.datasets.dataset import Dataset
from lineament.shapes import metrics

_FEW = 300
_ROOM = 1.25  # the least length of the objects, in sizes of a crop
_POINT_CELL = 2.4  # pixels


def finer_stages(data: Dataset) -> list[dict[str, Any]]:
    """As many as the pictures hold detail for. Between the points there is little to see at this scale."""
    reading = {"kind": "histogram", "sites": min(len(data.layout), 68), "shake": 1.0}
    levels: list[tuple[int, float, dict[str, Any]]] = [
        (224, 0.1, {"cell": 0.012, "samples": 200_000, "repeats": 4}),
        (400, 0.06, {"cell": 0.007, "outer": 2.5, "samples": 70_000, "repeats": 8}),
    ]
    length = np.median(metrics.length(data.points)) if len(data) <= _FEW else 0
    return [
        stage
        for size, margin, settings in levels
        if length >= _ROOM * size
        for stage in (
            {"kind": "crop", "size": size, "margin": margin},
            reading | settings,
            *[{"kind": "points", "cell": _POINT_CELL / size}] * 2,
        )
    ]


def with_finer(table: Mapping[str, Any], finer: list[dict[str, Any]]) -> dict[str, Any]:
    """Stronger changes keep the stages from learning each object's markings; starts average their slips."""
    samples = {"cover": 0.6, "lighting": 1.2, "ripple": 0.012}
    longer = [own | {"samples": 2 * own["samples"]} if "samples" in own else own for own in table["stages"]]
    return {**table, "stages": [*longer, *finer], "samples": samples, "starts": 7}
