"""A subject: the head that was fitted to a photograph, wearing that photograph."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates, uniform_filter

from lineament.core.types import Array, Floats
from tools.engine.fitting import HeadFitter, View
from tools.engine.head import IDENTITIES, SKIN, Head
from tools.engine.mesh_points import SURFACE
from tools.engine.raster import ramp

SCALE = 6.9  # pixels in a centimetre of the usual head, at which a face measures 112 pixels


@dataclass(frozen=True, eq=False)
class Subject:
    head: Head
    photo: Floats  # grey, at about SCALE
    view: View  # of the photograph
    shape: Floats  # (vertices, 3), which the view puts exactly on the labelled points
    irises: Floats  # (10, 3)
    expression: Floats

    @classmethod
    def of(cls, photo: Image.Image, points: Floats, head: Head, fitter: HeadFitter) -> Subject:
        view, amounts = fitter(points)
        size = np.rint(np.multiply(photo.size, SCALE / view.scale)).astype(int)
        zoom = np.float32([*(size / photo.size), SCALE / view.scale])
        grey = np.asarray(photo.convert("L").resize(tuple(size), Image.Resampling.BICUBIC), np.float32)
        view, points = View(view.turn, SCALE, (view.shift + 0.5) * zoom - 0.5), (points + 0.5) * zoom - 0.5
        shape = head.neutral + np.tensordot(amounts, head.modes, 1)
        # Across the picture the labels are trusted; in depth, the head is.
        misfit = (points[:SURFACE] - view(shape[SKIN:])) * np.float32([1, 1, 0])
        shape += head.spread @ (misfit @ view.turn / SCALE)
        irises = (points[SURFACE:] - view.shift) @ view.turn / SCALE
        return cls(head, grey, view, shape, irises, amounts[IDENTITIES:])

    @cached_property
    def places(self) -> Floats:
        """Where each vertex lies in the photograph."""
        return self.view(self.shape)[:, :2]

    @cached_property
    def trust(self) -> Floats:
        """0 to 1 for each skin vertex: how well the photograph shows it."""
        x, y = self.places[:SKIN].T
        inside = np.minimum(
            np.minimum(x, self.photo.shape[1] - 1 - x), np.minimum(y, len(self.photo) - 1 - y)
        )
        facing = ramp(self.head.normals @ -self.view.turn[2], 0.08, 0.45)
        return facing * ramp(self.head.reach, 2.6, 0.9) * ramp(inside, -2, 3)

    def levels(self, vertices: Array) -> Floats:
        """The photograph's grey round some vertices."""
        return map_coordinates(self._smooth, self.places[vertices, ::-1].T, order=1, mode="nearest")

    @cached_property
    def _smooth(self) -> Floats:
        return uniform_filter(self.photo, 5)

    @cached_property
    def complexion(self) -> Floats:
        """A grey for each skin vertex, continued from the nearest plain skin that the photograph shows."""
        return self.continued(self.levels(self.head.plain_skin[0]))

    def continued(self, values: Floats) -> Floats:
        """Values at the spots of plain skin, spread from the trusted ones over the whole head."""
        spots, nearness = self.head.plain_skin
        known = self.trust[spots] ** 2 + np.float32(1e-4)
        return (nearness @ (known * values)) / (nearness @ known)

    def with_shape(self, shape: Floats) -> Subject:
        """For a shape that differs in depth alone, so that the photograph lies on it as before."""
        other = replace(self, shape=shape)
        vars(other).update(
            places=self.places, trust=self.trust, complexion=self.complexion, _smooth=self._smooth
        )
        return other
