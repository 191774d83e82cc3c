import numpy as np
import pytest

from lineament import LineamentError

FILES = {
    "data.yaml": "path: /elsewhere\ntrain: ../train/images\nval: valid.txt\ntest: test/images\n"
    "kpt_shape: [2, 2]\nflip_idx: [1, 0]\nnames: [fish]\nkpt_names:\n  0: [on, no]\n",
    "valid.txt": "./valid/images/e.png\n",
    "train/images/deep/c.png": (200, 100),
    "train/images/d.png": (9, 9),
    "valid/images/e.png": (10, 10),
    "train/labels/deep/c.txt": "0 0.5 0.5 0.5 0.2 0.25 0.5 0 0\n",
    "valid/labels/e.txt": "0 0.5 0.5 1 1 0.1 0.2 0.3 0.4\n",
}


def test_yolos_conventions(read, tmp_path):
    data = read(FILES)
    np.testing.assert_allclose(data.points, [[[50, 50], [np.nan] * 2], [[1, 2], [3, 4]]], 1e-6)
    assert data.annotations[0].box == pytest.approx((50, 40, 150, 60))
    assert [a.labels for a in data.annotations] == [
        {"category": "fish", "split": s} for s in ("train", "val")
    ]
    assert (data.layout.names, data.layout.mirror) == (("on", "no"), (1, 0))
    assert data.backgrounds == (tmp_path / "train/images/d.png",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train/labels/d.txt": "\n0 1 1 1 1 1 1"}, r"d\.txt:2: the line has 7 values"),
        ({"train/labels/gone.txt": "0 1 1 1 1 1 1 1 1"}, r"gone\.txt:1: .*absent"),
        ({"data.yaml": FILES["data.yaml"].replace("[1, 0]", "[1, 1]")}, r"data\.yaml: The mirror pairs"),
    ],
)
def test_a_fault_is_named(read, change, message):
    with pytest.raises(LineamentError, match=message):
        read(FILES | change)
