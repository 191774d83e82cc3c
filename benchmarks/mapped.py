"""Errors that compare models which place their points differently, or measure pose from another zero."""

import numpy as np
from scipy.spatial.transform import Rotation

from lineament.shapes.rotations import fit_rotation

_RIDGE, _ROUNDS = 2e-4, 3


def mapped(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each prediction as the true layout, by one linear map that is fitted on the other half of the faces."""
    centres = found.mean(1, keepdims=True)
    sizes = np.sqrt(((found - centres) ** 2).sum(2).mean(1))[:, None, None]
    inputs, targets = (found - centres) / sizes, (truth - centres) / sizes
    out, known, even = (
        np.full(truth.shape, np.nan),
        np.isfinite(sizes[:, 0, 0]),
        np.arange(len(found)) % 2 == 0,
    )
    for half in (even, ~even):
        x, y = inputs[half & known], targets[half & known]
        weights = np.ones(len(x))
        for _ in range(_ROUNDS):
            rows, wanted = (np.concatenate((own * weights[:, None, None] ** 0.5).mT) for own in (x, y))
            matrix = np.linalg.solve(
                rows.T @ rows + _RIDGE * len(rows) * np.eye(rows.shape[1]), rows.T @ wanted
            ).T
            misses = np.linalg.norm(matrix @ x - y, axis=-1).mean(1)
            weights = np.minimum(1, 1.5 * np.median(misses) / misses)
        out[~half] = (matrix @ inputs * sizes + centres)[~half]
    return out


def shape_rotations(shapes: np.ndarray) -> np.ndarray:
    """(n, 3, 3): how each 3-D shape is turned from their mean shape."""
    shapes = shapes - shapes.mean(1, keepdims=True)
    mean = shapes[np.nanargmax(np.ptp(shapes[..., 0], axis=1) / np.ptp(shapes[..., 1], axis=1))]
    for _ in range(3):
        turns = fit_rotation(mean, shapes)
        mean = np.nanmean(shapes @ turns, axis=0)
    return turns


def rotation_errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Degrees between (n, 3, 3) rotations, less their usual difference; NaN where none was found."""
    errors, known = np.full(len(found), np.nan), np.isfinite(found).all((1, 2))
    differences = Rotation.from_matrix(found[known].mT @ truth[known])
    offset = differences.mean()
    errors[known] = np.degrees((offset.inv() * differences).magnitude())
    return errors
