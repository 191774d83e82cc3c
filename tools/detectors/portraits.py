"""The heads and backgrounds whose terms allow commercial use."""

from pathlib import Path

import numpy as np
from PIL import Image

from lineament.compute.threads import ordered_map
from lineament.core.images import read_image
from lineament.core.types import Array
from lineament.detection.detector import WindowDetector
from lineament.shapes.geometry import box_size
from lineament.training.detection.patches import Scene
from tools.detectors.collages import Portrait, Portraits, Random
from tools.engine.labels import ask_teacher, label
from tools.engine.shards import Shards, face_boxes
from tools.sources import folder

_AGREED = 0.014  # spread between the teacher's views, in face heights
# Held-out photographs with a face that the teacher misses, which would count as a false one.
_UNBOXED = {"56e9d5f63cfc507e", "89d60f53d478c4f7", "d0c6c29954f0380b", "ed9b2813b9245e52"}
_MIDDLE = [[20, -10, 204, 214, 0]]  # where FairFace's alignment puts a face


def backgrounds(work: Path) -> tuple[list[Scene], list[Scene]]:
    """Photographs to train on, and a sixth that is held out. What the teacher takes for a face is ignored."""
    images = sorted(folder("NIPS 2017 photographs").glob("*.png"))
    rows = ask_teacher("faces", images, work / "labels/backgrounds.npy").astype(float)
    found = (rows[rows[:, 0] == number, 1:5] for number in range(len(images)))
    scenes = [Scene(i, boxes, np.ones(len(boxes), bool)) for i, boxes in zip(images, found, strict=True)]
    held_out = [scene for scene in scenes[::6] if scene.image.stem not in _UNBOXED]
    return [scene for number, scene in enumerate(scenes) if number % 6], held_out


def checked_by(detector: WindowDetector, scenes: list[Scene]) -> list[Scene]:
    """Also ignoring what `detector` is certain of, lest faces that the teacher misses count as mistakes."""

    def checked(scene: Scene) -> Scene:
        found = detector.score(read_image(scene.image), 22)
        boxes = np.vstack([scene.boxes, found[found[:, 4] > 1.5, :4]])
        return Scene(scene.image, boxes, np.ones(len(boxes), bool))

    return list(ordered_map(checked, scenes))


def fairface() -> tuple[list[Path], Array]:
    """The photographs, and booleans for those that are held out, as in the shards."""
    photos = sorted(folder("FairFace").glob("*.jpg"))
    return photos, np.arange(len(photos)) % 40 == 0


def taught(work: Path) -> tuple[list[Path], Array, list[Path]]:
    """FairFace's photographs that the teacher is sure of, their boxes, and the others."""
    photos, held_out = fairface()
    points, spread, _ = label("fairface", photos, work / "labels")
    sure, others = (np.flatnonzero(((spread < _AGREED) == wanted) & ~held_out) for wanted in (True, False))
    return [photos[i] for i in sure], face_boxes(points[sure]), [photos[i] for i in others]


def boxed_by(detector: WindowDetector, photos: list[Path]) -> tuple[list[Path], Array]:
    """A face fills each of FairFace's pictures, so the likeliest large box is right even if doubtful."""

    def best(photo: Path) -> Array:
        pixels = read_image(photo)
        found = np.vstack([_MIDDLE, detector.scanner.propose(pixels, 130)[:4]])
        for mirror in (False, True):
            found = detector.verifier.judge(pixels, found, detector.scanner.aspect, mirror)
        found[box_size(found) < 120, 4] = -np.inf
        return found[found[:, 4].argmax()]

    found = np.array(list(ordered_map(best, photos)))
    kept = np.flatnonzero(found[:, 4] > -4)
    return [photos[i] for i in kept], found[kept, :4]


def photographed(photos: list[Path], boxes: Array) -> Portraits:
    def portrait(rng: Random) -> Portrait:
        number = rng.integers(len(photos))
        with Image.open(photos[number]) as picture:
            width = picture.width
            picture.draft("L", (width // 2, picture.height // 2))
            return Portrait(picture.convert("L"), (boxes[number] + 0.5) * picture.width / width)

    return portrait


def pointing() -> Portraits:
    """Its boxes are a centre and a size, and run from the brows to the lips."""
    files = sorted(folder("Pointing'04").glob("Person*/*.txt"))
    given = np.array([file.read_text().split()[-4:] for file in files], float)
    boxes = np.tile(given[:, :2], 2) + np.tile(given[:, 2:], 2) * [-0.54, -0.78, 0.54, 0.62]
    return photographed([file.with_suffix(".jpg") for file in files], boxes)


def drawn(shards: Shards, least_yaw: float = 0) -> Portraits:
    turned = abs(shards.column("pose")[:, 0]) >= least_yaw
    rows, boxes = np.flatnonzero(turned & ~shards.held_out()), shards.boxes

    def portrait(rng: Random) -> Portrait:
        row = rows[rng.integers(len(rows), size=1)]
        return Portrait(Image.fromarray(shards[row][0, ..., 0]).reduce(2), (boxes[row[0]] + 0.5) / 2)

    return portrait


def mixed(*parts: tuple[float, Portraits]) -> Portraits:
    """Portraits from each source in its share."""
    shares = np.cumsum([share for share, _ in parts])
    return lambda rng: parts[np.searchsorted(shares, rng.random() * shares[-1])][1](rng)
