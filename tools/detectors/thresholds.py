"""A detector's thresholds, from the mistakes that it makes on held-out photographs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from lineament.core.images import read_image, read_rgb
from lineament.core.types import Array, Pixels
from lineament.detection.detector import WindowDetector
from lineament.shapes.geometry import box_overlap, box_size
from lineament.training.detection.patches import Scene

_TAIL = 40
_DOUBT = 1.0  # logits below `sure` from which the landmarks decide
_ZOOMS = (0.85, 1, 1.2, 1.45)  # each copy makes other mistakes, which steadies a count of so few


def calibrated(
    detector: WindowDetector, scenes: Sequence[Scene], false: float, candidates: int
) -> WindowDetector:
    """With `false` sure mistakes in a megapixel, among as many `candidates` as there is time to verify."""
    copies = [copy for scene in scenes for copy in _copies(scene)]
    megapixels = sum(pixels.size for pixels, _ in copies) / 1e6

    def bound(results: Iterator[Array], allowed: float) -> float:
        wrong = [
            found[(box_overlap(found[:, :4], boxes) < 0.1).all(1) & (box_size(found) >= 32), 4]
            for found, (_, boxes) in zip(results, copies, strict=True)
        ]
        logits, count = np.sort(np.concatenate(wrong))[::-1], allowed * megapixels
        if count >= _TAIL:
            return round(float(logits[int(count)]), 2)
        # So few are mostly chance. Mistakes halve with each equal step, which the worst _TAIL tell.
        halving = logits[_TAIL // 2] - logits[_TAIL]
        return round(float(logits[_TAIL] + halving * np.log2(_TAIL / count)), 2)

    eager = replace(detector.scanner, threshold=-2)
    scanner = replace(eager, threshold=bound((eager.propose(pixels, 32) for pixels, _ in copies), candidates))
    lenient = replace(detector, scanner=scanner, doubtful=-3, sure=0)

    def judged(pixels: Pixels) -> Array:
        found = lenient.score(pixels, 32)
        return np.column_stack([found[:, :4], lenient.evidence(pixels, found)])

    sure = bound((judged(pixels) for pixels, _ in copies), false)
    return replace(lenient, doubtful=sure - _DOUBT, sure=sure)


def _copies(scene: Scene) -> Iterator[tuple[Pixels, Array]]:
    picture = read_rgb(scene.image).convert("L")
    for zoom in _ZOOMS:
        size = round(picture.width * zoom), round(picture.height * zoom)
        yield read_image(picture.resize(size, Image.Resampling.BICUBIC)), scene.boxes * zoom
