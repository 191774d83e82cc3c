"""Boxes as a detector's networks express them, and the choice among overlapping ones."""

import numpy as np

from lineament.compute.kernels import clamp, kernel
from lineament.core.types import Array, Floats
from lineament.shapes.geometry import apply, box_centre, invert

OUTPUTS = 5  # a logit, the centre's offset in the frame, and the logarithms of width and height
_UNIT = 0.1  # of offsets and logarithms, which makes the outputs vary by about one


def encode(boxes: Array, frames: Array, aspect: float) -> Array:
    """(n, 4): the outputs from which decode gives the boxes."""
    size = np.sqrt(abs(np.linalg.det(frames[..., :2])))[:, None]
    offsets = apply(invert(frames), box_centre(boxes)[:, None])[:, 0]
    usual = 2 * size * np.array([1, aspect]) / (1 + aspect)
    return np.concatenate([offsets, np.log((boxes[:, 2:] - boxes[:, :2]) / usual)], axis=1) / _UNIT


@kernel
def decode(outputs: Floats, frames: Array, aspect: float) -> Array:
    """(n, 5) boxes and logits, from the outputs for windows in upright or mirrored `frames`."""
    out = np.empty((len(frames), 5))
    for i in range(len(frames)):
        for axis in range(2):
            centre = frames[i, axis, 2] + frames[i, axis, axis] * outputs[i, 1 + axis] * _UNIT
            usual = frames[i, 1, 1] * (aspect if axis else 1) / (1 + aspect)
            half = usual * np.exp(clamp(outputs[i, 3 + axis] * _UNIT, -1.0, 1.0))
            out[i, axis], out[i, 2 + axis] = centre - half, centre + half
        out[i, 4] = outputs[i, 0]
    return out


@kernel
def decode_grid(
    outputs: Floats, threshold: float, first: tuple[float, float], step: float, size: float, aspect: float
) -> Array:
    """Decode the windows above `threshold` in a (1, rows, columns) grid, the first centred on `first`."""
    _, rows, columns, _ = outputs.shape
    chosen, frames, count = (
        np.empty((rows * columns, OUTPUTS), np.float32),
        np.empty((rows * columns, 2, 3)),
        0,
    )
    for y in range(rows):
        for x in range(columns):
            if outputs[0, y, x, 0] > threshold:
                for k in range(OUTPUTS):
                    chosen[count, k] = outputs[0, y, x, k]
                frames[count, 0, 0] = frames[count, 1, 1] = size
                frames[count, 0, 2], frames[count, 1, 2] = first[0] + x * step, first[1] + y * step
                count += 1
    return decode(chosen[:count], frames[:count], aspect)


@kernel
def size_prior(share: float) -> float:
    """The log odds of a find whose size is that share of the longer side: few places hold a large one."""
    return np.log(clamp(share * 25, 1 / 4, 1.0) * clamp(share / 0.24, 1.0, 2.5))


@kernel
def size_priors(boxes: Array, longer: int) -> Array:
    out = np.empty(len(boxes))
    for i in range(len(boxes)):
        out[i] = size_prior((boxes[i, 2] - boxes[i, 0] + boxes[i, 3] - boxes[i, 1]) / (2 * longer))
    return out


def suppress(candidates: Array, overlap: float) -> Array:
    """Of (n, 5) boxes and logits, the likeliest first, without those that a likelier one overlaps."""
    ranked = candidates[np.argsort(-candidates[:, 4], kind="stable")]
    return ranked[_survivors(ranked, overlap)]


@kernel
def _survivors(boxes: Array, overlap: float) -> Array:
    """Overlap is intersection over union; a box that lies almost wholly inside another counts as 0.4."""
    kept, count = np.empty(len(boxes), np.intp), 0
    for i in range(len(boxes)):
        x1, y1, x2, y2 = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        for j in kept[:count]:
            across = min(x2, boxes[j, 2]) - max(x1, boxes[j, 0])
            if across > 0:
                shared = across * max(min(y2, boxes[j, 3]) - max(y1, boxes[j, 1]), 0.0)
                own, other = (x2 - x1) * (y2 - y1), (boxes[j, 2] - boxes[j, 0]) * (boxes[j, 3] - boxes[j, 1])
                if max(shared / (own + other - shared), 0.4 * shared / min(own, other)) > overlap:
                    break
        else:
            kept[count] = i
            count += 1
    return kept[:count]
