import numpy as np
import pytest

from lineament.core.layouts import FACE_68
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.io import read_dataset, write_dataset


def test_dlibs_conventions(read, tmp_path):
    data = read(
        {
            "é & 猫.png": (9, 9),
            "x.xml": """<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images>
<image file='é & 猫.png'><box top='1' left='2' width='10' height='20'><label>fly</label>
<part name='10' x='3' y='3'/><part name='2' x='2' y='2'/></box>
<box top='0' left='0' width='5' height='5'><part name='02' x='4' y='4'/></box></image>
<image file='a.png'><box top='0' left='0' width='5' height='5' ignore='1'>
<part name='z' x='1' y='1'/></box></image>
<image file='b.png'/></images></dataset>""",
        }
    )
    assert data.layout.names == ("2", "10")
    np.testing.assert_array_equal(data.points, [[[2, 2], [3, 3]], [[4, 4], [np.nan] * 2]])
    a = data.annotations[0]
    assert (a.image, a.box, a.labels) == (tmp_path / "é & 猫.png", (2, 1, 11, 20), {"category": "fly"})
    assert (len(data.ignored), data.backgrounds) == (1, (tmp_path / "b.png",))


def test_dlib_reads_a_written_face_in_order_and_saves_it_with_its_names(tmp_path):
    dlib = pytest.importorskip("dlib")
    points = np.arange(136, dtype=np.float32).reshape(68, 2)
    write_dataset(
        Dataset((Annotation(tmp_path / "R&D's.png", points, (1, 2, 30, 40)),), FACE_68), tmp_path / "o.xml"
    )
    loaded = dlib.image_dataset_metadata.load_image_dataset_metadata(str(tmp_path / "o.xml"))
    assert loaded.images[0].filename == "R&D's.png"
    box = loaded.images[0].boxes[0]
    assert box.rect == dlib.rectangle(1, 2, 30, 40)
    assert [[box.parts[name].x, box.parts[name].y] for name in sorted(box.parts)] == points.tolist()
    dlib.image_dataset_metadata.save_image_dataset_metadata(loaded, str(tmp_path / "again.xml"))
    assert read_dataset(tmp_path / "again.xml").layout is FACE_68


@pytest.mark.parametrize("name", ["R&D;1.png", "O'Brien's 2.png"])
def test_what_dlib_saves_without_escaping_is_read(read, tmp_path, name):
    parts = "<part name='0' x='1' y='2'/><part name='1' x='2147483647' y='2147483647'/>"
    box = f"<box top='0' left='0' width='5' height='5'>{parts}</box>"
    data = read({"x.xml": f"<dataset><image file='{name}' width='9' height='9'>{box}</image></dataset>"})
    assert (data.images(), data.points.tolist()) == ([tmp_path / name], [[[1, 2]]])
