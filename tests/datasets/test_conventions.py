"""Each format's way of counting, against pictures in which one pixel is lit."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lineament import Annotation, Dataset, Layout, LineamentError
from lineament.core.images import read_image
from lineament.datasets.check import check_dataset
from lineament.datasets.io import read_dataset, write_dataset

STORED = {  # the pixel at column 7 and row 3 of 40 x 20, as tools that ignore EXIF give it
    "x.xml": "<dataset><image file='c.png'><box left='5' top='2' width='9' height='4'>"
    "<part name='0' x='7' y='3'/></box></image></dataset>",
    "x.tps": "LM=1\n7 16\nIMAGE=c.png",
    "x.csv": " ,Label,X,Y\n1,c.png,7,3",
}


def lit(folder, orientation, name="c.png"):
    """Where a viewer shows that pixel."""
    picture, exif = Image.new("L", (40, 20)), Image.Exif()
    picture.putpixel((7, 3), 255)
    exif[0x0112] = orientation
    picture.save(folder / name, exif=exif)
    return np.argwhere(read_image(folder / name)[..., 0] > 128)[0, ::-1].tolist()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", STORED)
def test_stored_pixels_become_upright_ones_and_back(read, tmp_path, name, orientation):
    place = lit(tmp_path, orientation)
    data = check_dataset(read({name: STORED[name]}))
    assert data.points.tolist() == [[place]]
    write_dataset(data, tmp_path / "o.tps")
    write_dataset(data, tmp_path / "o.xml")
    assert "\n7.0 16.0\n" in (tmp_path / "o.tps").read_text()
    assert "x='7' y='3'" in (tmp_path / "o.xml").read_text()
    back = check_dataset(read_dataset(tmp_path / "o.xml"))
    assert back.points.tolist() == [[place]]
    assert name != "x.xml" or back.annotations[0].box == data.annotations[0].box


@pytest.mark.parametrize("suffix", ["jpg", "tif", "webp"])
def test_every_kind_of_image_tells_its_orientation(read, tmp_path, suffix):
    place = lit(tmp_path, 6, f"c.{suffix}")
    assert read({"x.tps": STORED["x.tps"].replace("png", suffix)}).points.tolist() == [[place]]


@pytest.mark.parametrize(("size", "point"), [((40, 20), (7.5, 3.5)), ((20, 40), (16.5, 7.5))])
def test_a_stated_size_shows_whether_the_tool_heeded_exif(read, tmp_path, size, point):
    place = lit(tmp_path, 6)
    image = f'<image name="c.png" width="{size[0]}" height="{size[1]}">'
    text = f'<annotations>{image}<points label="p" points="{point[0]},{point[1]}"/></image></annotations>'
    assert check_dataset(read({"x.xml": text})).points.tolist() == [[place]]


def test_cocos_stored_size_decides_nothing_and_is_refused(read, tmp_path):
    lit(tmp_path, 6)
    images = [{"id": 1, "file_name": "c.png", "width": 40, "height": 20}]
    text = json.dumps({"images": images, "annotations": [{"image_id": 1, "keypoints": [7, 3, 2]}]})
    with pytest.raises(LineamentError, match="EXIF turns it"):
        check_dataset(read({"x.json": text}))


SOLID = np.float32([[10, 20, -5], [30, 40, 7.5], [np.nan] * 3, [50, 8, 2]])


@pytest.fixture
def solid(tmp_path, fill):
    return Dataset((Annotation(fill(tmp_path) / "a.png", SOLID),), Layout(tuple("abcd"), dimensions=3))


@pytest.mark.parametrize("name", ["o.csv", "o.tps"])
def test_z_is_kept_where_the_format_has_it(solid, tmp_path, name):
    write_dataset(solid, tmp_path / name)
    back = check_dataset(read_dataset(tmp_path / name))
    assert back.layout.dimensions == 3
    np.testing.assert_array_equal(back.points, [SOLID])


def test_a_solid_in_tps_is_not_its_mirror_image(solid, tmp_path):
    whole = np.nan_to_num(SOLID, nan=33)
    write_dataset(replace(solid, annotations=(Annotation(tmp_path / "a.png", whole),)), tmp_path / "o.tps")
    written = np.loadtxt((tmp_path / "o.tps").read_text().splitlines()[1:5])
    assert np.linalg.det(written[1:] - written[0]) == pytest.approx(np.linalg.det(whole[1:] - whole[0]), 1e-4)


@pytest.mark.parametrize("format", ["coco", "dlib", "yolo", "pts"])
def test_the_loss_of_z_is_named(solid, tmp_path, format):
    target = tmp_path / {"coco": "o.json", "dlib": "o.xml"}.get(format, "o")
    assert any("points' z" in note for note in write_dataset(solid, target, format))
    np.testing.assert_allclose(read_dataset(target).points, [SOLID[:, :2]], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.csv", "image,p_x,p_y,p_z,q_x,q_y\na.png,1,2,3,4,5", ":1: 'q_x' needs one x, one y and one z"),
        ("x.csv", "image,x,y,z\na.png,1,2,3\nb.png,1,2,", ":3: point '0' has no z"),
        ("x.tps", "LM3=1\n1 2 3\nIMAGE=a.png\nLM=1\n1 2\nIMAGE=b.png", ":4: this record has no z"),
    ],
)
def test_z_is_given_for_all_or_none(read, name, text, message):
    with pytest.raises(LineamentError, match=message):
        read({name: text})


def test_a_z_that_is_always_zero_is_no_depth(read):
    assert read({"x.csv": "image,point,x,y,z\na.png,p,1,2,0\na.png,q,3,4,0"}).points.shape == (1, 2, 2)
