"""Blurring: the faces that are covered, the background that is lost, and what YuNet still finds in video.

`python -m benchmarks.blur train` measures on a part of the training pictures, for choosing settings.
"""

import sys

import numpy as np
from PIL import Image

import lineament
from benchmarks.common import DATA, SCRATCH, YUNET, Table
from lineament.blurring.heads import BLUR_MODEL, Head, HeadFinder
from lineament.compute.threads import ordered_map
from lineament.core.images import read_image
from lineament.datasets.box_tables import read_boxes
from lineament.shapes.geometry import box_size

WHOLE = 0.9  # the share of a face's box that must lie under the opaque part of the covers


def run() -> list[Table]:
    return [pictures(), videos()]


def _under(heads: list[Head], box: np.ndarray, steps: int) -> float:
    places = np.linspace(box[0], box[2], steps) + 1j * np.linspace(box[1], box[3], steps)[:, None]
    return float(np.any([abs(places - head.centre) <= head.radius for head in heads], axis=0).mean())


def pictures(split: str = "test", every: tuple[int, int] = (1, 1)) -> Table:
    scenes = list(read_boxes(DATA / "scenes" / split / "boxes.csv").items())[:: every[0]]
    backgrounds, rows = sorted((DATA / "backgrounds" / split).glob("*.jpg"))[:: every[1]], []
    for name in dict.fromkeys([BLUR_MODEL, "accurate"]):
        finder = HeadFinder.checked(name, None)

        def covered(scene: tuple, finder: HeadFinder = finder) -> list[bool]:
            path, truth = scene
            pixels = read_image(path)
            boxes = truth.boxes[~truth.ignore & (box_size(truth.boxes) >= 24)]
            heads, inside = finder.in_picture(pixels), np.tile(pixels.shape[1::-1], 2) - 1
            return [_under(heads, box.clip(0, inside), 16) >= WHOLE for box in boxes]

        def changed(path: object, name: str = name) -> float:
            pixels = read_image(path)
            return (lineament.blur(pixels, name) != pixels).any(2).mean()

        faces = [face for scene in ordered_map(covered, scenes) for face in scene]
        lost = np.mean(list(ordered_map(changed, backgrounds)))
        rows.append([f"`{name}`", f"{np.mean(faces):.1%} of {len(faces):,}", f"{lost:.1%}"])
    return Table(
        "blur-pictures", ["Model", "Faces of 24 px or more covered", "Area of backgrounds changed"], rows
    )


def videos() -> Table:
    """YuNet also takes a smudge on a pair of shoulders for a face, so its finds are saved to be looked at."""
    yunet, rows, finds = lineament.YuNet(YUNET, 0.5), [], []
    for copy in lineament.blur_to_folder(DATA / "video", SCRATCH / "blurred", overwrite=True).written:
        counts = np.zeros(4, int)
        pairs = zip(lineament.read_video(DATA / "video" / copy.name), lineament.read_video(copy), strict=True)
        for (before, _), (after, _) in pairs:
            boxes = yunet.scored(after)[:, :4].clip(0).astype(int)
            crops = [[image[y : y2 + 1, x : x2 + 1] for image in (before, after)] for x, y, x2, y2 in boxes]
            bare = [crop for old, crop in crops if crop.size and _detail_kept(old, crop) > 0.3]
            counts += 1, len(yunet.scored(before)), len(boxes), len(bare)
            finds += [
                (_detail_kept(*pair), Image.fromarray(pair[1]).resize((96, 96)))
                for pair in crops
                if pair[1].size
            ]
        rows.append([copy.name, *map(str, counts)])
    sheet = Image.new("RGB", (12 * 96, 8 * 96))
    for i, (_, crop) in enumerate(sorted(finds, key=lambda find: -find[0])[:96]):
        sheet.paste(crop, (i % 12 * 96, i // 12 * 96))
    sheet.save(SCRATCH / "blur-finds.png")
    header = ["Clip", "Frames", "YuNet's faces at 0.5, before", "After", "Of those, with detail left"]
    return Table("blur-video", header, rows)


def _detail_kept(before: np.ndarray, after: np.ndarray) -> float:
    """The slope of the copy's edges against the original's, in the middle of a box: 1 if untouched."""
    old, new = (
        np.ravel(np.gradient(np.asarray(Image.fromarray(crop).convert("F").resize((24, 24)))[4:-4, 4:-4]))
        for crop in (before, after)
    )
    return float(old @ new / (old @ old + 1e-6))


if __name__ == "__main__" and sys.argv[1:] == ["train"]:
    print(pictures("train", (20, 10)).markdown())
