"""What people bring from dlib. Its classes are imitated, since it takes a compiler to install."""

from types import SimpleNamespace

import numpy as np
import pytest

import lineament

RECTANGLE = SimpleNamespace(left=lambda: 10, top=lambda: 20, right=lambda: 70, bottom=lambda: 90)


class rectangles:
    def __iter__(self):
        return iter([RECTANGLE])


@pytest.mark.parametrize("boxes", [RECTANGLE, [RECTANGLE], rectangles(), [SimpleNamespace(rect=RECTANGLE)]])
def test_rectangles_and_detections_are_boxes(boxes):
    faces = lineament.load("fast").predict(np.zeros((99, 99), np.uint8), boxes)
    assert [face.box for face in faces] == [(10, 20, 70, 90)]


@pytest.mark.parametrize("name", ["shape_predictor_68_face_landmarks.dat", "wings.DAT.bz2"])
def test_a_dat_file_is_recognised(tmp_path, name):
    (tmp_path / name).write_bytes(bytes([1, 1, 0x81, 0x88, 0x81, 1]) * 50)
    with pytest.raises(lineament.LineamentError, match=r"dlib's.*accurate.*lineament train"):
        lineament.load(tmp_path / name)
