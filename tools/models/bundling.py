"""What the bundled models share: their training, and the record of what they were made from."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lineament.core.layouts import Layout
from lineament.core.types import Array
from lineament.detection.detector import WholeImage
from lineament.model.model import Model
from lineament.training.cascade import CascadeTraining
from lineament.training.data.sources import Sources
from lineament.training.detection.patches import usual_aspect
from lineament.training.journal import Journal
from lineament.training.recipe import read_recipe
from tools.sources import described


def trained(
    name: str,
    recipe: Mapping[str, Any],
    sources: Sources,
    held_out: Array,
    layout: Layout,
    boxes: Array,
    names: Iterable[str],
    work: Path,
    rehearsal: Sources | None = None,
) -> Model:
    """A model that has no detector yet. `names` are all that its pictures and labels descend from."""
    (plan, table), journal = read_recipe(recipe), Journal(visible=True)
    with threadpool_limits(1):
        training = CascadeTraining(sources, held_out, layout, plan, 0, rehearsal)
        with journal.running(training.effort(), work / f"{name}.checkpoint", training.fingerprint()):
            cascade, confidence = training.run(journal, usual_aspect(boxes), np.eye(2, 3))
        errors = training.held_out_errors()
    journal.say(f"{name}: {errors}")
    about = {"recipe": {"name": name, "seed": 0, **table}, "held_out": errors, "landmarks": described(names)}
    return Model(layout, cascade, confidence, WholeImage(), about)
