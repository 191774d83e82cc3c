import pytest

from lineament import LineamentError


def test_box_and_pose_are_read_past_a_header_line_without_its_mark(read, samples):
    a = read({"x.txt": "left_eye_y left_eye_x\n" + samples["lfw"]["x.txt"]}).annotations[0]
    assert (a.box, a.labels) == ((5, 5, 45, 45), {"pose": "-1"})


def test_a_line_cut_short_is_named(read, samples):
    with pytest.raises(LineamentError, match=r"x\.txt:3: expected"):
        read({"x.txt": samples["lfw"]["x.txt"][:-6]})
