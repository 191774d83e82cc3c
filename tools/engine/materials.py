"""What stands in for the things that a photograph does not show: backgrounds, grain, cloth and eyeballs."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from lineament.channels.resampling import crop_image
from lineament.core.types import Array, Floats
from lineament.shapes.geometry import similarity
from tools.engine.labels import ask_teacher
from tools.engine.raster import ramp
from tools.sources import folder

TILE = 256
IRIS = 20  # its radius in a tile
_EYES, _GRAINS, _CLOTHS = 6, 10, 240


def faceless_pictures(work: Path) -> list[Path]:
    pictures = sorted(folder("NIPS 2017 photographs").glob("*.png"))
    faces = ask_teacher("faces", pictures, work / "backgrounds.npy")
    return [pictures[i] for i in np.setdiff1d(range(len(pictures)), faces[faces[:, 5] > 0.6, 0]).astype(int)]


class Materials:
    """`atlas` is a column of tiles: eyeballs from 0 to 1, then grains and cloths with unit variance."""

    def __init__(self, pictures: list[Path]) -> None:
        rng = np.random.default_rng(0)
        self.photos = [np.asarray(Image.open(picture).convert("L"))[..., None] for picture in pictures]
        radius = np.hypot(*np.mgrid[:TILE, :TILE] - TILE / 2) / IRIS
        eyes = [
            np.interp(radius, [pupil, pupil + 0.1, 0.75, 0.92, 1.1], [0.03, level, level, 0.6 * level, 1])
            for level, pupil in zip(
                np.geomspace(0.07, 0.55, _EYES), rng.uniform(0.25, 0.45, _EYES), strict=True
            )
        ]
        grains = [
            sum(gaussian_filter(rng.normal(size=(TILE, TILE)), s) * s**slope for s in (1, 2, 4, 8, 16))
            for slope in np.linspace(0.7, 1.3, _GRAINS)
        ]
        cloths = [self.photos[i][:TILE, :TILE, 0] for i in rng.integers(len(pictures), size=_CLOTHS)]
        self.atlas = np.vstack(
            [*eyes, *((t - t.mean()) / (t.std() + 1e-3) for t in grains + cloths)], dtype="f"
        )

    def place(self, kind: str, offsets: Array, rng: np.random.Generator) -> Floats:
        """Places in the atlas, at (..., 2) offsets from the middle of a random tile of that kind."""
        tiles = {
            "eye": (0, _EYES),
            "grain": (_EYES, _EYES + _GRAINS),
            "any": (_EYES, len(self.atlas) // TILE),
        }
        middle = np.float32([0.5, rng.integers(*tiles[kind]) + 0.5]) * TILE
        return np.clip(offsets, 2 - TILE / 2, TILE / 2 - 2) + middle

    def waves(self, side: int, rng: np.random.Generator) -> Floats:
        """Smooth noise with a variance of about 1."""
        nodes = Image.fromarray(rng.standard_normal((9, 9), np.float32))
        return np.asarray(nodes.resize((side, side), Image.Resampling.BICUBIC))

    def background(self, side: int, near: float, rng: np.random.Generator) -> Floats:
        """Often out of focus or nearly plain, and often about as grey as `near`, as real ones are."""
        photo = self.photos[rng.integers(len(self.photos))]
        factor = np.exp(rng.uniform(-2, 0.2) + 1j * rng.normal(0, 0.2))
        middle = complex(*(0.5 + rng.uniform(-0.5, 0.5, 2) * (1 - 0.75 * abs(factor))) * photo.shape[1::-1])
        photo.flags.writeable = False
        canvas = crop_image(photo, similarity(factor, middle - factor * complex(side, side) / 2), side, side)[
            0
        ]
        mean, pull = float(canvas.mean()), rng.random() ** 2
        contrast = float(ramp(np.array(rng.random()), -0.15, 0.7))
        return (canvas - mean) * contrast + (mean + pull * (near * rng.uniform(0.3, 1.5) - mean))
