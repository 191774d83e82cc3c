import csv
from dataclasses import replace

import numpy as np
import pytest

from lineament import LineamentError
from lineament.datasets.io import write_dataset
from lineament.datasets.syntax.tables import csv_lines


@pytest.mark.parametrize(
    "text",
    [
        "image,x0,y0,x1,y1\na.png,1.5,2,3,4",
        "sep=;\nWings, May\n;;;;\nFile;X1;Y1;X2;Y2;;\n;;;;\na.png;1,5;2;3;4;;",
        "image\thead x\thead y\ttail x\ttail y\na.png\t1,5\t2\t3\t4",
        '"","sex","photo","x","y","x","y"\n"1","f","a.png","1,5",2,3,4',
        "id, x_head, x_tail, y_head, y_tail\na, 1.5, 3, 2, 4",
        "Image,headX (px),headY (px),tailX (px),tailY (px)\n# checked\na.png,1.5e0,2,3,4",
        "image,headx,heady,tailx,taily\na.png,1.5,2,3,4\nimage,headx,heady,tailx,taily",
        "image,x10,x2,y10,y2\n,px,px,px,px\na.png,3,1.5,4,2\nTotal,3,1.5,4,2",
        "image,landmark,x,y\na.png,p10,3,4\na.png,p2,1.5,2",
    ],
)
def test_tables_as_people_save_them(read, tmp_path, text):
    data = read({"x.csv": text})
    assert data.points.tolist() == [[[1.5, 2], [3, 4]]]
    assert data.images() == [tmp_path / "a.png"]


@pytest.mark.parametrize(
    "box", ["x1,y1,x2,y2", "xmin,ymin,xmax,ymax", "bbox_x,bbox_y,bbox_w,bbox_h", "x,y,w,h"]
)
def test_box_columns_are_not_points(read, box):
    data = read({"x.csv": f"image,{box},p_x,p_y\na.png,0,0,8,9,1,2"})
    assert (data.layout.names, data.annotations[0].box) == (("p",), (0, 0, 8, 9))


@pytest.mark.parametrize("x", ["1,010.25", "1.010,25", "1\u00a0010,25", "1'010.25"])
def test_thousands_separators_that_leave_no_doubt_are_read(read, x):
    assert read({"x.csv": f"image;x;y\na.png;{x};\u22126"}).points.tolist() == [[[1010.25, -6]]]


def test_empty_cells_and_invisible_points_are_missing(read):
    data = read({"x.csv": "image,p_x,p_y,p_v\na.png,,,2\na.png,NA,NA,2\na.png,0,0,0\na.png,0,0,2"})
    assert np.isnan(data.points[:, 0, 0]).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,x,y\na.png,1,", ":2: point '0' has only one"),
        ("image,x,y\na.png,1", ":2: the row has 2 cells"),
        ("image,x,y\na.png,1,5,2,5", ":2: the row has 5 cells"),
        ("image,x,y\na.png,1,two", ":2: 'two' is not a number"),
        ('image,x,y\na.png,"1,234",5', ":2: the comma in '1,234'"),
        ("image;x;y\na.png;1.234;5,5", ":2: the comma in '5,5'"),
        ("image,p_x,p_y,q_x\na.png,1,2,3", ":1: 'q_x' needs one x and one y"),
        ("image,x (mm),y (mm)\na.png,1,2", ":1: the coordinates are in mm"),
        ("image,p_x_pct,p_y_pct\na.png,1,2", ":1: the coordinates are in pct"),
        ("image,x,y\n,mm,mm\na.png,1,2", ":2: the coordinates are in mm"),
        ("image,x,y\n" + "a.png,1,2\nb.png,1,2\nc.png,1,2\n" * 4, ":2: each image has 4 rows"),
        ("a.png,1,2", ": found no header"),
    ],
)
def test_doubt_is_an_error_with_its_line(read, text, message):
    with pytest.raises(LineamentError, match=rf"x\.csv{message}"):
        read({"x.csv": text})


def test_a_file_of_boxes_is_not_taken_for_two_points(read, samples):
    with pytest.raises(LineamentError, match="name their folder"):
        read(samples["pts"], "boxes.csv")


def test_no_written_cell_is_a_formula(read, tmp_path):
    labels = {"@a": "-1+cmd", "b": "'=1", "c": "-2"}
    data = read({"=x.png": (9, 9), "x.csv": "image,+p_x,+p_y\n=x.png,1,2"})
    write_dataset(
        replace(data, annotations=(replace(data.annotations[0], labels=labels),)), tmp_path / "o.csv"
    )
    cells = [cell for row in csv.reader((tmp_path / "o.csv").read_text().splitlines()) for cell in row]
    assert [cell for cell in cells if cell[0] in "=+-@"] == ["-2"]
    back = read({}, "o.csv")
    assert (back.images(), back.layout, back.annotations[0].labels) == (data.images(), data.layout, labels)


def test_a_carriage_return_in_a_cell_does_not_start_a_row():
    assert list(csv_lines([["a\r=1+1", 1.5], ["b", float("nan")]])) == ['"a\r=1+1",1.5\n', "b,\n"]


def test_numbered_points_with_a_gap_are_no_box(read):
    data = read({"x.csv": "image,x1,y1,x2,y2,x4,y4\na.png,1,2,3,4,5,6"})
    assert (data.layout.names, data.annotations[0].box) == (("1", "2", "4"), None)


def test_rows_of_one_point_gather_by_object_and_keep_their_marks(read):
    rows = "a.png,1,p,1,2,1\na.png,2,p,5,6,1\na.png,2,q,7,8,0\na.png,1,q,3,4,1"
    data = read({"x.csv": f"image,object,landmark,x,y,visible\n{rows}"})
    np.testing.assert_array_equal(data.points, [[[1, 2], [3, 4]], [[5, 6], [np.nan] * 2]])


def test_the_size_of_the_labelled_image_is_kept_for_the_check(read, tmp_path):
    data = read({"x.csv": "image,image_width,image_height,x,y\na.png,50,40,1,2"})
    assert data.sizes == {tmp_path / "a.png": (50, 40)}
