import numpy as np
import pytest

from lineament import LineamentError
from lineament.datasets.io import read_dataset, write_dataset

RECORD = (
    "lm = 2\n0,5 0\n-1.0 -1.0\nCurves=1\npoints=2\n1 79\n2 78\n"
    "image=C:\\my photos\\a.png\nId=fly 7\nSCALE={}\n"
)


@pytest.mark.parametrize("scale", ["", "0.05"])
def test_y_counts_up_and_scale_is_kept_but_not_applied(read, tmp_path, scale):
    write_dataset(read({"x.tps": RECORD.format(scale)}), tmp_path / "o.tps")
    for name in ("x.tps", "o.tps"):
        (a,) = read({}, name).annotations
        np.testing.assert_array_equal(a.points, [[0.5, 79], [np.nan, np.nan]])
        assert [curve.tolist() for curve in a.curves] == [[[1, 0], [2, 1]]]
        assert a.labels == {"id": "fly 7"} | ({"scale": scale} if scale else {})


def test_an_image_not_yet_digitised_is_no_background(read):
    data = read({"x.tps": RECORD + "LM=0\nIMAGE=b.png\n"})
    assert (len(data), data.backgrounds) == (1, ())
    assert "x.tps:11" in data.notes[0]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("LM=2\n1 1\nIMAGE=b.png", "count is '2', but 1"),
        ("LM=2\n1 1\n2 2\n", "names no image"),
        ("LM=2\n1 1\n2 2\nIMAGE=gone.png", "depend on its size"),
    ],
)
def test_a_faulty_record_is_named(read, record, message):
    with pytest.raises(LineamentError, match=rf"x\.tps:11: .*{message}"):
        read({"x.tps": RECORD + record})


def test_a_real_file_keeps_its_curves(data_folder, tmp_path, fill):
    text = (data_folder / "formats/tps/Rhinella.TPS").read_bytes()
    fill(tmp_path, {"x.TPS": text, "Rhinella_bergi-MZUSP-125074.jpg": (400, 400)})
    (a,) = read_dataset(tmp_path, skip_absent=True).annotations
    assert [len(part) for part in (a.points, *a.curves)] == [11, 30, 10, 30, 20]


def test_lines_are_counted_through_plain_and_unusual_numbers(read):
    text = "LM=4\n1 79\n\t2.  78 \n3e0 77\n\n4 76\nIMAGE=a.png\n"
    assert read({"x.tps": text}).points.tolist() == [[[1, 0], [2, 1], [3, 2], [4, 3]]]
    with pytest.raises(LineamentError, match=r"x\.tps:10: '99999999' is too large"):
        read({"x.tps": text + "LM=2\n1 2\n99999999 2\n"})
