"""Each Python call on a small and a large picture, beside its peer or the plain way to the same result."""

import io
import os
from collections.abc import Callable
from functools import cache
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image, ImageOps

import lineament
from benchmarks.common import YUNET, Table, dlib_models, in_turns, one_core
from benchmarks.faces import faces, rectangle
from lineament.core.images import read_for_model
from lineament.shapes import geometry

Call = Callable[[], object]


def run() -> list[Table]:
    cv2.setNumThreads(1)
    columns = [_timed(picture) for picture in pictures().values()]
    rows = [[*key, *(cell for column in columns for cell in column[key])] for key in columns[0]]
    header = ["Call", "Beside", *(cell for name in pictures() for cell in (f"{name}, ms", "Speed"))]
    return [Table("calls", header, rows), _on_two_cores()]


@cache
def pictures() -> dict[str, Image.Image]:
    photos = faces("indoor").images
    return {"640 x 480": mosaic(photos[7:], 1, 1, (640, 480)), "24 MP": mosaic(photos, 8, 8, (750, 500))}


def mosaic(photos: list[np.ndarray], across: int, down: int, tile: tuple[int, int]) -> Image.Image:
    sheet = Image.new("RGB", (tile[0] * across, tile[1] * down))
    for i, photo in enumerate(photos[: across * down]):
        sheet.paste(ImageOps.fit(Image.fromarray(photo), tile), (i % across * tile[0], i // across * tile[1]))
    return sheet


def _pairs(picture: Image.Image) -> dict[tuple[str, str], tuple[Call, Call]]:
    model, mesh, yunet = lineament.load(), lineament.load("mesh"), lineament.YuNet(YUNET)
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    jpeg, image = file.getvalue(), np.array(picture)
    found, heads, bgr = model.detect(image), mesh.detect(image), image[..., ::-1].copy()
    boxes = [face.box for face in found]

    def decoded() -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(jpeg)))

    def detect() -> object:
        return model.detect(image)

    def predict() -> object:
        return model.predict(image, boxes)

    return {
        ("`detect(array)`", "YuNet, without landmarks"): (detect, lambda: yunet(image)),
        ("`detect(jpeg)`", "Pillow's decoding, then `detect`"): (
            lambda: model.detect(jpeg),
            lambda: model.detect(decoded()),
        ),
        ("Its decoding alone", "Pillow's decoding"): (lambda: read_for_model(jpeg, colour=False), decoded),
        ("`detect(bgr[..., ::-1])`", "`detect(array)`"): (lambda: model.detect(bgr[..., ::-1]), detect),
        ("`detect(array, all_rotations=True)`", "`detect(array)`"): (
            lambda: model.detect(image, all_rotations=True),
            detect,
        ),
        ("`mesh.detect(array)`", "YuNet, without landmarks"): (
            lambda: mesh.detect(image),
            lambda: yunet(image),
        ),
        ("`predict(array, boxes)`", "dlib"): (
            predict,
            lambda: [dlib_models()[1](image, rectangle(box)) for box in boxes],
        ),
        ("`predict(bgr[..., ::-1], boxes)`", "`predict(array, boxes)`"): (
            lambda: model.predict(bgr[..., ::-1], boxes),
            predict,
        ),
        ("Pose, ratios, expressions and gaze", "`predict(array, boxes)`"): (
            lambda: [(f.pose, f.aspect_ratios, f.expressions, f.gaze) for f in heads],
            predict,
        ),
        ("`visible` and `points_68`", "`predict(array, boxes)`"): (
            lambda: [(f.visible, f.points_68) for f in heads],
            predict,
        ),
        ('`align(array, "arcface")`', "`warpAffine`, which aliases as it shrinks"): (
            lambda: [face.align(image, "arcface") for face in found],
            lambda: [cv2.warpAffine(image, face.align_transform("arcface"), (112, 112)) for face in found],
        ),
        ('`align(array, "arcface")`', "`warpAffine` of the region after `INTER_AREA`"): (
            lambda: [face.align(image, "arcface") for face in found],
            lambda: [_unaliased(image, face.align_transform("arcface"), 112) for face in found],
        ),
        ("`align(array, size=512)`", "`warpAffine`, at equal quality"): (
            lambda: [face.align(image, size=512) for face in found],
            lambda: [cv2.warpAffine(image, face.align_transform(size=512), (512, 512)) for face in found],
        ),
        ("`draw(array, faces)`", "Pillow's decoding"): (lambda: lineament.draw(image, found), decoded),
        ("`draw(array, meshes)`", "Pillow's decoding"): (lambda: lineament.draw(image, heads), decoded),
        ("`blur(array)`", "YuNet at 8 angles"): (
            lambda: lineament.blur(image),
            lambda: [yunet(_turned(image, 45 * k)) for k in range(8)],
        ),
    }


def _unaliased(image: np.ndarray, transform: np.ndarray, size: int) -> np.ndarray:
    """OpenCV's quickest way to a crop in which every pixel of the face counts."""
    zoom = min(np.hypot(*transform[:, 0]), 1)
    corners = cv2.transform(
        np.float32([[[0, 0], [size, 0], [0, size], [size, size]]]), cv2.invertAffineTransform(transform)
    )
    x, y, width, height = cv2.boundingRect(corners.clip(0))
    small = cv2.resize(
        image[y : y + height, x : x + width], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    from_small = geometry.similarity(complex(1 / zoom), complex(x, y) + (0.5 / zoom - 0.5) * (1 + 1j))
    return cv2.warpAffine(small, geometry.compose(transform, from_small), (size, size))


def _turned(image: np.ndarray, degrees: float) -> np.ndarray:
    """The corners are cut off, which spares the peer work."""
    size = image.shape[1::-1]
    return cv2.warpAffine(image, cv2.getRotationMatrix2D(np.divide(size, 2), degrees, 1), size)


def _timed(picture: Image.Image) -> dict[tuple[str, str], tuple[str, str]]:
    cells, turns = {}, range(1 if picture.width > 1000 else 20)
    with one_core():
        for key, pair in _pairs(picture).items():
            ours, other = in_turns(
                {str(k): lambda _, call=call: call() for k, call in enumerate(pair)}, turns
            ).values()
            cells[key] = f"{ours * 1e3:.3g}" if ours < 1 else f"{ours * 1e3:,.0f}", f"{other / ours:.2f}x"
    return cells


def _on_two_cores() -> Table:
    model, rows = lineament.load(), []
    crowd = mosaic(faces("common").images, 20, 10, (100, 100))
    for name, picture in (("24 MP", pictures()["24 MP"]), ("A crowd, 2000 x 1000", crowd)):
        image = np.array(picture)

        def on(threads: int, image: np.ndarray = image) -> list[lineament.Face]:
            with patch.dict(os.environ, LINEAMENT_THREADS=str(threads)):
                return model.detect(image)

        one, two = in_turns({"one": lambda _: on(1), "two": lambda _: on(2)}, range(3), 9).values()
        points = [[face.points.tolist() for face in on(threads)] for threads in (1, 2)]
        same = "yes" if points[0] == points[1] else "no"
        rows.append(
            [name, str(len(points[0])), f"{one * 1e3:.1f}", f"{two * 1e3:.1f}", f"{one / two:.2f}x", same]
        )
    return Table("cores", ["`detect(array)`", "Faces", "One core, ms", "Two", "Speed", "Same points"], rows)
