import numpy as np
import pytest

from lineament import Annotation, Dataset, Layout
from lineament.datasets.check import check_dataset
from lineament.datasets.io import read_dataset, write_dataset

SHAPE = np.float32([[30, 20], [70, 25], [60, 60], [25, 50]])
TARGETS = {"pts": "o", "yolo": "o", "dlib": "o.xml", "coco": "o.json", "csv": "o.csv", "tps": "o.tps"}


def table(*shapes):
    rows = (f"a.png,{','.join(map(str, shape.ravel()))}" for shape in shapes)
    return {"x.csv": "\n".join(["image,x0,y0,x1,y1,x2,y2,x3,y3", *rows])}


@pytest.mark.parametrize("value", [0, -1, -999, 9999])
def test_a_pair_that_stands_in_for_a_point_is_missing(read, value):
    one = SHAPE.copy()
    one[2] = value
    data = read(table(SHAPE, SHAPE + 3, one))
    assert np.argwhere(np.isnan(data.points[..., 0])).tolist() == [[2, 2]]
    assert f"x.csv:4: took {value} {value} for a point" in data.notes[0]


def test_a_point_that_truly_lies_in_the_corner_stays(read):
    data = read(table(SHAPE, SHAPE + 3, SHAPE - SHAPE[0]))
    assert (data.points[2, 0].tolist(), data.notes) == ([0, 0], ())


@pytest.mark.parametrize("pair", ["0 0", "NA NA", "0.000 0.000"])
def test_specimens_that_geomorph_has_yet_to_digitise_are_missing(read, pair):
    data = read({"x.tps": f"LM=2\n5 6\n7 8\nID=a.png\n\nLM=2\n{pair}\n{pair}\nID=b.png\n"})
    assert np.isnan(data.points).all((1, 2)).tolist() == [False, True]


@pytest.mark.parametrize("format", TARGETS)
def test_zeros_are_not_trained_on_after_any_conversion(tmp_path, fill, format):
    shapes = [SHAPE, SHAPE + 2, SHAPE * [[1], [1], [0], [1]], SHAPE * 0, SHAPE * 0 + 40]
    objects = tuple(Annotation(fill(tmp_path) / "a.png", shape) for shape in shapes)
    write_dataset(Dataset(objects, Layout.numbered(4)), tmp_path / TARGETS[format], format)
    points = check_dataset(read_dataset(tmp_path / TARGETS[format])).points
    assert np.isfinite(points[..., 0]).sum(1).tolist() == [4, 4, 3]
