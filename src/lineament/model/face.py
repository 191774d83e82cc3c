"""The result: one face, or one object of a user's own kind."""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from lineament.core.errors import LineamentError
from lineament.core.files import PathLike
from lineament.core.images import ImageLike
from lineament.core.layouts import Layout
from lineament.core.types import Array, Box, Floats
from lineament.shapes import alignment, anatomy, drawing, surface, warping
from lineament.shapes.expressions import Gaze, expressions, gaze
from lineament.shapes.pose import Pose, head_poses


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """Coordinates are pixels of the upright image, neither rounded nor clipped.

    A face holds no pixels, and what follows from its points is worked out when it is asked for.
    """

    points: Floats = field(repr=False)  # (n, 2), x then y; NaN where a point is missing
    box: Box
    score: float  # 0..1: this is a face and the fit is good
    point_scores: Floats = field(repr=False)  # (n,), 0..1
    layout: Layout = field(repr=False)
    track_id: int | None = None
    detector_score: float | None = None  # 0..1: this is a face; None where the box was given
    fit_score: float | None = None  # 0..1: the fit is good. `score` is the lesser of the two
    depths: Floats | None = field(default=None, repr=False)  # (n,), from a 3-D model

    def __getitem__(self, name: str) -> Floats:
        """A named point as (2,), or a named group as (k, 2)."""
        return self.points[self.layout.select(name)]

    @property
    def points_3d(self) -> Floats:
        """(n, 3): the points and their depth, which is in pixels too. Smaller is nearer."""
        if self.depths is None:
            raise LineamentError(
                f'The {self.layout.name} points have no depth. Use a 3-D model, such as "mesh".'
            )
        return np.concatenate([self.points, self.depths[:, None]], axis=1)

    @property
    def coordinates(self) -> Floats:
        """`points_3d` from a 3-D model, and otherwise `points`."""
        return self.points if self.depths is None else self.points_3d

    @property
    def visible(self) -> Array:
        """(n,) booleans: the object itself does not hide the point. Other things still may."""
        return surface.visible_points(self.points_3d, self.layout)

    @property
    def points_68(self) -> Floats:
        """(68, 2), in the order of 300-W and dlib."""
        return anatomy.points_68(self.points, self.layout)

    @property
    def pose(self) -> Pose:
        """Yaw, pitch and roll in degrees."""
        return Pose(*head_poses(self.coordinates[None], self.layout)[0].tolist())

    @property
    def aspect_ratios(self) -> anatomy.AspectRatios:
        """How far each eye and the mouth are open."""
        return anatomy.aspect_ratios(self.coordinates, self.layout)

    @property
    def expressions(self) -> dict[str, float]:
        """How far each movement goes, from 0 to 1, under ARKit's names. They say nothing of emotion."""
        return expressions(self.coordinates, self.layout)

    @property
    def gaze(self) -> Gaze:
        """Where the eyes point: yaw and pitch in degrees, from the camera's axis."""
        return gaze(self.coordinates, self.layout)

    @property
    def five_points(self) -> Floats:
        """(5, 2): eye centres, nose tip and mouth corners, each pair with the subject's right first."""
        return anatomy.five_points(self.points, self.layout)

    def align(
        self, image: ImageLike, style: str = "plain", *, size: int | None = None, padding: float | None = None
    ) -> Image.Image:
        """A square RGB crop of the face's image: "arcface", "dlib", "ffhq" or "plain".

        `size` is its side in pixels. `padding` widens it on each side, by a share of the style's square.
        """
        return warping.warp(
            image, *alignment.crop_transform(self.coordinates, self.layout, style, size, padding)
        )

    def align_transform(
        self, style: str = "plain", *, size: int | None = None, padding: float | None = None
    ) -> Array:
        """The (2, 3) matrix that takes (x, y, 1) in the image to (x, y) in the crop that `align` makes."""
        return alignment.crop_transform(self.coordinates, self.layout, style, size, padding)[0]

    def save_obj(self, path: PathLike) -> None:
        """Write the 3-D points and their triangles as a Wavefront OBJ file."""
        surface.write_obj(path, self.points_3d, self.layout)

    def _repr_png_(self) -> bytes:
        """How a notebook shows the face."""
        file = io.BytesIO()
        drawing.draw_alone(self).save(file, "PNG")
        return file.getvalue()
