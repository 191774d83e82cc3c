"""The bundled `mesh`, on real faces."""

import numpy as np
import pytest
from clips import portrait, scene
from PIL import Image, ImageOps

import lineament
from lineament import LineamentError
from lineament.shapes import metrics

NAMES = ["eyeBlink", "mouthSmile", "browOuterUp"]


@pytest.fixture(scope="module")
def mesh():
    return lineament.load("mesh")


@pytest.fixture(scope="module")
def face(mesh):
    (found,) = mesh.detect(scene((100, 40)))
    return found


@pytest.fixture(scope="module")
def portraits(mesh, data_folder):
    """Faces of 300-W, which it has never seen, with their labels."""
    data = lineament.read_dataset(data_folder / "300w/train").subset(range(0, 3111, 12))
    return data, [mesh.predict(own.image, [own.box])[0] for own in data.annotations]


def test_points_are_in_the_order_of_mediapipe(face):
    x, y, z = face.points_3d.T
    assert face.points.shape == (478, 2)
    assert x[234] < x[33] < x[468] < x[133] < x[168] < x[362] < x[473] < x[263] < x[454]
    assert y[10] < y[159] < y[145] < y[1] < y[0] < y[17] < y[152]
    assert z.argmin() in (1, 4) and z[234] > z[33] > z[4]
    assert face.score > 0.9 and face.visible.mean() > 0.85


def test_its_68_points_agree_with_those_of_accurate(face):
    (other,) = lineament.detect(scene((100, 40)))
    apart = np.linalg.norm(face.points_68 - other.points, axis=1) / np.ptp(other.points[36:48, 0])
    assert apart[27:].mean() < 0.04 and apart.max() < 0.2
    assert (
        abs(
            face.align_transform("arcface") @ [*face["nose_tip"], 1]
            - other.align_transform("arcface") @ [*face["nose_tip"], 1]
        ).max()
        < 3
    )


def test_a_mirror_swaps_the_sides_of_every_measure(mesh, face):
    (other,) = mesh.detect(ImageOps.mirror(Image.fromarray(scene((100, 40)))))
    back = other.points[list(mesh.layout.mirror)] * [-1, 1] + [399, 0]
    assert np.linalg.norm(back - face.points, axis=1).mean() < 1.5
    assert other.pose.yaw == pytest.approx(-face.pose.yaw, abs=3)
    assert other.gaze.yaw == pytest.approx(-face.gaze.yaw, abs=6)
    for name in NAMES:
        assert other.expressions[f"{name}Left"] == pytest.approx(face.expressions[f"{name}Right"], abs=0.2)


def test_turning_the_picture_changes_the_roll_and_no_expression(mesh):
    upright, leaning = (
        mesh.detect(portrait().rotate(angle, Image.Resampling.BICUBIC))[0] for angle in (0, 20)
    )
    assert leaning.pose.roll == pytest.approx(upright.pose.roll - 20, abs=2)
    assert leaning.expressions == pytest.approx(upright.expressions, abs=0.2)


def test_expressions_have_the_names_of_arkit_and_lie_within_0_and_1(face):
    assert set(face.expressions) == {
        "jawOpen",
        "browInnerUp",
        *(n + s for n in NAMES for s in ("Left", "Right")),
    }
    assert all(0 <= value <= 1 for value in face.expressions.values())
    assert max(map(abs, face.gaze)) < 15  # she looks at the camera


@pytest.mark.parametrize("measure", ["expressions", "gaze", "points_3d"])
def test_other_models_name_mesh_when_asked_for_its_measures(measure):
    with pytest.raises(LineamentError, match="mesh"):
        getattr(lineament.detect(scene((100, 40)))[0], measure)


def test_eyes_nose_and_mouth_land_on_the_labels_of_unseen_faces(portraits):
    data, faces = portraits
    errors = metrics.point_errors(
        np.array([face.points_68 for face in faces]), data.points, data.layout, "outer_eyes"
    )
    assert errors[:, 27:].mean() < 0.035


def test_expressions_follow_the_labelled_mouths_eyes_and_brows(portraits):
    data, faces = portraits
    points = data.points

    def span(a, b):
        return np.linalg.norm(points[:, a] - points[:, b], axis=1) / np.linalg.norm(
            points[:, 36] - points[:, 45], axis=1
        )

    def agreement(name, labelled):
        return np.corrcoef([face.expressions[name] for face in faces], labelled)[0, 1]

    assert agreement("jawOpen", span(62, 66)) > 0.7
    assert agreement("mouthSmileLeft", span(48, 54)) > 0.7
    assert agreement("eyeBlinkRight", -span(37, 41)) > 0.6
    assert agreement("browOuterUpRight", span(18, 36)) > 0.3
    assert agreement("browInnerUp", span(21, 39)) > 0.3
