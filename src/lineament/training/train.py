"""Training a whole model: the choice of detector, the cascade, the confidence."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from lineament.channels.resampling import LUMA
from lineament.core.errors import require
from lineament.core.files import PathLike
from lineament.core.types import Array
from lineament.datasets.check import check_dataset
from lineament.datasets.dataset import Dataset
from lineament.datasets.io import read_dataset
from lineament.detection.detector import Detector, WholeImage
from lineament.model.loading import load
from lineament.model.model import Model
from lineament.shapes import geometry, metrics
from lineament.training import continuing, few, turning
from lineament.training.cascade import CascadeTraining
from lineament.training.colours import best_mix
from lineament.training.continuing import OWN_TERMS
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.sources import Sources, centre_depths, cut_sources
from lineament.training.derived import derive
from lineament.training.detection.choice import Choice, choose, scenes_of
from lineament.training.detection.patches import usual_aspect
from lineament.training.detection.train import DetectorTraining
from lineament.training.journal import Journal
from lineament.training.recipe import Recipe, RecipeLike, read_recipe

_OVERSAMPLING = 1.25  # of the sources against the finest crop, since each warp blurs a little
_DETECTOR_EFFORT = {"scanner": 15, "verifier": 30}


def train(
    data: Dataset | PathLike,
    recipe: RecipeLike | None = None,
    seed: int = 0,
    *,
    start: Model | PathLike | None = None,
    rotation: str | None = None,
    progress: bool = True,
    checkpoint: PathLike | None = None,
) -> Model:
    """Train a model on a data set, or on whatever read_dataset reads.

    The same data, recipe and seed give the same model on any number of threads. Finished stages are kept
    in the file `checkpoint`, from which an interrupted run resumes. `rotation` is "any" or "upright"; by
    default the labels tell. `start` is a model to go on from. The default recipe is "accurate".
    """
    require(
        isinstance(seed, Integral) and seed >= 0, f"The seed is {seed!r}; give a whole number, 0 or more."
    )
    changes: dict[str, Any] = {"rotation": rotation} if rotation else {}
    plan, table = read_recipe("accurate" if recipe is None else recipe, **changes)
    start = start if start is None or isinstance(start, Model) else load(start)
    data = check_dataset(data if isinstance(data, Dataset) else read_dataset(data))
    journal = Journal(progress)
    for note in data.notes:
        journal.say(note)
    # BLAS would split its sums by the number of threads; the work is shared out in fixed batches instead.
    with threadpool_limits(1):
        data = _trainable(data, journal)
        source = f"{len(data)} objects from {Path(data.source).name or 'a data set'}"
        facts = continuing.landmark_facts(source, start)
        if start and not continuing.has_points_of(data, start):
            require(
                recipe is None and not rotation,
                "New points use the starting model's stages as they are. Give no recipe or rotation.",
            )
            cascade, errors = derive(data, start)
            journal.say(f"The points are derived from the starting model's. {_outcome(errors)}")
            return replace(
                start,
                layout=data.layout,
                cascade=cascade,
                about={**start.about, "held_out": errors, "landmarks": facts},
            )
        if start:
            own = continuing.recipe_of(start)
            fixed = {"stages": own["stages"], "confidence": own.get("confidence", {}), "rank": 0}
            plan, table = read_recipe(own | (table if recipe else changes) | fixed)
            data = continuing.in_boxes_of(data, start)
        plan = _with_rotation(plan, data, journal)
        turns = plan.rotation == "any"
        if start:
            require(
                turns == (own.get("rotation") == "any"),
                "Of the starting model and the new one, only one is for any angle. Train without it.",
            )
        faces = load("mesh").detector  # the open one, so that the model is its trainer's to use
        choice = choose(data, plan.detector.kind, faces, turns)
        journal.say(f"{len(data)} objects of {len(data.layout)} points. Detection will use {choice.reason}.")
        own_kind = not start and choice.kind != "face"
        finer = few.finer_stages(data) if own_kind and recipe in (None, "accurate") else []
        if finer:
            journal.say("The objects are few and large, so finer stages will follow the recipe's.")
            table = few.with_finer(table, finer)
            plan = structs.replace(read_recipe(table)[0], rotation=plan.rotation, detector=plan.detector)
        sources, held_out = cut_for(
            data, plan, choice.boxes, int(seed), start, colours=own_kind and plan.colours
        )
        if own_kind and sources.mix != LUMA:
            journal.say(f"Red, green and blue as {sources.mix} show the points better than brightness does.")
        coarse = turning.coarse_sources(data, choice.boxes, sources, int(seed)) if turns else None
        training = CascadeTraining(sources, held_out, data.layout, plan, int(seed), coarse=coarse)
        if start:
            training.go_on_from(start)
        effort = training.effort() + sum(_DETECTOR_EFFORT.values()) * (choice.kind == "train")
        with journal.running(effort, Path(checkpoint) if checkpoint else None, training.fingerprint()):
            cascade, confidence = training.run(
                journal, usual_aspect(choice.boxes[:, 0]), choice.from_detector, len(finer)
            )
            journal.depend_on((plan.detector, [Path(image).stat().st_size for image in data.images()]))
            detector = {"face": faces, "whole": WholeImage()}.get(choice.kind) or _train_detector(
                data, plan, choice, int(seed), journal
            )
        errors = training.held_out_errors()
    if finer:
        table["stages"] = table["stages"][: len(training.state.stages)]
    journal.say(_outcome(errors))
    name = "custom" if start or isinstance(recipe, Mapping) else Path(recipe or "accurate").stem
    about = {
        "recipe": {
            "name": name,
            "seed": int(seed),
            **table,
            **({"rotation": "any"} if turns else {}),
        },
        "held_out": errors,
        "landmarks": facts,
        "detector": load("mesh").about["detector"]
        if choice.kind == "face"
        else {"data": choice.reason, "terms": OWN_TERMS},
    }
    return Model(data.layout, cascade, confidence, detector, about)


def _outcome(errors: Mapping[str, Any]) -> str:
    return (
        f"Mean error on {errors['objects']} held-out objects: {errors['mean_error']:.2%} of "
        f"{metrics.NORMALISERS[errors['normaliser']].description}."
    )


def _trainable(data: Dataset, journal: Journal) -> Dataset:
    """Without a test split, and without the objects that have no point."""
    if tested := {own.image for own in data.annotations if own.labels.get("split") == "test"}:
        journal.say(f"Leaving out the {len(tested)} images of the test split.")
        data = data.within(set(data.images()) - tested)
    known = np.isfinite(data.points[..., 0])
    for name, labelled in zip(data.layout.names, known.sum(0), strict=True):
        require(labelled, f"Point {name!r} is missing in all of {data.source}; label it, or remove it.")
    empty = tuple(data.annotations[i] for i in np.flatnonzero(~known.any(1)))
    if empty:
        journal.say(f"Leaving out {len(empty)} objects that have no point, the first at {empty[0].origin}.")
        data = replace(
            data.subset(np.flatnonzero(known.any(1))),
            ignored=data.ignored + empty,
            backgrounds=data.backgrounds,
        )
    require(
        len(data.by_image()) >= 3,
        f"{data.source} has {len(data.by_image())} labelled images; training needs at least 3.",
    )
    return data


def _with_rotation(plan: Recipe, data: Dataset, journal: Journal) -> Recipe:
    """With "auto" settled, and the detector set to match."""
    if plan.rotation == "upright" or (plan.rotation == "auto" and not turning.turns_freely(data)):
        return plan
    require(len(data.layout) > 1, "One point has no angle. Label a second, or leave out the rotation.")
    journal.say("The model will know these objects at any angle.")
    return structs.replace(plan, rotation="any", detector=structs.replace(plan.detector, roll=180.0))


def cut_for(
    data: Dataset, plan: Recipe, boxes: Array, seed: int, start: Model | None = None, colours: bool = False
) -> tuple[Sources, Array]:
    """Sources as fine as the recipe needs, and the objects among them that are to be held out."""
    images = list(data.by_image().values())
    count = int(np.clip(plan.held_out * len(images), min(3, len(images) // 3), 1000))
    held = np.sort(
        np.concatenate([images[i] for i in np.random.default_rng(seed).permutation(len(images))[:count]])
    )
    kept = np.setdiff1d(np.arange(len(data)), held)
    in_box = geometry.apply(geometry.invert(geometry.box_frames(boxes[:, 0])), centre_depths(data.points))
    mirror, turns = data.layout.mirror if plan.samples.alter else None, plan.rotation == "any"
    mean = MeanShape.of(in_box[kept], mirror)
    mean = turning.stood_up(mean, mirror) if turns else mean
    mean = MeanShape(start.cascade.mean) if start else mean
    size = _OVERSAMPLING * max(stage.resolution(mean) for stage in plan.stages)
    if start:
        mix = start.cascade.mix
    else:
        mix = best_mix(data.subset(kept), boxes[kept], mean, seed) if colours else LUMA
    return cut_sources(data, boxes, mean, size, seed, aligned=turns, mix=mix), held


def _train_detector(data: Dataset, plan: Recipe, choice: Choice, seed: int, journal: Journal) -> Detector:
    training = DetectorTraining(
        scenes_of(data, choice.boxes[:, 0]), data.layout.mirror is not None, plan.detector, seed
    )
    scanner = journal.step("scanner", _DETECTOR_EFFORT["scanner"], training.scanner)
    verifier = journal.step(
        "verifier",
        _DETECTOR_EFFORT["verifier"],
        lambda report: training.verifier(scanner, report),
    )
    return training.detector(scanner, verifier)
