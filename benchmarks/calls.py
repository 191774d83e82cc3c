"""The other public calls, on small and large inputs, beside the cost of decoding."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

import lineament
from benchmarks.common import DATA, Table, in_turns, one_core
from benchmarks.faces import faces
from lineament.shapes import geometry


def run() -> list[Table]:
    test, model = faces("indoor"), lineament.load()
    photo = Image.fromarray(test.images[int(np.argsort(geometry.box_size(test.boxes))[len(test.boxes) // 2])])
    pictures = {
        "Thumbnail, 128 x 96": ImageOps.fit(photo, (128, 96)),
        "640 x 480": ImageOps.fit(photo, (640, 480)),
        "24 megapixels": ImageOps.fit(photo, (6000, 4000)),
        "Crowd of 20": crowd(5, 4),
        "Crowd of 200": crowd(20, 10),
    }
    with one_core():
        columns = [times(model, picture) for picture in pictures.values()]
        seconds = in_turns(
            {"evaluate": lambda path: lineament.evaluate(model, path), "decode": decode_all},
            [DATA / "300w/common"],
        )
    rows = [
        [
            name,
            *(f"{column[name]:.3g}" if column[name] < 1000 else f"{column[name]:.0f}" for column in columns),
        ]
        for name in columns[0]
    ]
    evaluation = [[f"{seconds['evaluate']:.2f}", f"{seconds['decode']:.2f}"]]
    return [
        Table("calls", ["ms", *pictures], rows),
        Table("evaluation", ["Seconds to evaluate 300-W common", "Seconds to decode it"], evaluation),
    ]


def times(model: lineament.Model, picture: Image.Image) -> dict[str, float]:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    jpeg, image = file.getvalue(), np.array(picture)
    found, bgr = model.detect(image), image[..., ::-1].copy()
    boxes = [face.box for face in found]
    calls: dict[str, Callable[[None], object]] = {
        "Decoding the JPEG with Pillow": lambda _: np.asarray(Image.open(io.BytesIO(jpeg))),
        "`detect(jpeg)`": lambda _: model.detect(jpeg),
        "`detect(array)`": lambda _: model.detect(image),
        "`detect(bgr[..., ::-1])`": lambda _: model.detect(bgr[..., ::-1]),
        "`detect(array, all_rotations=True)`": lambda _: model.detect(image, all_rotations=True),
        "`predict(array, boxes)`": lambda _: model.predict(image, boxes),
        "`predict(bgr[..., ::-1], boxes)`": lambda _: model.predict(bgr[..., ::-1], boxes),
        "`face.pose`, all faces": lambda _: [face.pose for face in found],
        '`face.align(array, "arcface")`, all faces': lambda _: [
            face.align(image, "arcface") for face in found
        ],
        "`draw(array, faces)`": lambda _: lineament.draw(image, found),
    }
    return {"(faces found)": len(found)} | {name: s * 1e3 for name, s in in_turns(calls, [None] * 2).items()}


def crowd(across: int, down: int) -> Image.Image:
    sheet = Image.new("RGB", (100 * across, 100 * down))
    for i, image in enumerate(faces("common").images[: across * down]):
        sheet.paste(ImageOps.fit(Image.fromarray(image), (100, 100)), (i % across * 100, i // across * 100))
    return sheet


def decode_all(folder) -> None:
    for path in folder.glob("*.jpg"):
        np.asarray(Image.open(path))
