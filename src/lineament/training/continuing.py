"""Going on from a model: what the new one takes over from it, its terms included."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lineament.core.errors import require
from lineament.datasets.dataset import Dataset
from lineament.datasets.recognition import is_numbered
from lineament.model.model import Model
from lineament.shapes import geometry
from lineament.training.data.mean_shape import MeanShape

OWN_TERMS = "Those of the data that it was trained on."


def has_points_of(data: Dataset, start: Model) -> bool:
    """Whether the start's stages move the very points that are labelled. Some formats lose their names."""
    own, theirs = data.layout, start.layout
    require(
        own.dimensions <= theirs.dimensions,
        "The starting model is 2-D and the labels are 3-D. Start from a 3-D model, such as mesh.",
    )
    unnamed = len(own) == len(theirs) and (is_numbered(own.names) or is_numbered(theirs.names))
    alike = start.cascade.basis is None and own.dimensions == theirs.dimensions
    return alike and (own.names == theirs.names or unnamed)


def recipe_of(start: Model) -> dict[str, Any]:
    table = start.about.get("recipe")
    require(
        isinstance(table, Mapping) and "stages" in table,
        "The starting model does not say what recipe it was trained with. Train without it.",
    )
    return {key: value for key, value in start.about["recipe"].items() if key not in ("name", "seed")}


def in_boxes_of(data: Dataset, start: Model) -> Dataset:
    """With boxes of the kind that the start's first stage knows."""
    frames = MeanShape(start.cascade.mean).frames(data.points, np.tile(np.eye(2, 3), (len(data), 1, 1)))
    placed = np.isfinite(data.points[..., 0]).sum(1) >= 2
    if not placed.any():
        return data
    boxes = geometry.frame_boxes(frames, start.cascade.aspect).tolist()
    rows = zip(data.annotations, boxes, placed, strict=True)
    return replace(data, annotations=tuple(replace(a, box=tuple(b) if ok else None) for a, b, ok in rows))


def landmark_facts(data: str, start: Model | None) -> dict[str, Any]:
    """For `about`: a model is bound by the terms of its own data, and by those of what it started from."""
    if start is None:
        return {"data": data, "terms": OWN_TERMS}
    facts = start.about.get("landmarks")
    earlier = dict(facts) if isinstance(facts, Mapping) else {}
    terms = str(earlier.get("terms", "Those of the model that it started from."))
    return earlier | {
        "data": f"{data}, after {earlier.get('data', 'the data of the model that it started from')}",
        "terms": terms if OWN_TERMS in terms else f"{terms} Also: {OWN_TERMS}",
    }
