"""Error against the box's shift and scale, roll, yaw and the face's size; and eye and mouth opening."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import lineament
from benchmarks.common import PICTURES, Table
from benchmarks.faces import (
    MODELS,
    Faces,
    both_sets,
    dlib_at_its_best,
    dlib_boxes,
    dlib_from_box,
    faces,
    ours,
)
from lineament.core.layouts import FACE_68
from lineament.shapes import geometry
from lineament.shapes.anatomy import aspect_ratios
from lineament.shapes.pose import head_poses

PREDICTORS = {**{name: ours(name) for name in MODELS}, "dlib": dlib_from_box}
SHIFTS, ROLLS, SIZES, YAWS = (
    (0, 5, 10, 15, 20, 25),
    (0, 15, 30, 45, 60),
    (24, 32, 48, 64, 100),
    (0, 5, 10, 15, 20, 25, 90),
)


def run() -> list[Table]:
    test, rng = both_sets(), np.random.default_rng(0)
    count = len(test.boxes)
    signs, ways = rng.choice([-1, 1], count), np.exp(2j * np.pi * rng.random(count))
    by_shift = [means(moved(test, 1, ways * shift / 100)) for shift in SHIFTS]
    by_roll = [
        by_shift[0],
        *(means(warped(test, np.exp(1j * signs * np.radians(roll)))) for roll in ROLLS[1:]),
    ]
    by_size = [means(warped(test, size / geometry.box_size(test.boxes))) for size in SIZES]
    yaws, plain = abs(head_poses(test.points, FACE_68)[:, 0]), errors(test)
    groups = [np.digitize(yaws, YAWS) == k for k in range(1, len(YAWS))]
    curves = {
        "box shift, % of its size": (SHIFTS, by_shift),
        "added roll, degrees": (ROLLS, by_roll),
        "yaw, degrees": ([yaws[g].mean() for g in groups], [plain[:, g].mean(1) for g in groups]),
        "face size, pixels": (SIZES, by_size),
    }
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    for axes, (name, (x, y)) in zip(figure.subplots(1, 4, sharey=True), curves.items(), strict=True):
        axes.plot(x, y, ".-", label=list(PREDICTORS))
        axes.set(xlabel=name, ylim=(2, 10))
    figure.axes[0].set_ylabel("error, %")
    figure.axes[-1].legend()
    figure.savefig(PICTURES / "robustness.png", dpi=100)

    shaken = moved(
        test, rng.uniform(0.8, 1.3, count), geometry.as_complex(rng.uniform(-0.1, 0.1, (count, 2)))
    )
    changes = {
        "Box shifted by up to 10% and scaled by 0.8 to 1.3": means(shaken),
        "Rolled by 30 degrees": by_roll[2],
        "Rolled by 45 degrees, the most that `detect` allows for": by_roll[3],
    }
    rows = [[name, *(f"{rise:+.1%}" for rise in own / by_shift[0] - 1)] for name, own in changes.items()]
    rolled = warped(test, np.exp(1j * signs * np.radians(45)))
    finders = [*(_boxes_by(lineament.load(name)) for name in MODELS), dlib_boxes]
    rows.append(["Faces still found at 45 degrees", *(f"{_found(rolled, own):.1%}" for own in finders)])
    return [Table("robustness", ["Rise in error", *PREDICTORS], rows), opening()]


def _boxes_by(model: lineament.Model) -> Callable[[np.ndarray], np.ndarray]:
    return lambda image: np.array([face.box for face in model.detect(image)]).reshape(-1, 4)


def _found(test: Faces, finder: Callable[[np.ndarray], np.ndarray]) -> float:
    pairs = zip(test.images, test.boxes, strict=True)
    return float(np.mean([geometry.box_hits(finder(image), box[None]).any() for image, box in pairs]))


def errors(test: Faces) -> np.ndarray:
    return np.array([test.errors(test.fitted(predictor)) for predictor in PREDICTORS.values()])


def means(test: Faces) -> np.ndarray:
    return errors(test).mean(1)


def moved(test: Faces, zoom: np.ndarray | float, shift: np.ndarray) -> Faces:
    frames = geometry.compose(geometry.box_frames(test.boxes), geometry.similarity(zoom, shift))
    return test._replace(boxes=geometry.frame_boxes(frames, 1.25))


def warped(test: Faces, factors: np.ndarray) -> Faces:
    """Each face turned and scaled about its centre by a complex factor, in a picture of its own."""
    images, boxes, points = [], [], []
    for image, box, truth, factor in zip(*test, factors, strict=True):
        picture, scale = Image.fromarray(image), abs(factor)
        if not np.isclose(scale, 1):
            size = np.round(np.multiply(picture.size, scale)).astype(int)
            scale, picture = size / picture.size, picture.resize(size.tolist(), Image.Resampling.LANCZOS)
        box, truth = ((box.reshape(2, 2) + 0.5) * scale - 0.5).ravel(), (truth + 0.5) * scale - 0.5
        side, turn = int(2.2 * geometry.box_size(box)), factor / abs(factor)
        centre = geometry.as_complex(geometry.box_centre(box))
        move = geometry.similarity(turn, np.round((1 + 1j) * side / 2 - turn * centre))
        # Pillow counts from a pixel's corner.
        back = geometry.compose(geometry.similarity(1, 0.5 + 0.5j), geometry.invert(move))
        back = geometry.compose(back, geometry.similarity(1, -0.5 - 0.5j)).ravel().tolist()
        images.append(
            np.array(picture.transform((side, side), Image.Transform.AFFINE, back, Image.Resampling.BICUBIC))
        )
        boxes.append(
            box
            + np.tile(geometry.apply(move, geometry.box_centre(box)[None])[0] - geometry.box_centre(box), 2)
        )
        points.append(geometry.apply(move, truth))
    return Faces(images, np.array(boxes), np.array(points))


def opening() -> Table:
    def ratios(shapes: np.ndarray) -> np.ndarray:
        table = np.array([aspect_ratios(shape, FACE_68) for shape in shapes])
        return np.column_stack([table[:, :2].mean(1), table[:, -1]])

    rows = []
    for name in ("common", "indoor"):
        test = faces(name)
        truth = ratios(test.points)
        found = [ratios(test.fitted(predictor)) for predictor in (*map(ours, MODELS), dlib_at_its_best)]
        for k, part in enumerate(("Eyes", "Mouth")):
            order, tenth = np.argsort(truth[:, k]), len(truth) // 10
            for which, chosen in (("most closed", order[:tenth]), ("most open", order[-tenth:])):
                misses = [abs(own - truth)[chosen, k].mean() for own in found]
                rows.append(
                    [f"{part}, {which}", name, *(f"{x:.3f}" for x in (truth[chosen, k].mean(), *misses))]
                )
    return Table("opening", ["Tenth of the faces", "Set", "Labelled ratio", *PREDICTORS], rows)
