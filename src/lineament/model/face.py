"""The result: one face, or one object of a user's own kind."""

from dataclasses import dataclass, field

from lineament.basics.layouts import Layout
from lineament.basics.types import Box, Floats


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """Coordinates are pixels of the upright image, neither rounded nor clipped."""

    points: Floats = field(repr=False)  # (n, 2), x then y; NaN where a point is missing
    box: Box
    score: float  # 0..1: this is a face and the fit is good
    point_scores: Floats = field(repr=False)  # (n,), 0..1
    layout: Layout = field(repr=False)
    track_id: int | None = None

    def __getitem__(self, name: str) -> Floats:
        """A named point as (2,), or a named group as (k, 2)."""
        return self.points[self.layout.select(name)]
