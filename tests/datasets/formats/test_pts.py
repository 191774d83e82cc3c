import numpy as np
import pytest

from lineament import LineamentError


def pts(*lines):
    return f"version: 1\nn_points:  {len(lines)}\n{{\n" + "\n".join(lines) + "\n}"


def test_stems_match_in_any_case_and_marks_are_missing(read, tmp_path):
    data = read({"A.pts": pts("1 1", "-1 -1", "nan nan"), "._A.pts": b"\xff"})
    assert data.images() == [tmp_path / "a.png"]
    np.testing.assert_array_equal(data.points, [[[0, 0], [np.nan] * 2, [np.nan] * 2]])


def test_further_columns_become_labels(read, samples):
    a = read(samples["pts"]).annotations[0]
    assert (a.box, a.labels) == ((5, 5, 44.5, 44), {"sex": "f"})


def test_objects_of_one_image_find_their_own_boxes(read):
    boxes = "image,x1,y1,x2,y2\na.png,50,50,70,70\na.png,0,0,20,20\na.png,80,0,90,9\n"
    data = read({"a.pts": pts("5 5", "15 15"), "a_1.pts": pts("55 55", "65 65"), "boxes.csv": boxes})
    assert len(data.images()) == 1
    assert [a.box[0] for a in data.annotations] == [0, 50, 80]
    assert np.isnan(data.points[2]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pts("1 1"), r":1: this object has 1 points"),
        (pts("1 1", "2 2")[:-6], ":2: n_points is 2"),
        (pts("1 1", "2 x"), ":5:"),
    ],
)
def test_a_faulty_file_is_named(read, samples, text, message):
    with pytest.raises(LineamentError, match=rf"c\.pts{message}"):
        read(samples["pts"] | {"c.pts": text})


def test_a_numbered_file_whose_image_is_gone_does_not_move_to_another(read):
    data = read({**dict.fromkeys(["a_1.pts", "a_2.pts"], pts("5 5")), "a_1.png": (9, 9)})
    assert [image.name for image in data.images()] == ["a_1.png", "a_2"]
