"""Training a cascade and its confidence, from sources that are already cut."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lineament.core.errors import require
from lineament.core.layouts import Layout
from lineament.core.parts import Part, walk
from lineament.core.types import Array
from lineament.model.cascade import Cascade
from lineament.model.confidence import Confidence
from lineament.model.model import Model
from lineament.shapes import geometry, metrics
from lineament.stages.histogram import SiteNetwork
from lineament.stages.stage import ShapeBatch, only_networks, run_stages
from lineament.training import turning
from lineament.training.data.controls import choose_controls
from lineament.training.data.samples import BATCH, Samples
from lineament.training.data.sources import Sources
from lineament.training.journal import Journal, Report
from lineament.training.recipe import Recipe
from lineament.training.state import Trainer, TrainingState
from lineament.training.trainers.histogram import SiteNetworkTrainer

_PACE = 0.1  # of the rate, at most, for a network that goes on learning
_BENEFIT = 0.95  # of the doubt, for finer stages: a few held-out objects measure them only roughly


class CascadeTraining:
    """`held_out` are objects of the sources. Each stage learns from `rehearsal` first, if there is one.

    With `coarse` sources of the same objects, stages that find the angle go before the recipe's.
    """

    def __init__(
        self,
        sources: Sources,
        held_out: Array,
        layout: Layout,
        plan: Recipe,
        seed: int,
        rehearsal: Sources | None = None,
        coarse: Sources | None = None,
    ) -> None:
        kept = np.setdiff1d(sources.objects, held_out)
        self.plan, self.basis = plan, None
        if 0 < plan.rank < len(layout):
            points, self.basis, layout = choose_controls(sources.points[kept], layout, plan.rank)
            sources, rehearsal = sources.narrowed(points), rehearsal and rehearsal.narrowed(points)
            coarse = coarse and coarse.narrowed(points)
        samples = Samples(sources.subset(kept), layout, plan.samples)
        for position, stage in enumerate(plan.stages):
            advice = f"{stage.kind} stages cannot place points in 3-D. Use another recipe, or leave z out."
            require(layout.dimensions == 2 or stage.solid, advice)
            stage.check(list(plan.stages[:position]), samples)
        before = (
            None
            if rehearsal is None
            else Samples(replace(rehearsal, mean=sources.mean), layout, plan.samples)
        )
        self.state = TrainingState(samples, seed, effort=plan.effort, rehearsal=before)
        self.held_out = sources.subset(held_out)
        self._parts = [("stage", self.state, plan.stages)]
        self._coarse = None
        if coarse:
            settings = turning.coarse_samples(plan.samples)
            self._coarse = TrainingState(
                Samples(coarse.subset(kept), layout, settings), seed, effort=plan.effort
            )
            self._parts.insert(0, ("turning stage", self._coarse, turning.STAGES))

    def go_on_from(self, start: Model) -> None:
        """A model of the same points and stages, whose networks training then starts with."""
        left = [*start.cascade.stages, start.confidence]
        # A few labels must not undo what thousands taught. The held-out parts tell the ratio of the two sets.
        seen = start.about.get("held_out", {}).get("objects", 0)
        pace = _PACE * (len(self.held_out) / max(seen, len(self.held_out))) ** 0.5
        for _, state, trainers in self._parts:
            state.inherited, state.pace, left = left, pace, left[len(trainers) :]
            own = [*trainers, self.plan.confidence][: len(trainers) + (state is self.state)]
            fits = len(left) >= 1 and all(map(_continues, own, state.inherited, strict=False))
            require(fits, "The starting model's stages are not those of its recipe. Train without it.")

    def effort(self) -> float:
        stages = [stage for *_, own in self._parts for stage in own]
        return sum(self._scaled(stage.effort()) for stage in (*stages, self.plan.confidence))

    def fingerprint(self) -> str:
        """Of the data, the seed and all settings that every stage depends on."""
        state, plan = self.state, self.plan
        sources = state.samples.sources
        settings = plan.effort, plan.rank, plan.samples, state.seed, state.samples.layout, sources.labels
        digest = hashlib.sha256(repr(settings).encode())
        for own in (samples.sources for samples in (state.samples, state.rehearsal) if samples):
            for array in (own.objects, own.points, own.frames, own.weights):
                digest.update(np.ascontiguousarray(0 if array is None else array).data)
            for rows in np.array_split(own.objects, len(own) // 1000 + 1):
                digest.update(own.pictures(rows).data)
        for part in walk(tuple(state.inherited)):
            digest.update(part.data if isinstance(part, np.ndarray) else b"")
        return digest.hexdigest()

    def run(
        self, journal: Journal, aspect: float, from_detector: Array, optional: int = 0
    ) -> tuple[Cascade, Confidence]:
        state, plan = self.state, self.plan

        def step(name: str, settings: Any, effort: float, work: Callable[[], Any]) -> Any:
            def reporting(report: Report) -> Any:
                for _, own, _ in self._parts:
                    own.report = report
                return work()

            journal.depend_on(settings)
            return journal.step(name, self._scaled(effort), reporting)

        for title, own, trainers in self._parts:
            for position, stage in enumerate(trainers, 1):
                name = f"{title} {position} of {len(trainers)}, {stage.kind}"
                own.stages.append(step(name, trainers[:position], stage.effort(), partial(stage.train, own)))
        if optional:
            self._drop_useless(optional)
        learn = partial(plan.confidence.learn, state, self.held_out)
        confidence = step("confidence", (plan.stages, plan.confidence), plan.confidence.effort(), learn)
        # Ferns take other objects' shapes, as in their paper; a network knows only starts from the mean.
        drawn = state.samples.strayed_means if only_networks(plan.stages) else state.samples.true_shapes
        others = drawn(plan.starts - 1, state.rng())
        starts = np.concatenate([state.samples.sources.mean.points[None], others])
        stages = tuple(stage for _, own, _ in self._parts for stage in own.stages)
        cascade = Cascade(
            starts,
            aspect,
            from_detector.astype(np.float32),
            stages,
            self.basis,
            mix=self.held_out.mix,
            retry=plan.retry,
        )
        return cascade, confidence

    def _drop_useless(self, optional: int) -> None:
        """Of the last `optional` stages, keep those on each crop unless the held-out objects lose by them."""
        stages = self.state.stages
        ends = [k for k in range(len(stages))[-optional:] if stages[k].kind == "crop"] + [len(stages)]
        errors = [self.held_out_errors(end)["mean_error"] * _BENEFIT**k for k, end in enumerate(ends)]
        del stages[ends[int(np.argmin(errors))] :]

    def held_out_errors(self, stages: int | None = None) -> dict[str, Any]:
        held_out, layout, found = self.held_out, self.state.samples.layout, []
        for objects in np.array_split(held_out.objects, len(held_out) // BATCH + 1):
            images, frames = held_out.pictures(objects), self._first_frames(objects)
            estimate = ShapeBatch.start(images, np.arange(len(objects)), frames, held_out.mean.points)
            points = run_stages(self.state.stages[:stages], estimate).points()
            found.append(
                points if estimate.present is None else np.where(estimate.present[..., None], points, np.nan)
            )
        truth, name = held_out.points[held_out.objects], layout.normaliser
        boxes = geometry.frame_boxes(held_out.frames[held_out.objects, 0], 1)
        if np.isnan(metrics.object_sizes(truth, layout, name, boxes)).all():
            name = "box"
        distances = metrics.point_distances(np.concatenate(found)[..., :2], truth[..., :2])
        errors = distances / metrics.object_sizes(truth, layout, name, boxes)[:, None]
        return {"objects": len(truth), "normaliser": name, "mean_error": metrics.mean_error(errors)}

    def _first_frames(self, objects: Array) -> Array:
        """Where held-out objects start: at their boxes, or where the turning stages get to from any angle."""
        frames = self.held_out.frames[objects, -1]
        if not self._coarse:
            return frames
        sources = self._coarse.samples.sources
        mean, boxes = sources.mean, sources.frames[objects, 0]
        turned = geometry.compose(boxes, geometry.similarity(np.exp(1j * objects)))
        start = ShapeBatch.start(sources.pictures(objects), np.arange(len(objects)), turned, mean.points)
        found = mean.frames(run_stages(self._coarse.stages, start).points(), boxes)
        true = mean.frames(sources.points[objects], boxes)
        return geometry.compose(frames, geometry.compose(geometry.invert(true), found))

    def _scaled(self, effort: float) -> float:
        return effort * self.state.scaled(1000) / 1000


def _continues(trainer: Trainer, part: Part) -> bool:
    """Whether the trainer's network, if it has one, has the layers of the part's."""
    if not isinstance(trainer, SiteNetworkTrainer):
        return True
    networks = [own.network for own in walk(part) if isinstance(own, SiteNetwork)]
    widths = [[layer.bias.shape[1] for layer in network.layers[:-1]] for network in networks]
    return part.kind == trainer.kind and widths == [[trainer.local, *trainer.hidden]]
