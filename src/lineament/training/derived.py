"""New points on an object that a model already knows: each is a fixed weighted sum of that model's points.

No network is trained, so a few labels cannot make it forget the thousands of objects that it has seen.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lineament.compute.threads import ordered_map
from lineament.core.errors import require
from lineament.core.images import read_image
from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.model.cascade import Cascade
from lineament.model.model import Model
from lineament.shapes import geometry, metrics

_FEWEST_POINTS, _FEWEST_OBJECTS, _MOST_IMAGES = 15, 3, 2000
_NEAR = 0.2  # box sizes from labels to the nearest points of a fit, if they are of one object
_PENALTIES = np.logspace(-3, 2, 11)


def derive(data: Dataset, start: Model) -> tuple[Cascade, dict[str, Any]]:
    """The start's cascade with the data's points, and their error on objects that are left out in turn."""
    cascade, layout = start.cascade, data.layout
    require(
        cascade.starts.shape[1] >= _FEWEST_POINTS,
        f"The starting model has other points than {data.source}, and too few to derive them from. "
        "Train without it.",
    )
    found = _fits(data, start)
    usable = np.isfinite(found[:, 0, 0])
    found, truth = found[usable], data.points[usable].astype(float)
    for name, count in zip(layout.names, np.isfinite(truth[..., 0]).sum(0), strict=True):
        require(
            count >= _FEWEST_OBJECTS,
            f"The starting model finds {count} of the objects that have point {name!r}. Train without it.",
        )
    to_unit = geometry.invert(geometry.fit_similarity(cascade.starts[0], found))
    controls, targets = (geometry.apply(to_unit, points)[..., :2] for points in (found, truth))
    own = cascade.whole_shapes(np.eye(controls.shape[1], dtype=np.float32))
    basis, misses = zip(*(_weights(controls, target, own) for target in targets.swapaxes(0, 1)), strict=True)
    name = layout.normaliser
    if np.isnan(metrics.object_sizes(truth, layout, name)).all():
        name = "box"
    scales = np.hypot(*to_unit[..., 0].T) * metrics.object_sizes(truth, layout, name)
    error = metrics.mean_error(np.transpose(misses) / scales[:, None])
    held_out = {"objects": len(truth), "normaliser": name, "mean_error": error}
    return replace(
        cascade, basis=np.array(basis, np.float32), flat=layout.dimensions < cascade.starts.shape[2]
    ), held_out


def _fits(data: Dataset, start: Model) -> Array:
    """The points that the start's stages move, on each object; NaN where it has no good fit."""
    members, cascade, points = data.by_image(), start.cascade, data.points[..., :2]
    fits = np.full((len(data), *cascade.starts.shape[1:]), np.nan)

    def fit(image: Path) -> None:
        pixels = read_image(image)
        faces = [face for face in start.detect(pixels) if face.score >= 0.5]
        for i in members[image] if faces else ():
            gaps = [np.linalg.norm(points[i, :, None] - face.points, axis=-1) for face in faces]
            boxes = np.array([face.box for face in faces])
            distances = [np.nanmean(np.fmin.reduce(gap, axis=1)) for gap in gaps] / geometry.box_size(boxes)
            if distances.min() < _NEAR:
                frames = geometry.compose(
                    geometry.box_frames(boxes[distances.argmin()]), cascade.from_detector
                )
                fits[i] = cascade.run(pixels[None], np.zeros(1, np.intp), frames).points()[0]

    list(ordered_map(fit, list(members)[:: len(members) // _MOST_IMAGES + 1]))
    return fits


def _weights(controls: Array, target: Array, own: Array) -> tuple[Array, Array]:
    """One point's weights on the controls, and how far they miss each object when it is left out.

    The point is the nearest of the model's `own`, moved by a ridge regression that prefers nearby controls.
    """
    known, misses = np.isfinite(target[:, 0]), np.full(len(target), np.nan)
    controls, target = controls[known], target[known]
    nearest = own[np.linalg.norm(own @ controls - target[:, None], axis=-1).mean(0).argmin()]
    base = nearest @ controls
    offsets = controls - base[:, None]
    trust = 1 / (np.linalg.norm(offsets, axis=-1).mean(0) + 0.1) ** 2
    trust /= trust.max()
    left, values, right = np.linalg.svd((offsets.swapaxes(1, 2) * trust).reshape(-1, len(trust)), False)
    wanted = (target - base).ravel()
    shares = values**2 / (values**2 + 0.01 * _PENALTIES[:, None])
    errors = (wanted - shares * (wanted @ left) @ left.T) / (1 - shares @ left.T**2)
    errors = np.linalg.norm(errors.reshape(len(shares), -1, 2), axis=-1)
    best = errors.mean(1).argmin()
    moves = trust * (values / (values**2 + 0.01 * _PENALTIES[best]) * (wanted @ left) @ right)
    misses[known] = errors[best]
    return nearest * (1 - moves.sum()) + moves, misses
