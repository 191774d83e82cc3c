from lineament.datasets.box_tables import read_boxes


def test_boxes_are_gathered_by_image(tmp_path, fill):
    rows = "Image;X1;Y1;X2;Y2;Ignore\na.png;1,5;2;3;4;0\nb.png;;;;;\na.png;5;6;7;8;TRUE\n"
    boxes = read_boxes(fill(tmp_path, {"boxes.csv": rows}) / "boxes.csv")
    assert boxes[tmp_path / "a.png"].boxes.tolist() == [[1.5, 2, 3, 4], [5, 6, 7, 8]]
    assert boxes[tmp_path / "a.png"].ignore.tolist() == [False, True]
    assert boxes[tmp_path / "b.png"].boxes.shape == (0, 4)
