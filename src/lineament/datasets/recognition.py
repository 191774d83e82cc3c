"""Which layout a data set has. Wrong mirror pairs would ruin training, so doubt means none."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Literal

import numpy as np

from lineament.core.layouts import FACE_LAYOUTS, Layout
from lineament.core.types import Array
from lineament.shapes.geometry import apply, as_complex, fit_similarity

_SAMPLE, _COMPARED = 2000, 100
# The words anywhere, as in "leftear"; the letters only on their own, as in "ear_l", "LEar" and "earL".
_SIDE = re.compile(r"(?i:left|right)|(?<![A-Za-z])[lr](?![a-z])|(?<![A-Z])[LR](?![a-z]|[A-Z](?![a-z]))")
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}


def is_numbered(names: Sequence[str]) -> bool:
    """Whether the names only count the points, from 0 or from 1."""
    return any(
        all(name == str(i).zfill(len(name)) for i, name in enumerate(names, start)) for start in (0, 1)
    )


def could_be_mistyped(name: str, usual: str) -> bool:
    """Whether two names are spelt nearly alike, and do not differ by a number or a side."""
    marks = [(re.findall(r"\d+", n), [side.lower()[0] for side in _SIDE.findall(n)]) for n in (name, usual)]
    return (
        marks[0] == marks[1] and SequenceMatcher(None, name.lower()[:99], usual.lower()[:99]).ratio() >= 0.75
    )


def recognise_layout(
    names: Sequence[str], points: Array, mirror: Sequence[int] | None = None, dimensions: Literal[2, 3] = 2
) -> Layout:
    """The layout of (objects, n, dimensions) points with these names, and the mirror pairs of a file."""
    layout = Layout(tuple(names), mirror=_mirror_from_names(names))
    for face in FACE_LAYOUTS:
        if face.names == layout.names or (
            len(face) == len(names) and is_numbered(names) and _fits(face, points)
        ):
            layout = face
    # Some tools write 0, 1, 2... when they do not know the pairs.
    if not (
        mirror is None or tuple(mirror) == layout.mirror or (layout.mirror and list(mirror) == sorted(mirror))
    ):
        layout = Layout(tuple(names), mirror=tuple(mirror))
    return layout if dimensions == layout.dimensions else replace(layout, dimensions=dimensions)


def mirror_suits(mirror: Sequence[int], points: Array) -> bool:
    """Whether objects mirrored by these pairs are about as like the set's as those are like each other."""
    counts = np.isfinite(points[..., 0]).sum(1)
    shapes = points[counts >= max(3, 0.7 * counts.max(initial=0)), :, :2]
    shapes = shapes[:: len(shapes) // _COMPARED + 1].astype(float)
    if len(shapes) < 3:
        return True

    def misses(shape: Array, others: Array) -> Array:
        """Each point's distance in the object that fits best, in radii of the shape."""
        apart = np.linalg.norm(apply(fit_similarity(others, shape), others) - shape, axis=-1)
        known = np.isfinite(apart)
        cost = np.where(known.sum(1) >= 0.7 * known.sum(1).max(), np.nansum(apart**2, 1), np.inf)
        return apart[cost.argmin()] / max(np.sqrt(np.nanvar(shape, axis=0).sum()), 1e-9)

    pairs = [(shape, np.delete(shapes, i, 0)) for i, shape in enumerate(shapes)]
    usual = np.ma.masked_invalid([misses(shape, others) for shape, others in pairs])
    mirrored = np.ma.masked_invalid([misses(shape[list(mirror)] * [-1, 1], shapes) for shape, _ in pairs])
    return not (np.ma.median(mirrored, 0) > 3 * np.ma.median(usual, 0) + 0.2).filled(False).any()


def _mirror_from_names(names: Sequence[str]) -> tuple[int, ...] | None:
    position = {_SIDE.sub(lambda side: side[0].lower(), name): i for i, name in enumerate(names)}
    partners = [
        position.get(_SIDE.sub(lambda side: _OTHER_SIDE[side[0].lower()], name), -1) for name in names
    ]
    swaps = all(j >= 0 and partners[j] == i for i, j in enumerate(partners))
    return tuple(partners) if swaps and partners != sorted(partners) else None


def _fits(face: Layout, points: Array) -> bool:
    """Whether the median shape is this face: level pairs about a midline, and eyes over nose over mouth."""
    shapes = np.ma.masked_invalid(as_complex(points[:: len(points) // _SAMPLE + 1].astype(float)))
    right, left = (shapes[:, list(face.groups[eye])].mean(1)[:, None] for eye in ("right_eye", "left_eye"))
    # In this frame the eyes lie at -0.5 and 0.5, and the imaginary axis runs down the face.
    shapes = (shapes - (left + right) / 2) / (left - right)
    if not shapes.count(0).all():
        return False
    shape = np.asarray(np.ma.median(shapes.real, 0)) + 1j * np.asarray(np.ma.median(shapes.imag, 0))
    partner = shape[list(face.mirror or ())]
    across = (partner - shape)[[name.startswith("right_") for name in face.names]]
    nose, mouth = (shape[list(face.groups[part])].imag.mean() for part in ("nose", "mouth"))
    # A turned head shifts the nose and the jaw, but leaves the eyes each other's mirror image.
    eye = (shape + partner.conj())[list(face.groups["right_eye"])]
    return bool(
        np.hypot(eye.real / 2, eye.imag).max() < 0.1
        and (abs(across.imag) < 0.5 * across.real).all()
        and abs((shape + partner).real / 2).max() < 0.6
        and 0.2 < nose < mouth - 0.15
        and 0.7 < mouth < 1.8
        and abs(shape).max() < 3.5
    )
