"""Recall, false faces and time of each detector, and the landmarks' error from each one's boxes."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

import lineament
from benchmarks.common import DATA, PICTURES, YUNET, Table, dlib_models, in_turns, one_core
from benchmarks.faces import MODELS, dlib_boxes, faces
from lineament.core.images import read_rgb
from lineament.datasets.box_tables import read_boxes
from lineament.shapes import geometry


class Contender(NamedTuple):
    scored: Callable[[np.ndarray], np.ndarray]  # (n, 5) boxes and scores, doubtful ones included
    threshold: float  # its default
    call: Callable[[np.ndarray], object]  # what is timed

    def kept(self, image: np.ndarray) -> np.ndarray:
        """The boxes that it gives by default."""
        result = self.scored(image)
        return result[result[:, 4] >= self.threshold, :4]

    def hits(self, images: list[np.ndarray], boxes: np.ndarray) -> list[bool]:
        """Whether it finds the one labelled face of each image."""
        pairs = zip(images, boxes, strict=True)
        return [geometry.box_hits(self.kept(image), box[None]).any() for image, box in pairs]


class Tally(NamedTuple):
    found: np.ndarray  # the best score that hits each face of 40 pixels or more; -inf if none does
    false: np.ndarray  # the scores of results of 32 pixels or more that hit no box

    @classmethod
    def of(cls, results: list[np.ndarray], truths: list) -> Tally:
        found, false = [], []
        for result, truth in zip(results, truths, strict=True):
            hits = geometry.box_hits(result[:, :4], truth.boxes)
            counted = ~truth.ignore & (geometry.box_size(truth.boxes) >= 40)
            found.append(np.where(hits, result[:, 4:], -np.inf).max(0, initial=-np.inf)[counted])
            false.append(result[~hits.any(1) & (geometry.box_size(result) >= 32), 4])
        return cls(np.concatenate(found), np.concatenate(false))


def contenders() -> dict[str, Contender]:
    def own(model: lineament.Model) -> Contender:
        def scored(image: np.ndarray) -> np.ndarray:
            return np.array([(*face.box, face.score) for face in model.detect(image)]).reshape(-1, 5)

        return Contender(scored, 0, lambda image: model.detect(image, max_faces=1))

    def hog(upsample: int) -> Contender:
        def scored(image: np.ndarray) -> np.ndarray:
            boxes, scores, _ = dlib_models()[0].run(image, upsample, -0.5)
            rows = [(r.left(), r.top(), r.right(), r.bottom(), s) for r, s in zip(boxes, scores, strict=True)]
            return np.array(rows).reshape(-1, 5)

        return Contender(scored, 0, lambda image: dlib_models()[0](image, upsample))

    def half(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    yunet, eager, haar = lineament.YuNet(YUNET), lineament.YuNet(YUNET, 0.3), lineament.ViolaJones()
    return {
        **{f"Lineament `{name}`": own(lineament.load(name)) for name in dict.fromkeys([*MODELS, "mesh"])},
        "YuNet": Contender(eager.scored, 0.7, yunet),
        "YuNet, half size": Contender(
            lambda i: eager.scored(half(i)) * [2, 2, 2, 2, 1], 0.7, lambda i: yunet(half(i))
        ),
        "dlib HOG": hog(0),
        "dlib HOG, upsampled": hog(1),
        "Viola-Jones": Contender(haar.scored, 0, haar),
    }


def run() -> list[Table]:
    cv2.setNumThreads(1)
    truths, indoor = read_boxes(DATA / "scenes/test/boxes.csv"), faces("indoor")
    scenes = [np.array(read_rgb(path)) for path in truths]
    backgrounds = [np.array(read_rgb(path)) for path in sorted((DATA / "backgrounds/test").iterdir())]
    everyone, model = contenders(), lineament.load()
    whole = {
        "Lineament `accurate`": model.detect,
        "dlib": lambda image: [dlib_models()[1](image, box) for box in dlib_models()[0](image, 0)],
    }
    with one_core():
        seconds = in_turns({name: contender.call for name, contender in everyone.items()}, scenes[::3])
        whole_seconds = in_turns(whole, scenes)

    rows, figure = [], Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xlabel": "recall", "ylabel": "precision", "xlim": (0.2, 1), "ylim": (0.85, 1.002)}
    )
    for name, contender in everyone.items():
        tally = Tally.of([contender.scored(image) for image in scenes], list(truths.values()))
        labelled, threshold = contender.hits(indoor.images, indoor.boxes), contender.threshold
        rows.append(
            [
                name,
                f"{np.mean(labelled):.1%}",
                f"{(tally.found >= threshold).mean():.1%}",
                f"{(tally.false >= threshold).sum() / len(scenes):.3f}",
                f"{np.mean([len(contender.kept(image)) for image in backgrounds]):.2f}",
                f"{seconds[name] * 1e3:.2f}",
                f"{seconds['YuNet'] / seconds[name]:.2f}x",
            ]
        )
        cuts = np.unique(tally.found[np.isfinite(tally.found)])[:, None]
        right, wrong = (tally.found >= cuts).sum(1), (tally.false >= cuts).sum(1)
        axes.plot(right / len(tally.found), right / (right + wrong), label=name.replace("`", ""))
    figure.legend(loc="outside right upper", fontsize="small")
    figure.savefig(PICTURES / "precision-recall.png", dpi=110)
    header = [
        "Detector",
        "indoor",
        "scenes",
        "False a scene",
        "False a background",
        "ms a scene",
        "Against YuNet",
    ]
    timed = [
        [name, f"{s * 1e3:.2f}", f"{whole_seconds['dlib'] / s:.1f}x"] for name, s in whole_seconds.items()
    ]
    return [
        Table("detection", header, rows),
        Table("whole", ["Detector and landmarks, all faces", "ms a scene", "Against dlib"], timed),
        from_each_detector(),
    ]


def from_each_detector() -> Table:
    """On the faces of 300-W common that all the detectors find."""
    test, errors = faces("common"), {}
    others = {"YuNet": lineament.YuNet(YUNET), "dlib HOG": dlib_boxes, "Viola-Jones": lineament.ViolaJones()}
    for name, detector in {"Lineament": None, **others}.items():
        for model in MODELS:
            own = lineament.load(model).with_detector(detector) if detector else lineament.load(model)
            found = np.full(test.points.shape, np.nan)
            for i, (image, box) in enumerate(zip(test.images, test.boxes, strict=True)):
                for face in own.detect(image)[::-1]:
                    if geometry.box_hits(np.array([face.box]), box[None]).any():
                        found[i] = face.points
            errors[name, model] = test.errors(found)
    shared = np.isfinite(list(errors.values())).all(0)
    rows = [
        [name, *(f"{errors[name, model][shared].mean():.2f}" for model in MODELS)]
        for name in ("Lineament", *others)
    ]
    return Table("boxes", [f"Boxes from ({shared.sum()} faces)", *MODELS], rows)
