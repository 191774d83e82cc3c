import numpy as np
import pytest

from lineament import LineamentError, write_dataset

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
    np.testing.assert_allclose(data.points + 0.5, [[[50, 50], [np.nan] * 2], [[1, 2], [3, 4]]], 1e-6)
    assert data.annotations[0].box == pytest.approx((49.5, 39.5, 149.5, 59.5))
    assert [a.labels for a in data.annotations] == [
        {"category": "fish", "split": s} for s in ("train", "val")
    ]
    assert (data.layout.names, data.layout.mirror) == (("on", "no"), (1, 0))
    assert data.backgrounds == ()
    assert "d.png: left out an image without a label file" in data.notes[-1]
    assert read({"train/labels/d.txt": ""}).backgrounds == (tmp_path / "train/images/d.png",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train/labels/d.txt": "\n0 1 1 1 1 1 1"}, r"d\.txt:2: the line has 7 values"),
        ({"train/labels/gone.txt": "0 1 1 1 1 1 1 1 1"}, r"gone\.txt:1: .*absent"),
        ({"train/images/deep/c.jpg": (9, 9)}, r"c\.txt could be for two images"),
        ({"data.yaml": FILES["data.yaml"].replace("[1, 0]", "[1, 1]")}, r"data\.yaml: The mirror pairs"),
    ],
)
def test_a_fault_is_named(read, change, message):
    with pytest.raises(LineamentError, match=message):
        read(FILES | change)


def test_cvats_export_is_read(read, tmp_path):
    files = {
        "data.yaml": "path: .\nTrain: Train.txt\nnight: night.txt\nkpt_shape: [1, 3]\nnames: {0: fish}\n",
        "Train.txt": "data/images/Train/c.png\n",
        "night.txt": "data/images/night/c.png\n",
        **{f"images/{subset}/c.png": (10, 10) for subset in ("Train", "night")},
        **{f"labels/{subset}/c.txt": "0 0.5 0.5 1 1 0.25 0.35 2" for subset in ("Train", "night")},
    }
    data = read(files, "data.yaml")
    assert [a.labels["split"] for a in data.annotations] == ["train", "night"]
    assert data.images() == [tmp_path / "images/Train/c.png", tmp_path / "images/night/c.png"]


FACE = np.array([[3, 3], [7, 3], [5, 5], [3.5, 7], [6.5, 7]]) / 10
FISH = np.array([[1, 5], [4, 2], [9, 4], [8, 7], [3, 6]]) / 10


@pytest.mark.parametrize(
    ("shapes", "flip", "kept"),
    [
        ([FACE], [1, 0, 2, 4, 3], True),
        ([FACE], [0, 1, 2, 3, 4], False),
        ([FACE], [1, 0, 2, 3, 4], False),
        ([FISH], [0, 1, 2, 3, 4], False),
        ([FISH, FISH, FISH * [-1, 1] + [1, 0]], [0, 1, 2, 3, 4], True),
    ],
)
def test_flip_idx_counts_only_if_the_shapes_bear_it_out(read, shapes, flip, kept):
    noisy = np.array(shapes * 6) + np.random.default_rng(0).normal(0, 0.01, (6 * len(shapes), 5, 2))
    lines = "\n".join(f"0 0.5 0.5 1 1 {' '.join(map(str, shape.ravel()))}" for shape in noisy)
    data = read({"data.yaml": f"train: .\nkpt_shape: [5, 2]\nflip_idx: {flip}", "a.txt": lines, "b.txt": ""})
    assert data.layout.mirror == (tuple(flip) if kept else None)
    assert ("flip_idx" in "".join(data.notes)) != kept


def test_what_is_written_stays_within_what_ultralytics_opens(read, tmp_path):
    rows = "c.pgm,-9,-9,30,30,5,5,-8,5\nd.jfif,,,,,5,5,6,6"
    files = {
        "x.csv": f"image,xmin,ymin,xmax,ymax,p_x,p_y,q_x,q_y\n{rows}",
        "c.pgm": (20, 20),
        "d.jfif": (20, 20),
    }
    assert "Dropped 1 points outside" in write_dataset(read(files), tmp_path / "o", "yolo")[0]
    assert sorted(file.name for file in (tmp_path / "o/images/train").iterdir()) == ["c.png", "d.jpg"]
    assert (tmp_path / "o/labels/train/c.txt").read_text() == "0 0.5 0.5 1.0 1.0 0.275 0.275 2 0.0 0.0 0\n"
