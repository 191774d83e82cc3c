"""Step 3: pictures of a subject, as photographed or turned, each with exact points in 3-D."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import correlate1d

from lineament.channels.resampling import crop_image
from lineament.core.types import Array, Floats, Pixels
from lineament.shapes.geometry import compose, invert
from tools.engine import dress, openings, raster
from tools.engine.acting import Act, act
from tools.engine.fitting import View, rotation
from tools.engine.head import IDENTITIES, SKIN, Head
from tools.engine.materials import Materials
from tools.engine.raster import Surface, ramp, unit
from tools.engine.subject import SCALE, Subject

SIDE = 224
REAL, ACTED, TURNED = range(3)


class Shot(NamedTuple):
    picture: Pixels  # (SIDE, SIDE)
    points: Floats  # (478, 3)
    pose: Array  # yaw, pitch and roll in degrees
    expression: Floats
    gaze: Array  # yaw and pitch within the head, if they are known
    kind: int


class Studio:
    def __init__(self, head: Head, materials: Materials) -> None:
        self.head, self.materials = head, materials
        amounts = np.random.default_rng(0).normal(0, 0.7, (300, IDENTITIES)).astype(np.float32)
        self._others = np.tensordot(amounts, head.modes[:IDENTITIES], 1)
        _, y, z = head.neutral[:SKIN].T
        self._of_body = (ramp(y + 0.55 * np.maximum(z + 6, 0).clip(0, 9), 9, 16) * ramp(head.reach, 1.5, 4))[
            :, None
        ]
        self._ambient = head.transfer.sum(0) / head.transfer.sum(0).max()
        self._size = _size(head.neutral[SKIN:])

    def as_photographed(self, subject: Subject, acted: int, rng: np.random.Generator) -> list[Shot]:
        """The photograph within drawn surroundings, and then with `acted` other expressions."""
        still = Act(subject.shape, subject.expression, None, False)
        view = self._view(subject.shape, rotation(0, 0, -subject.view.pose[2]) @ subject.view.turn)
        canvas, points = self._draw(subject, still, view, rng, whole=True, relight=0)
        flat = [
            np.column_stack([v.turn[:2] @ view.turn[:2].T * v.scale, v.shift[:2]])
            for v in (subject.view, view)
        ]
        to_photo = compose(flat[0], invert(flat[1])).astype(np.float32)
        photo = subject.photo.clip(0, 255).round().astype(np.uint8)[..., None]
        photo.flags.writeable = False
        # A straight edge at a fixed distance from the face would tell a model where the face is.
        steps = np.arange(SIDE, dtype=np.float32)
        x, y = (row[0] * steps + (row[1] * steps + row[2])[:, None] for row in to_photo)
        inside = np.minimum(np.minimum(x, photo.shape[1] - x), np.minimum(y, len(photo) - y))
        inside += self.materials.waves(SIDE, rng) * np.float32(rng.uniform(2, 8)) + np.float32(
            rng.uniform(0, 14)
        )
        canvas += ramp(inside, 0, rng.uniform(8, 20)) * (crop_image(photo, to_photo, SIDE, SIDE)[0] - canvas)
        shots = [_shot(canvas, points, view, still, REAL)]
        for _ in range(acted):
            played = act(subject, 2.2, rng)
            shots.append(
                _shot(*self._draw(subject, played, view, rng, canvas=canvas.copy()), view, played, ACTED)
            )
        return shots

    def turned(self, subject: Subject, rng: np.random.Generator) -> Shot:
        """Turned further the way that it faces, which shows only the side that the photograph shows."""
        own_yaw, own_pitch, _ = subject.view.pose
        side = np.sign(own_yaw + rng.normal(0, 3))
        yaw, pitch = (
            rng.uniform(np.clip(35, abs(own_yaw), abs(own_yaw) + 15), 98),
            rng.normal(own_pitch / 2, 14),
        )
        if rng.random() < 0.25:
            yaw, pitch = rng.uniform(abs(own_yaw) - 5, 80), rng.uniform(-55, 45)
        # A photograph does not show depth, so any person's will do.
        towards, other = subject.view.turn[2], self._others[rng.integers(len(self._others))]
        deepened = subject.with_shape(subject.shape + np.outer(other @ towards, towards))
        played = act(deepened, 0.6, rng)
        view = self._view(played.shape, rotation(side * yaw, pitch))
        canvas, points = self._draw(
            deepened, played, view, rng, whole=True, relight=rng.random(), lens=rng.uniform(0, 0.02)
        )
        blur = rng.uniform(0.08, 0.27)
        for axis in (0, 1):
            canvas = correlate1d(canvas, [blur, 1 - 2 * blur, blur], axis)
        return _shot(canvas, points, view, played, TURNED)

    def _view(self, shape: Floats, turn: Floats) -> View:
        scale = SCALE * self._size / _size(shape[SKIN:])
        points = shape[SKIN:] @ turn.T * scale
        return View(
            turn, scale, np.float32([SIDE - 1, SIDE - 1, 0]) / 2 - (points.min(0) + points.max(0)) / 2
        )

    def _draw(
        self,
        subject: Subject,
        played: Act,
        view: View,
        rng: np.random.Generator,
        *,
        canvas: Floats | None = None,
        whole: bool = False,
        relight: float = 0,
        lens: float = 0,
    ) -> tuple[Floats, Floats]:
        """`lens` is one over the camera's distance. Unless `whole`, only the face is drawn over `canvas`."""
        seed, grey = rng.integers(2**32), float(subject.complexion[self.head.landmarks[30]])
        eyes = [
            openings.eye(subject, played, side, self.materials, np.random.default_rng(seed))
            for side in (0, 1)
        ]
        points = np.concatenate([played.shape[SKIN:], eyes[0][1], eyes[1][1]], dtype=np.float32)
        parts = [eyes[0][0], eyes[1][0], openings.mouth(subject, played, self.materials, rng)]
        skin = np.zeros((SKIN, raster.ATTRIBUTES), np.float32)
        skin[:, raster.PHOTO], skin[:, raster.LIGHT] = subject.places[:SKIN], 1
        if whole:
            parts += self._dressed(subject, played.shape[:SKIN], skin, view, relight, rng)
            for part in parts[:3]:
                part.attributes[:, raster.LIGHT] = skin[self.head.landmarks[36:60], raster.LIGHT].mean()
            if relight and rng.random() < 0.12:
                parts += dress.glasses(points[[468, 473]], grey, rng)
        else:
            skin[:, raster.TRUST], skin[:, raster.OPACITY] = 1, ramp(self.head.reach, 2.5, 1.2)
            parts.append(Surface(played.shape[:SKIN], self.head.triangles, skin))
        if canvas is None:
            canvas = self.materials.background(SIDE, grey, rng)
        vertices, triangles, attributes = Surface.joined(parts)
        seen = _through_lens(view(np.concatenate([vertices, points])), lens / view.scale)
        raster.paint(canvas, seen, triangles, attributes, subject.photo, self.materials.atlas)
        return canvas, seen[len(vertices) :]

    def _dressed(
        self,
        subject: Subject,
        shape: Floats,
        skin: Floats,
        view: View,
        relight: float,
        rng: np.random.Generator,
    ) -> list[Surface]:
        """Fill in the skin's attributes, and return it with all that it wears."""
        head, materials = self.head, self.materials
        cover, lift = dress.hair(head, rng)
        grey = float(subject.complexion[head.landmarks[30]])
        hair = grey * (0.06 + rng.random() ** 2.5)
        shading = self._lit(view, [0, -0.4, -0.8], 0.45, 1, rng) * self._ambient
        # The photograph has its own shading, which this must continue without a step.
        shading = np.minimum(
            shading / (subject.continued(shading[head.plain_skin[0]]) + 0.05 * shading.max()), 1.1
        )
        level = subject.complexion * (1 + np.float32(rng.uniform(0.3, 0.9)) * (shading - 1))
        skin[:, raster.TRUST] = subject.trust * (1 - cover * ramp(head.reach, 0.3, 1.2)) * 0.97
        skin[:, raster.LEVEL] = level + cover * (hair * (0.5 + 0.5 * shading) - level)
        skin[:, raster.CONTRAST] = level * rng.uniform(0.01, 0.06) + cover * (
            (hair + 15) * rng.uniform(0.1, 0.35)
        )
        places = np.column_stack([head.bearings * 0.7, head.neutral[:SKIN, 1] * rng.uniform(2.5, 7)])
        skin[:, raster.MATERIAL], skin[:, raster.OPACITY] = materials.place("grain", places, rng), 1
        if relight:
            light = self._lit(view, [0, -0.5, -0.6], 0.6, rng.choice([2, 6, 30]), rng)
            light /= light[head.plain_skin[0]].mean() + 0.1 * light.max()
            skin[:, raster.LIGHT] = 1 + np.float32(0.6 * relight**1.5) * (light.clip(0, 2) - 1)
        # The shoulders follow the head only part of the way.
        yaw, pitch, _ = view.pose
        body = rotation(yaw * rng.uniform(0.45, 1.05), 0.5 * pitch, rng.normal(0, 6)).T @ view.turn
        neck = np.float32([0, 6, 1])
        shape = shape + head.normals * lift[:, None]
        shape += self._of_body * ((shape - neck) @ body + neck - shape)
        clothes = dress.clothes(materials, rng)
        parts = [
            Surface(shape, head.triangles, skin),
            clothes._replace(vertices=(clothes.vertices - neck) @ body + neck),
        ]
        if rng.random() < 0.35:
            parts.append(dress.long_hair(hair, materials, rng))
        return [*parts, dress.brim(rng)] if rng.random() < 0.08 else parts

    def _lit(
        self, view: View, usual: list[float], play: float, hardness: float, rng: np.random.Generator
    ) -> Floats:
        """The skin under a lamp that stands near a `usual` direction of the picture."""
        lamp = unit(rng.normal(usual, play)) @ view.turn
        weights = np.maximum(self.head.directions @ lamp, 0).astype(np.float32) ** np.float32(hardness)
        lamps = np.flatnonzero(weights > 0.1)[:: 3 if hardness < 3 else 1]
        return weights[lamps] @ self.head.transfer[lamps]


def _size(points: Floats) -> float:
    return float(np.sqrt(points.var(0).sum()))


def _through_lens(seen: Floats, nearness: float) -> Floats:
    zoom = 1 / (1 + seen[:, 2:] * np.float32(nearness))
    seen[:, :2] = (seen[:, :2] - SIDE / 2) * zoom + SIDE / 2
    return seen


def _shot(canvas: Floats, points: Floats, view: View, played: Act, kind: int) -> Shot:
    gaze = np.full(2, np.nan) if played.gaze is None else played.gaze
    return Shot(
        (canvas + 0.5).clip(0, 255).astype(np.uint8), points, view.pose, played.expression, gaze, kind
    )
