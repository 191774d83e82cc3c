"""The state that stages pass along, and what a stage is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lineament.channels.resampling import LUMA, Mix, crop
from lineament.compute.kernels import kernel
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels
from lineament.shapes import geometry


@dataclass(slots=True)
class ShapeBatch:
    """A batch of objects on their way through a cascade. Stages change it in place."""

    images: Pixels  # (m, H, W, 1 or 3), read-only
    owners: Array  # (n,), the image that each object is in
    shapes: Floats  # (n, points, 2 or 3), in the current crop's pixels
    to_image: Floats  # (n, 2, 3), from those pixels to the image's
    size: tuple[int, int] = (0, 0)  # the crop's height and width
    present: Array | None = None  # (n, points), once an expert has left points out
    sharpness: Floats | None = None  # (n, points), once correlation filters have run
    mix: Mix = LUMA  # how colour images become grey
    entered: Floats | None = None  # the shapes when the crop was cut
    _maps: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def start(
        cls, images: Pixels, owners: Array, frames: Array, shapes: Floats, mix: Mix = LUMA
    ) -> ShapeBatch:
        """Place one shape, or one each, by `frames`: transforms from the unit box to the image."""
        own = np.empty((len(owners), *shapes.shape[-2:]), np.float32)
        own[:] = shapes
        return cls(images, owners, own, np.array(frames, np.float32, order="C"), mix=mix)

    def __len__(self) -> int:
        return len(self.owners)

    def reframed(self, size: tuple[int, int]) -> None:
        """Forget what was read through the old `to_image`."""
        self.size, self.entered, self._maps = size, self.shapes.copy(), {}

    @property
    def crops(self) -> Floats:
        """(n, height, width), cut when first needed."""
        if None not in self._maps:
            self._maps[None] = crop(self.images, self.owners, self.to_image, *self.size, None, self.mix)
        return self._maps[None]

    def maps(self, prepare: Callable[[Floats], Any]) -> Any:
        """prepare(crops), done once for all the stages that share a crop."""
        if prepare not in self._maps:
            self._maps[prepare] = prepare(self.crops)
        return self._maps[prepare]

    def points(self) -> Floats:
        """The shapes in image pixels."""
        return _placed(self.to_image, self.shapes)

    def in_crop(self, points: Array) -> Floats:
        """Image pixels as pixels of the current crop."""
        return geometry.apply(geometry.invert(self.to_image), points).astype(np.float32)

    def take(self, rows: Array) -> ShapeBatch:
        """A copy that holds only the objects at the positions `rows`."""
        present, sharpness = (None if mark is None else mark[rows] for mark in (self.present, self.sharpness))
        return ShapeBatch(
            self.images,
            self.owners[rows],
            self.shapes[rows],
            self.to_image[rows],
            self.size,
            present,
            sharpness,
            self.mix,
        )


@kernel
def _placed(to_image: Floats, shapes: Floats) -> Floats:
    """geometry.apply, whose dozen small array operations would be a twentieth of a prediction."""
    out = np.empty_like(shapes)
    for i in range(len(shapes)):
        m = to_image[i]
        zoom = np.sqrt(abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]))
        for p in range(shapes.shape[1]):
            for axis in range(2):
                out[i, p, axis] = m[axis, 0] * shapes[i, p, 0] + m[axis, 1] * shapes[i, p, 1] + m[axis, 2]
            if shapes.shape[2] == 3:
                out[i, p, 2] = shapes[i, p, 2] * zoom
    return out


class Stage(Part):
    """Moves shapes by reading channels round them."""

    reference: Floats  # (points, 2 or 3): the mean shape, in the pixels of the crop that the stage reads

    def apply(self, batch: ShapeBatch) -> None:
        raise NotImplementedError

    def summary(self) -> str:
        """Its main settings, for `lineament info`."""
        raise NotImplementedError


def run_stages(stages: Iterable[Stage], batch: ShapeBatch) -> ShapeBatch:
    for stage in stages:
        stage.apply(batch)
    return batch


def only_networks(stages: Iterable[Any]) -> bool:
    """Whether the stages, or their trainers, are all crops and networks on histograms."""
    return all(stage.kind in ("crop", "histogram", "points") for stage in stages)


def check_stages(owner: Part, stages: tuple[Stage, ...], shape: tuple[int, int]) -> None:
    """Stages trust the shapes and crops that they get, so a list of them must agree and begin with a crop."""
    owner.expect(stages and all(isinstance(stage, Stage) for stage in stages), "no stages")
    owner.expect(stages[0].kind == "crop", "stages that do not begin with a crop")
    owner.expect(all(stage.reference.shape == shape for stage in stages), "stages for other points")
