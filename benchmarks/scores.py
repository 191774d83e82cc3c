"""Whether scores mean what they say: failures, backgrounds, covered points and reliability."""

import numpy as np
from matplotlib.figure import Figure

import lineament
from benchmarks.common import DATA, PICTURES, Table
from benchmarks.faces import FAILURE, MODELS, Faces, both_sets, faces
from benchmarks.robustness import moved
from lineament.core.images import read_image
from lineament.core.layouts import FACE_68
from lineament.shapes import geometry, metrics

MOUTH, EYES = slice(48, 68), slice(36, 48)


def run() -> list[Table]:
    rng, test = np.random.default_rng(0), both_sets()
    # Good boxes give too few failures to fill the lower bins.
    strayed = moved(
        test,
        np.exp(rng.normal(0, 0.2, len(test.boxes))),
        geometry.as_complex(rng.normal(0, 0.2, (len(test.boxes), 2))),
    )
    figure, columns = Figure(figsize=(7, 3.4), layout="constrained"), []
    panels = figure.subplots(1, 2, sharey=True)
    for axes, title in zip(panels, ("face.score", "face.point_scores"), strict=True):
        axes.plot([0, 1], [0, 1], color="0.8")
        axes.set(xlabel=title)
    for name in MODELS:
        model = lineament.load(name)
        scores, errors = fit(model, faces("indoor"))
        good, bad = (scores[(errors[:, -1] > FAILURE) == failed, -1] for failed in (False, True))
        plain, covered = (
            fit(model, own)[0] for own in (faces("common"), with_covered_mouths(faces("common"), rng))
        )
        auc = (good[:, None] > bad).mean() + (good[:, None] == bad).mean() / 2
        columns.append(
            [
                f"{auc:.3f} ({len(bad)} failures)",
                f"{(background_scores(model) < 0.5).mean():.1%}",
                *(f"{plain[:, part].mean():.2f} → {covered[:, part].mean():.2f}" for part in (MOUTH, EYES)),
            ]
        )
        scores, errors = map(np.concatenate, zip(fit(model, test), fit(model, strayed), strict=True))
        for axes, part in zip(panels, (slice(-1, None), slice(-1)), strict=True):
            said, right = scores[:, part].ravel(), errors[:, part].ravel() <= FAILURE
            bins = [own for k in range(6) if (own := np.minimum(said * 6 // 1, 5) == k).any()]
            axes.plot(
                [said[own].mean() for own in bins], [right[own].mean() for own in bins], ".-", label=name
            )
    panels[0].set_ylabel("share with an error of at most 8%")
    panels[0].legend()
    figure.savefig(PICTURES / "reliability.png", dpi=100)
    names = (
        "AUC of `face.score` for failures on indoor",
        "Boxes on backgrounds that score under 0.5",
        "Mean score of the mouth's points, bare → covered",
        "Mean score of the eyes' points meanwhile",
    )
    return [Table("scores", ["", *MODELS], list(zip(names, *columns, strict=True)))]


def fit(model: lineament.Model, test: Faces) -> tuple[np.ndarray, np.ndarray]:
    """Scores and errors, of the points and then of the whole."""
    found = [model.predict(image, [box])[0] for image, box in zip(test.images, test.boxes, strict=True)]
    errors = 100 * metrics.point_errors(
        np.array([f.points for f in found]), test.points, FACE_68, "outer_eyes"
    )
    return np.array([[*f.point_scores, f.score] for f in found]), np.column_stack([errors, errors.mean(1)])


def background_scores(model: lineament.Model) -> np.ndarray:
    rng, scores = np.random.default_rng(1), []
    for path in sorted((DATA / "backgrounds/test").iterdir()):
        pixels = read_image(path)
        sizes = min(pixels.shape[:2]) * rng.uniform(0.15, 0.8, 20)
        centres = geometry.as_complex(rng.uniform(0.2, 0.8, (20, 2)) * pixels.shape[1::-1])
        scores += [
            f.score
            for f in model.predict(pixels, geometry.frame_boxes(geometry.similarity(sizes, centres), 1.25))
        ]
    return np.array(scores)


def with_covered_mouths(test: Faces, rng: np.random.Generator) -> Faces:
    """A rectangle from a background over each mouth."""
    paths, images = sorted((DATA / "backgrounds/test").iterdir()), [image.copy() for image in test.images]
    for image, points in zip(images, test.points, strict=True):
        box = geometry.bounding_box(points[MOUTH])
        left, top, right, bottom = (
            (box + 0.25 * (box[2] - box[0]) * np.array([-1, -1, 1, 1])).clip(0).astype(int)
        )
        part = image[top:bottom, left:right]
        cover = read_image(paths[rng.integers(len(paths))])
        part[:] = np.pad(cover, [(0, len(part)), (0, part.shape[1]), (0, 0)], "reflect")[
            : len(part), : part.shape[1]
        ]
    return test._replace(images=images)
