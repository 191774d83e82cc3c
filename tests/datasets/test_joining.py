import numpy as np
import pytest

from lineament import LineamentError
from lineament.datasets.io import read_dataset, write_dataset

FIRST = "image,head_x,head_y,tail_x,tail_y\na.png,1,2,3,4\na.png,5,6,7,8\nb.png,11,12,13,14\n"
FIRST_POINTS = {"a.png": [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], "b.png": [[[11, 12], [13, 14]]]}


@pytest.fixture
def join(tmp_path, fill):
    def join(name, text):
        fill(tmp_path, {"first.csv": FIRST, name: text})
        return read_dataset([tmp_path / "first.csv", tmp_path / name])

    return join


def by_name(data):
    return {image.name: data.points[members].tolist() for image, members in data.by_image().items()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("fixed/x.csv", "image,tail_x,tail_y,head_x,head_y\n../a.png,23,24,21,22"),
        ("x.tps", "LM=2\n21 57\n23 55\nIMAGE=a.png"),
    ],
)
def test_a_later_file_replaces_all_labels_of_its_pictures(join, name, text):
    data = join(name, text)
    assert data.layout.names == ("head", "tail")
    assert by_name(data) == FIRST_POINTS | {"a.png": [[[21, 22], [23, 24]]]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.csv", "image,head_x,head_y,tail_x,tail_y\na.png,,,,"),
        ("x.csv", "image,head_x,head_y,background,unconfirmed\na.png,,,1,1"),
    ],
)
def test_a_picture_that_a_later_file_has_not_labelled_keeps_its_labels(join, name, text):
    data = join(name, text)
    assert (by_name(data), data.backgrounds) == (FIRST_POINTS, ())


def test_a_later_file_can_declare_a_picture_empty_or_lack_a_point(join, tmp_path):
    data = join("x.csv", "image,tail_x,tail_y,background\na.png,,,1\nb.png,9,8,0")
    assert data.backgrounds == (tmp_path / "a.png",)
    np.testing.assert_array_equal(data.points, [[[np.nan] * 2, [9, 8]]])


@pytest.mark.parametrize(
    ("header", "message"),
    [("fin_x,fin_y,tail_x,tail_y", "the point 'fin'"), ("x,y,a,b", "1 points"), ("x,y,z,a", "3-D")],
)
def test_files_with_other_points_are_refused(join, header, message):
    with pytest.raises(LineamentError, match=rf"x\.csv has {message}"):
        join("x.csv", f"image,{header}\na.png,1,2,3,4")


def test_even_a_file_that_was_wholly_replaced_is_an_input(join, tmp_path):
    with pytest.raises(LineamentError, match="is an input"):
        write_dataset(join("x.csv", FIRST), tmp_path / "first.csv", overwrite=True)
