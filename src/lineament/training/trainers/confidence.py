"""Training the confidence on right and wrong fits, and calibrating it on held-out objects."""

from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.optimize import minimize
from scipy.special import expit

from lineament.core.types import Array, Floats
from lineament.model.confidence import Confidence, sharpness
from lineament.shapes import geometry, metrics
from lineament.stages.histogram import SiteNetwork
from lineament.stages.stage import ShapeBatch, run_stages
from lineament.training.data.samples import BATCH, Batch, Samples
from lineament.training.data.sources import Sources
from lineament.training.state import TrainingState
from lineament.training.trainers.histogram import (
    Cell,
    Decay,
    Dropout,
    Examples,
    LocalWidth,
    Rate,
    Repeats,
    SampleCount,
    SiteCount,
    SiteNetworkTrainer,
    Width,
)

_WRONG = 6  # starts of each wrong kind that are added to a batch


class ConfidenceTrainer(SiteNetworkTrainer, frozen=True):
    kind = "confidence"
    sites: SiteCount = 40
    cell: Cell = 0.04
    local: LocalWidth = 16
    hidden: tuple[Width, ...] = (128,)
    samples: SampleCount = 30_000
    repeats: Repeats = 3
    rate: Rate = 0.003
    decay: Decay = 0.2
    dropout: Dropout = 0.1

    def learn(self, state: TrainingState, held_out: Sources) -> Confidence:
        sites, points = self.place_sites(state), len(state.reference)

        def examples(batch: Batch, rng: np.random.Generator) -> Examples:
            batches = [batch, *_wrong_starts(state, batch, rng)]
            inputs, errors = (
                [sites.describe(b.estimate) for b in batches],
                [_errors(state, b) for b in batches],
            )
            borrowed, shapes = np.nan_to_num(batch.residuals()), batch.estimate.shapes.copy()
            for _ in range(self.repeats - 1):
                amounts = rng.normal(0, 1.2, (BATCH, 1, 1))
                batch.estimate.shapes[:] = shapes + borrowed[rng.permutation(BATCH)] * amounts
                inputs.append(sites.describe(batch.estimate))
                errors.append(_errors(state, batch))
            # A soft target also teaches how near the threshold a fit is.
            return np.concatenate(inputs), 1 / (1 + np.minimum(np.concatenate(errors), 100) ** 5)

        weights = np.append(np.ones(points), points / 2)
        classifier = self.descend(
            state,
            sites,
            examples,
            lambda out, good: np.nan_to_num(expit(out) - good) * weights,
            points + 1,
            extra=2 * _WRONG,
        )
        return Confidence(
            classifier, _calibrate(state, classifier, held_out, max(state.scaled(self.samples), 256))
        )


def _errors(state: TrainingState, batch: Batch) -> Array:
    """(n, points + 1) errors of the points and of the whole, with the failure threshold as 1."""
    layout, mean = state.samples.layout, state.samples.sources.mean
    found, name = batch.estimate.points(), layout.normaliser
    threshold = metrics.NORMALISERS[name].threshold
    sizes = metrics.object_sizes(batch.truth, layout, name)
    # Where the normaliser's own points are missing, the mean shape's stand in.
    unit = metrics.object_sizes(mean.points[None], layout, name, np.array([[0, 0, 1.0, 1.0]]))
    sizes = np.where(np.isnan(sizes), unit * batch.size / mean.size, sizes)
    errors = np.linalg.norm((found - batch.truth)[..., :2], axis=-1) / (threshold * sizes[:, None])
    if batch.estimate.present is not None:
        errors[~batch.estimate.present] = np.nan
    errors = np.column_stack([errors, metrics.object_errors(errors)])
    errors[batch.objects < 0] = np.inf
    return errors


def _wrong_starts(state: TrainingState, batch: Batch, rng: np.random.Generator) -> list[Batch]:
    """Fits from boxes that are far off or upside down, and from boxes on no object at all."""
    sources = state.samples.sources
    mean = sources.mean.points
    usual = sources.mean.frames(batch.truth[:_WRONG], batch.frames[:_WRONG])
    factor = np.exp(rng.normal(0, 0.25, _WRONG) + 1j * rng.uniform(-np.pi, np.pi, _WRONG))
    shifts = rng.normal(0, rng.choice([0.12, 0.12, 0.6], (_WRONG, 1)), (_WRONG, 2))
    away = geometry.similarity(factor, geometry.as_complex(shifts))
    frames = geometry.compose(usual, away)
    starts = [
        (batch.estimate.images, batch.estimate.owners[:_WRONG], batch.objects[:_WRONG]),
        (sources.pictures(rng.choice(sources.empty, _WRONG)), np.arange(_WRONG), np.full(_WRONG, -1)),
    ]
    wrong = []
    for images, owners, objects in starts:
        estimate = run_stages(state.stages, ShapeBatch.start(images, owners, frames, mean))
        wrong.append(
            Batch(estimate, batch.truth[:_WRONG], objects, batch.mirrored[:_WRONG], frames, batch.size)
        )
    return wrong


def _calibrate(state: TrainingState, classifier: SiteNetwork, held_out: Sources, most: int) -> Floats:
    """Platt scaling, on objects that neither the cascade nor the classifier has seen."""
    usual = structs.replace(
        state.samples.settings, fresh=True, start="mean", ripple=0.0, turn=0.0, balance=0.0
    )
    # A good cascade hardly ever fails from its usual starts, which would leave low scores undetermined.
    zoom = tuple(float(np.clip(factor**2, 0.2, 5)) for factor in usual.zoom)
    strayed = structs.replace(usual, shift=min(3 * usual.shift, 1), zoom=zoom, roll=min(2 * usual.roll, 180))
    layout = replace(state.samples.layout, mirror=None)
    rows: list[Array] = []

    def evidence(batch: Batch, _: np.random.Generator) -> Array:
        logits = classifier(batch.estimate)
        return np.stack(
            [logits, sharpness(batch.estimate), np.ones_like(logits), _errors(state, batch)], axis=-1
        )

    for k, settings in enumerate((usual, strayed), 1):
        unseen = TrainingState(Samples(held_out, layout, settings), state.seed + k, state.stages)
        rows += unseen.map(evidence, min(100 * len(held_out), 6000, most) // 2)
    table = np.concatenate(rows)
    return np.array([_logistic(table[:, :-1].reshape(-1, 4)), _logistic(table[:, -1])], np.float32)


def _logistic(rows: Array) -> Array:
    """Weights of the first three columns, drawn towards the plain logit where there are few failures."""
    rows = rows[~np.isnan(rows[:, 3])][:: len(rows) // 200_000 + 1]
    inputs, good, plain = rows[:, :3], rows[:, 3] <= 1, np.array([1.0, 0, 0])

    def loss(weights: Array) -> tuple[float, Array]:
        logits, off = inputs @ weights, (weights - plain) * [4, 1, 1]
        value = (np.logaddexp(0, logits) - good * logits).sum() + off @ off
        return value, (expit(logits) - good) @ inputs + 2 * off * [4, 1, 1]

    return minimize(loss, plain, jac=True, method="L-BFGS-B", bounds=[(0.3, 5), (0, None), (None, None)]).x
