"""`mesh` beside MediaPipe: error at every yaw, rotation, pupils and time."""

import numpy as np

import lineament
from benchmarks.aflw import BINS, heads
from benchmarks.common import DATA, Table, in_turns, one_core
from benchmarks.faces import faces
from benchmarks.mapped import mapped, rotation_errors, shape_rotations
from benchmarks.peer_mesh import mediapipe_meshes
from lineament.core.bundled import WEIGHTS
from lineament.core.images import read_rgb
from lineament.shapes import geometry
from lineament.shapes.pose import head_rotations

OURS, THEIRS = "Lineament `mesh`", "MediaPipe"


def run() -> list[Table]:
    return [*turned(), frontal()]


def both(images: list[np.ndarray], boxes: np.ndarray) -> dict[str, np.ndarray]:
    model = lineament.load("mesh")
    ours = [model.predict(image, [box])[0].points_3d for image, box in zip(images, boxes, strict=True)]
    return {OURS: np.array(ours, float), THEIRS: mediapipe_meshes(images, boxes)[0]}


def turned() -> list[Table]:
    test, layout, rows = heads(), lineament.load("mesh").layout, []
    truth, found = shape_rotations(test.points), both(test.images, test.boxes)
    for name, points in found.items():
        errors = test.by_bin(test.errors(points))
        angles = test.by_bin(rotation_errors(head_rotations(points, layout), truth))
        share = np.isfinite(points[:, 0, 0]).mean()
        rows.append([name, f"{share:.0%}", *(f"{e:.2f}" for e in errors), *(f"{a:.1f}" for a in angles)])
    header = [
        "AFLW2000",
        "Found",
        *(f"{what}, {part}" for what in ("Error", "Rotation") for part in (*BINS, "mean")),
    ]
    return [Table("aflw", header, rows), scores()]


def scores() -> Table:
    """A good fit has a mapped error within 8% of the 3-D distance between the outer eye corners."""
    test, rows = heads(), []
    eyes = np.linalg.norm(test.points[:, 36] - test.points[:, 45], axis=1)
    for name in ("mesh", "accurate"):
        model = lineament.load(name)
        found = [model.predict(image, [box])[0] for image, box in zip(test.images, test.boxes, strict=True)]
        points, truth = np.array([face.points for face in found], float), test.points[..., :2]
        good = np.linalg.norm(mapped(points, truth) - truth, axis=-1).mean(1) <= 0.08 * eyes
        means = [test.by_bin(values)[:3] for values in (np.array([face.score for face in found]), good)]
        rows.append(
            [f"`{name}`", *(f"{score:.2f} / {share:.2f}" for score, share in zip(*means, strict=True))]
        )
    return Table("scores-by-yaw", ["Mean score / share of good fits", *BINS], rows)


def frontal() -> Table:
    model, indoor, common = lineament.load("mesh"), faces("indoor"), faces("common")
    # The map has 478 weights for each point, which the few faces of indoor could not fix on their own.
    found = both(common.images + indoor.images, np.concatenate([common.boxes, indoor.boxes]))
    truth = np.concatenate([common.points, indoor.points])
    pupils = pupil_errors()
    with one_core():
        items = list(zip(common.images, common.boxes[:, None].tolist(), strict=True))
        seconds = in_turns({OURS: lambda item: model.predict(*item)}, items, rounds=7)
        seconds[THEIRS] = mediapipe_meshes(common.images[:80], common.boxes[:80])[1]
    rows = []
    for name, points in found.items():
        errors = indoor.errors(mapped(points[..., :2], truth)[len(common.images) :])
        rows.append(
            [
                name,
                f"{errors[np.isfinite(errors)].mean():.2f} ({np.isfinite(errors).mean():.0%})",
                f"{(pupils[name] <= 0.05).mean():.1%}",
                f"{seconds[name] * 1e3:.3f}",
                f"{seconds[THEIRS] / seconds[name]:.1f}x",
                f"{(WEIGHTS / 'mesh.safetensors').stat().st_size / 1e6:.1f} MB" if name == OURS else "",
            ]
        )
    return Table(
        "mesh",
        ["Model", "Mapped error on indoor (found)", "Pupils, BioID", "ms a face", "Speed", "File"],
        rows,
    )


def pupil_errors() -> dict[str, np.ndarray]:
    """Of each picture's worse pupil, over the distance between the two. A missed face has NaN."""
    data = lineament.read_dataset(DATA / "bioid")
    boxes = geometry.bounding_box(data.points)
    boxes[:, 1] -= 0.3 * (boxes[:, 3] - boxes[:, 1])  # the forehead
    found, truth = (
        both([np.array(read_rgb(own.image)) for own in data.annotations], boxes),
        data.points[:, :2],
    )
    apart = np.linalg.norm(truth[:, 0] - truth[:, 1], axis=1)
    return {
        name: np.linalg.norm(own[:, [468, 473], :2] - truth, axis=-1).max(1) / apart
        for name, own in found.items()
    }
