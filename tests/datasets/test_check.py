from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lineament import LineamentError
from lineament.datasets.check import check_dataset
from lineament.datasets.io import write_dataset

HEADER = "image,box_x1,box_y1,box_x2,box_y2,p_x,p_y\na.png,,,,,10,20\n"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.png,,,,,1,2", r"gone\.png.* is absent.*--skip-absent"),
        ("broken.png,,,,,1,2", r"broken\.png: it is empty or not an image"),
        ("b.png,,,,,400,2", r"300 px outside b\.png"),
        ("b.png,,,,,5,-51", r"51 px outside b\.png"),
        ("b.png,30,30,10,10,20,20", "reversed"),
        ("b.png,0,0,10,10,50,50", "away from its points"),
    ],
)
def test_a_fault_is_named_with_file_and_line(read, row, message):
    with pytest.raises(LineamentError, match=rf"x\.csv:3: .*{message}"):
        check_dataset(read({"x.csv": HEADER + row, "broken.png": "text"}))


def test_what_is_left_out_is_named_once(read, caplog, tmp_path):
    rows = "gone.png,,,,,1,2\nb.png,1,1,9,9,,\nb.png,,,,,-20,95\n"
    data = check_dataset(check_dataset(read({"x.csv": HEADER + rows}), skip_absent=True))
    assert data.points.tolist() == [[[10, 20]], [[-20, 95]]]
    assert [a.box for a in data.ignored] == [(1, 1, 9, 9)]
    assert data.sizes == {tmp_path / "a.png": (100, 80), tmp_path / "b.png": (100, 80)}
    absent, empty = caplog.messages
    assert "x.csv:3" in absent
    assert "x.csv:4: left out a box" in empty


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.png,,", "no usable point"),
        ("gone.png,5,5", "nothing is left"),
        ("a.png,0.2,0.9", "between 0 and 1"),
    ],
)
def test_a_useless_set_is_refused(read, row, message):
    with pytest.raises(LineamentError, match=message):
        check_dataset(read({"x.csv": f"image,x,y\n{row}"}), skip_absent=True)


@pytest.mark.parametrize(
    ("points", "message"), [(np.ones((3, 2)), "shape"), (np.full((2, 2), np.inf), "infinite")]
)
def test_objects_built_in_code_are_checked_too(read, samples, points, message):
    data = read(samples["csv"])
    with pytest.raises(LineamentError, match=rf"x\.csv:2: .*{message}"):
        check_dataset(replace(data, annotations=(replace(data.annotations[0], points=points),)))


def test_an_image_resized_since_labelling_is_refused(read, samples):
    with pytest.raises(LineamentError, match=r"100 x 80, but .*a\.png is 200 x 160"):
        check_dataset(read(samples["coco"] | {"a.png": (200, 160)}))


def test_only_the_header_is_read_and_exif_applies(read, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = tmp_path / "c.jpg"
    Image.effect_noise((300, 100), 50).save(file, exif=exif)
    file.write_bytes(file.read_bytes()[:2000])
    assert check_dataset(read({"x.csv": "image,x,y\nc.jpg,50,290"})).sizes == {file: (100, 300)}


def test_a_point_that_hardly_occurs_is_named(read, caplog):
    check_dataset(read({"x.csv": "image,p_x,p_y,q_x,q_y\n" + "a.png,5,5,,\n" * 30 + "a.png,,,5,5"}))
    assert "points 'q'" in caplog.text


def test_images_that_may_only_be_unlabelled_are_no_background(read, samples, caplog, tmp_path):
    listed = samples["dlib"]["x.xml"].replace("</images>", "<image file='c.png'/></images>")
    data = read({"x.xml": listed, "c.png": (9, 9)})
    write_dataset(data, tmp_path / "o.csv")
    for unsure in (data, read({}, "o.csv")):
        assert (len(unsure.backgrounds), check_dataset(unsure).backgrounds) == (1, ())
    assert "c.png has no object, but may only be unlabelled" in caplog.text
    sure = read({"x.csv": "image,x,y,background\na.png,5,6,0\nc.png,,,1"}, "x.csv")
    assert check_dataset(sure).backgrounds == (tmp_path / "c.png",)


@pytest.mark.parametrize(("usual", "rare"), [("tail", "tial"), ("left_paw", "right_paw"), ("fin_1", "fin_2")])
def test_a_mistyped_name_is_refused_but_a_rare_twin_is_not(read, usual, rare):
    data = read(
        {"x.csv": f"image,{usual}_x,{usual}_y,{rare}_x,{rare}_y\n" + "a.png,5,6,,\n" * 6 + "b.png,,,5,6"}
    )
    with (
        pytest.raises(LineamentError, match=r"x\.csv:8: the point 'tial'")
        if rare == "tial"
        else nullcontext()
    ):
        assert len(check_dataset(data)) == 7
