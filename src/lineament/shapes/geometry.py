"""Boxes and plane transforms. A transform is a (..., 2, 3) matrix; points are (..., n, 2), x then y."""

import numpy as np

from lineament.core.types import Array

_TO_COMPLEX = np.array([1, 1j])


def apply(transform: Array, points: Array) -> Array:
    """The points, moved by the transform. If they have a depth, it is scaled as their other lengths are."""
    moved = points[..., :2] @ np.swapaxes(transform[..., :2], -1, -2) + transform[..., None, :, 2]
    if points.shape[-1] == 2:
        return moved
    area = transform[..., :1, :1] * transform[..., 1:, 1:2] - transform[..., :1, 1:2] * transform[..., 1:, :1]
    return np.concatenate([moved, points[..., 2:] * np.sqrt(abs(area))], axis=-1)


def invert(transform: Array) -> Array:
    linear = np.linalg.inv(transform[..., :2])
    return np.concatenate([linear, -linear @ transform[..., 2:]], axis=-1)


def compose(second: Array, first: Array) -> Array:
    """The transform that applies `first`, then `second`."""
    product = second[..., :2] @ first
    product[..., 2] += second[..., 2]
    return product


def similarity(factor: Array | complex, shift: Array | complex = 0) -> Array:
    """The transform z -> factor * z + shift, with points read as complex numbers x + iy."""
    if isinstance(factor, complex) and isinstance(shift, complex):
        return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    a, t = np.broadcast_arrays(factor, shift)
    rows = [np.stack([a.real, -a.imag, t.real], -1), np.stack([a.imag, a.real, t.imag], -1)]
    return np.stack(rows, -2)


def as_complex(points: Array) -> Array:
    return points[..., 0] + 1j * points[..., 1]


def turns(transforms: Array) -> Array:
    """The rotation of each similarity, as a complex number of length 1."""
    return np.exp(1j * np.angle(as_complex(transforms[..., 0])))


def fit_similarity(source: Array, target: Array) -> Array:
    """The least-squares similarity from `source` to `target`, over the points that both have."""
    z, w = np.broadcast_arrays(as_complex(source), as_complex(target))
    known = np.isfinite(z + w)
    z, w = np.where(known, z, 0), np.where(known, w, 0)
    count = np.maximum(known.sum(-1, keepdims=True), 1).astype(np.float32)
    z_mean, w_mean = z.sum(-1, keepdims=True) / count, w.sum(-1, keepdims=True) / count
    z = (z - z_mean) * known
    spread = (abs(z) ** 2).sum(-1)
    # A single point fixes neither scale nor angle, so it only shifts.
    factor = np.where(spread > 0, (z.conj() * (w - w_mean)).sum(-1) / np.where(spread > 0, spread, 1), 1)
    return similarity(factor, w_mean[..., 0] - factor * z_mean[..., 0])


def whole_similarity(source: Array, target: Array) -> tuple[complex, complex]:
    """The factor and shift of fit_similarity for one pair of shapes, in a tenth of its time.

    They are NaN if a point is missing, or if those of `source` coincide.
    """
    z, w = source[:, :2] @ _TO_COMPLEX, target[:, :2] @ _TO_COMPLEX
    middle = z.sum() / len(z)
    z -= middle
    spread = np.vdot(z, z).real
    factor = np.vdot(z, w) / (spread if spread > 1e-12 else np.nan)
    return factor, w.sum() / len(w) - factor * middle


def procrustes_mean(shapes: Array) -> Array:
    """The mean of (m, n, 2) shapes, each fitted to the others, at their usual place, size and angle."""
    known = np.isfinite(shapes)
    # A point that none of these shapes has lies at their centre.
    mean = (np.nansum(shapes, axis=0) + 1e-9 * np.nanmean(shapes, axis=(0, 1))) / (known.sum(0) + 1e-9)
    usable = shapes[np.isfinite(shapes[..., 0]).sum(1) >= 2]
    for _ in range(4 if len(usable) else 0):
        aligned = apply(fit_similarity(usable, mean), usable)
        mean = np.nanmean(np.concatenate([aligned, mean[None]]), axis=0)
        factors = as_complex(fit_similarity(mean, usable)[..., 0])
        factor = np.median(abs(factors)) * np.exp(1j * np.angle(factors.sum()))
        mean = apply(similarity(factor), mean - mean.mean(0))
        mean += np.nanmean(shapes - mean, axis=(0, 1))
    return mean


def bounding_box(points: Array) -> Array:
    """(..., 4) boxes round the points that are not missing."""
    return np.concatenate([end.reduce(points[..., :2], axis=-2) for end in (np.fmin, np.fmax)], axis=-1)


def box_centre(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def box_size(boxes: Array) -> Array:
    """The mean of width and height, which varies least between detectors' conventions."""
    return (boxes[..., 2] - boxes[..., 0] + boxes[..., 3] - boxes[..., 1]) / 2


def box_overlap(first: Array, second: Array) -> Array:
    """(m, n) intersection over union of (m, 4) and (n, 4) boxes."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    shared = np.maximum(high - low, 0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(-1) for boxes in (first, second)]
    return shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-12)


def box_hits(found: Array, true: Array) -> Array:
    """(m, n) booleans: the centres lie within 0.3 of the true size, and the sizes within 0.6 to 1.6."""
    size = box_size(true)
    distance = np.linalg.norm(box_centre(found)[:, None] - box_centre(true), axis=-1)
    found_size = box_size(found)[:, None]
    return (distance <= 0.3 * size) & (found_size >= 0.6 * size) & (found_size <= 1.6 * size)


def box_frames(boxes: Array) -> Array:
    """Transforms from the unit box, of size 1 round the origin, to each of (n, 4) boxes."""
    return (boxes @ _BOX_TO_FRAME).reshape(-1, 2, 3)


def frame_boxes(frames: Array, aspect: float) -> Array:
    """Upright boxes with the frames' centres and sizes, `aspect` times as high as wide."""
    half = np.hypot(frames[:, 0, :1], frames[:, 1, :1]) * np.array([1, aspect]) / (1 + aspect)
    return np.concatenate([frames[..., 2] - half, frames[..., 2] + half], axis=1)


# Size and centre are linear in the corners, and one product is the quickest way to them for a single box.
_BOX_TO_FRAME = (
    np.array([[-1, 0, 1, 0, -1, 0], [-1, 0, 0, 0, -1, 1], [1, 0, 1, 0, 1, 0], [1, 0, 0, 0, 1, 1]]) / 2
)
