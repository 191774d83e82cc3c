"""Which mix of red, green and blue shows the points best. Brightness does, unless a trial says otherwise."""

from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from lineament.channels.resampling import LUMA, Mix, crop_image
from lineament.compute.threads import ordered_map
from lineament.core.images import read_image
from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.shapes import geometry
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Samples, SampleSettings
from lineament.training.data.sources import cut_sources
from lineament.training.state import TrainingState
from lineament.training.trainers.framing import CropTrainer
from lineament.training.trainers.histogram import HistogramTrainer

_FEWEST, _MOST = 8, 60  # images
_CROP, _PATCH = CropTrainer(size=96, margin=0.15), 16
_TRIAL = HistogramTrainer(sites=32, cell=0.045, samples=120_000, shake=1.0)
_STARTS = SampleSettings(shift=0.04, zoom=(0.95, 1.05), roll=3, cover=0, balance=0)
_PROMISING = 1.15  # times brightness's share of the gradients that objects agree on
_CLEAR_WIN = 0.9  # of the error with brightness


def best_mix(data: Dataset, boxes: Array, mean: MeanShape, seed: int) -> Mix:
    """The mix in which the objects look most alike, if a stage trained on it wins on held-out ones."""
    groups = list(data.by_image().values())
    groups = [groups[i][:4] for i in np.random.default_rng(seed).permutation(len(groups))[:_MOST]]
    if len(groups) < _FEWEST:
        return LUMA
    rows = np.concatenate(groups)
    data, boxes = Dataset(data.subset(rows).annotations, data.layout), boxes[rows]
    mix = _most_alike(data, mean.frames(data.points, geometry.box_frames(boxes[:, 0])), mean)
    if mix == LUMA:
        return mix
    held = sum(map(len, groups[: len(groups) // 3]))
    own, usual = (_trial_error(data, boxes, mean, held, candidate, seed) for candidate in (mix, LUMA))
    return mix if own < _CLEAR_WIN * usual else LUMA


def _most_alike(data: Dataset, frames: Array, mean: MeanShape) -> Mix:
    """Fisher's discriminant of the gradients round the points: what all objects share, over all there is."""
    points, members = data.points[..., :2], data.by_image()
    places = np.repeat(frames[:, None] * (mean.size / _CROP.size), points.shape[1], axis=1)
    places[..., 2] = np.nan_to_num(points) - places[..., :2].sum(-1) * (_PATCH - 1) / 2

    def gradients(image: Path) -> Array:
        pixels, own = read_image(image), places[members[image]].reshape(-1, 2, 3)
        colours = [
            crop_image(pixels, own, _PATCH, _PATCH, mix) for mix in ((16, 0, 0), (0, 16, 0), (0, 0, 16))
        ]
        steps = np.stack([np.gradient(np.stack(colours, -1), axis=axis) for axis in (1, 2)], 1)
        return steps.reshape(len(members[image]), points.shape[1], -1, 3) * known[members[image]]

    known = np.isfinite(points[..., :1, None])
    found = np.concatenate(list(ordered_map(gradients, members)))
    shared = (found.sum(0) / np.sqrt(np.maximum(known.sum(0), 1))).reshape(-1, 3).astype(float)
    every = found.reshape(-1, 3).astype(float)
    # A grey level of noise keeps colours that hardly differ from counting.
    agreed, total = shared.T @ shared, every.T @ every + len(every) * np.eye(3)
    shares, mixes = eigh(agreed, total)
    if not shares[-1] > _PROMISING * (LUMA @ agreed @ LUMA) / (LUMA @ total @ LUMA):
        return LUMA
    weights = mixes[:, -1] * np.copysign(16, mixes[:, -1].sum()) / abs(mixes[:, -1]).sum()
    red, green, blue = np.trunc(weights).astype(int).tolist()
    return red, green, blue


def _trial_error(data: Dataset, boxes: Array, mean: MeanShape, held: int, mix: Mix, seed: int) -> float:
    """On the first `held` objects, after one small stage that learns from the others."""
    sources = cut_sources(data, boxes, mean, _CROP.size, seed, aligned=True, mix=mix)
    unseen, seen = (
        Samples(sources.subset(own), data.layout, _STARTS) for own in np.split(sources.objects, [held])
    )
    state = TrainingState(seen, seed)
    for trainer in (_CROP, _TRIAL):
        state.stages.append(trainer.train(state))
    misses = TrainingState(unseen, seed + 1, state.stages).map(lambda batch, _: batch.residuals(), 40 * held)
    return float(np.nanmean(np.linalg.norm(np.concatenate(list(misses))[..., :2], axis=-1)))
