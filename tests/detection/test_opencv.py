import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lineament
from lineament import LineamentError

cv2 = pytest.importorskip("cv2")


@pytest.fixture(params=["YuNet", "Viola-Jones"])
def detector(request):
    if request.param == "Viola-Jones":
        if not hasattr(cv2, "CascadeClassifier"):
            pytest.skip("this OpenCV has no Viola-Jones")
        return lineament.ViolaJones()
    files = sorted((request.getfixturevalue("data_folder").parent / "peers").glob("*yunet*.onnx"))
    return lineament.YuNet(files[0]) if files else pytest.skip("YuNet's file is absent")


@pytest.fixture(scope="module")
def small(portrait):
    return portrait[::2, ::2]


def test_its_boxes_lead_to_the_bundled_detector_s_points(default, detector, small, hopper, error):
    for image in (small, small[..., 1]):
        face = default.with_detector(detector).detect(image)[0]
        assert error(2 * face.points, hopper.points) < 0.03
        assert list(face.box) in detector(image).tolist()


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (120, 160, 3)])
def test_a_blank_image_has_no_faces(default, detector, shape):
    assert default.with_detector(detector).detect(np.zeros(shape, np.uint8)) == []


def test_threads_and_a_pickled_copy_give_the_serial_boxes(default, detector, small):
    model, images = default.with_detector(detector), [small[: 300 - 20 * i] for i in range(4)]
    serial = [model.detect(image)[0].box for image in images]
    with ThreadPoolExecutor(4) as pool:
        assert [
            faces[0].box for faces in pool.map(pickle.loads(pickle.dumps(model)).detect, images)
        ] == serial


def test_a_file_that_is_not_yunet_s_is_named(tmp_path):
    with pytest.raises(LineamentError, match=r"no file.*net\.onnx"):
        lineament.YuNet(tmp_path / "net.onnx")
    (tmp_path / "net.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(LineamentError, match=r"cannot read.*net\.onnx"):
        lineament.YuNet(tmp_path / "net.onnx")


def test_an_opencv_without_viola_jones_says_which_to_install(monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier", raising=False)
    with pytest.raises(LineamentError, match="opencv-contrib"):
        lineament.ViolaJones(neighbours=99)
