import pytest

from lineament import LineamentError


def table(*rows, header=" ,Label,Area,X,Y"):
    return {"Results.csv": "\n".join([header, *(f"{i},{row}" for i, row in enumerate(rows, 1))])}


def test_scale_bars_and_the_summary_are_no_points(read):
    rows = "a.png,0,1,2,0", "a.png,41,20,20,40", "a.png,0,3,4,0", "Mean,13,8,8,13", "SD,1,1,1,1"
    data = read(table(*rows, header=" ,Label,Area,X,Y,Length"))
    assert data.points.tolist() == [[[1, 2], [3, 4]]]
    assert "Results.csv:3: left out a line" in data.notes[0]


def test_slices_of_an_image_sequence_name_their_files(read, tmp_path):
    rows = "clip:a,0,1,2,1", "clip:a,0,3,4,1", "clip:0002-0006-0005:b.png,0,5,6,2", "clip:b.png,0,7,8,2"
    data = read(table(*rows, header=" ,Label,Area,X,Y,Slice"))
    assert (data.images(), data.points.shape) == ([tmp_path / "a.png", tmp_path / "b.png"], (2, 2, 2))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (" ,Label,X,Y", ["a.png:p,1,2", "a.png:q,3,4", "b.png:q,7,8", "b.png:p,5,6"]),
        (" ,Label,X,Y,Counter", ["a.png,1,2,0", "a.png,3,4,1", "b.png,7,8,1", "b.png,5,6,0"]),
    ],
)
def test_names_and_counters_come_before_the_order(read, header, rows):
    assert read(table(*rows, header=header)).points.tolist() == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (" ,Area,Mean,X,Y", ["0,9,1,2"], "Display label"),
        (" ,Label,X,Y", ["a.png,1,2", "a.png,3,4", "b.png,5,6"], ":4: this object has 1 points"),
        (" ,Label,X,Y,Slice", ["a.tif:1,1,2,1", "a.tif:2,3,4,2"], "slices of one file"),
        (" ,Label,X,Y,Counter", ["a.png,1,2,0", "a.png,3,4,0", "a.png,5,6,1"], "several counters"),
    ],
)
def test_doubt_is_refused(read, header, rows, message):
    with pytest.raises(LineamentError, match=message):
        read(table(*rows, header=header))


@pytest.mark.parametrize("text", ["Label,X,Y,File\nhead,1,2,a.png", "ID,Label,X,Y\na,head,1,2"])
def test_a_table_with_its_own_image_column_is_not_imagejs(read, text):
    assert read({"x.csv": text}).layout.names == ("head",)


def test_columns_may_have_been_moved(read):
    assert read({"x.csv": "Y;X;Mean;Label\n2;1;9;a.png\n4,5;3;9;a.png"}).points.tolist() == [
        [[1, 2], [3, 4.5]]
    ]
