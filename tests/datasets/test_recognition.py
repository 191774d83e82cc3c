import numpy as np
import pytest

from lineament import Layout
from lineament.core.layouts import BIOID_20, FACE_68, FACE_LAYOUTS, LFW_10
from lineament.datasets.io import read_dataset
from lineament.datasets.recognition import recognise_layout

FACE = np.array(
    [[-7, 0], [-3, 0], [-4, 11], [4, 11], [0, 13], [0, 10], [3, 0], [7, 0], [-2, 6], [2, 6]], float
)


def layout_of(points, mirror=None):
    return recognise_layout(Layout.numbered(points.shape[1]).names, points, mirror)


def test_a_face_is_recognised_at_any_roll_and_with_missing_points():
    rng = np.random.default_rng(0)
    z = (FACE @ [1, 1j]) * np.exp(rng.normal(size=(50, 1)) + 1j * rng.uniform(0, 6.3, (50, 1))) + 300
    points = np.stack([z.real, z.imag], -1)
    points[rng.random((50, 10)) < 0.3] = np.nan
    assert layout_of(points) is LFW_10


@pytest.mark.parametrize("face", FACE_LAYOUTS, ids=lambda face: face.name)
def test_other_shapes_with_as_many_points_get_no_mirror(face):
    angle = np.linspace(0, 6.2, len(face))
    outline = np.stack([3 * np.cos(angle), np.sin(angle)], -1)
    blobs = np.random.default_rng(0).normal(size=(100, len(face), 2))
    for shape in (outline, 0 * outline, np.nan * outline, *blobs):
        assert layout_of(shape[None]).mirror is None


def test_a_face_in_another_order_gets_no_mirror():
    for order in (
        [0, 1, 3, 2, 4, 5, 6, 7, 8, 9],
        [0, 1, 2, 3, 4, 5, 7, 6, 8, 9],
        [0, 1, 8, 9, 4, 5, 6, 7, 2, 3],
    ):
        assert layout_of(FACE[None, order]).mirror is None


def test_nearly_every_real_face_is_recognised_alone(data_folder):
    faces = read_dataset(data_folder / "300w" / "train").points[::30]
    assert np.mean([layout_of(face[None]) is FACE_68 for face in faces]) > 0.9


def test_known_names_give_the_known_layout_in_any_order(read):
    assert recognise_layout(BIOID_20.names, np.zeros((0, 20, 2))) is BIOID_20
    header = ",".join(f"{name}_x,{name}_y" for name in reversed(LFW_10.names))
    data = read({"x.csv": f"image,{header}\na.png,{','.join(map(str, FACE[::-1].ravel()))}"})
    assert data.layout is LFW_10
    assert data.points[0].tolist() == FACE.tolist()


@pytest.mark.parametrize(
    ("names", "mirror"),
    [
        ("nose left_eye right_eye", (0, 2, 1)),
        ("leftear rightear tail", (1, 0, 2)),
        ("LEye REye earL earR Lip", (1, 0, 3, 2, 4)),
        ("paw_l paw_r Left_eye right_eye", (1, 0, 3, 2)),
        ("left_eye right_eye left_ear", None),
        ("L1 L2 L3", None),
        ("head tail", None),
    ],
)
def test_sided_names_pair_up_only_if_all_do(names, mirror):
    assert recognise_layout(names.split(), np.zeros((0, 0, 2))).mirror == mirror


def test_the_files_pairs_win_unless_they_are_a_placeholder():
    stated = (1, 0, *range(2, 10))
    assert layout_of(FACE[None], stated).mirror == stated
    assert layout_of(FACE[None], range(10)) is LFW_10
