import json

import pytest

from lineament import LineamentError


def drawing(*shapes):
    shapes = [
        {
            "label": label,
            "points": points,
            "group_id": group,
            "shape_type": ["point", "rectangle", "polygon"][len(points) - 1],
        }
        for label, group, *points in shapes
    ]
    return {"a.json": json.dumps({"imagePath": "a.png", "shapes": shapes})}


def fishes(first, second):
    return [
        ("tail", first, (2, 2)),
        ("head", second, (11, 11)),
        ("head", first, (1, 1)),
        ("tail", second, (12, 12)),
    ]


POINTS = [[[1, 1], [2, 2]], [[11, 11], [12, 12]]]


def test_points_gather_by_group_and_share_no_box(read):
    data = read(
        drawing(*fishes(0, 1), ("tank", None, (0, 0), (50, 50)), ("weed", None, (0, 0), (1, 1), (2, 0)))
    )
    assert data.points.tolist() == POINTS
    assert [a.box for a in data.annotations] == [None, None]
    assert len(data.notes) == 2


def test_points_without_a_group_gather_by_box(read):
    data = read(
        drawing(*fishes(None, None), ("fish", None, (5, 5), (0, 0)), ("fish", None, (10, 10), (15, 15)))
    )
    assert data.points.tolist() == POINTS
    assert [a.box for a in data.annotations] == [(0, 0, 5, 5), (10, 10, 15, 15)]


@pytest.mark.parametrize(("group", "message"), [(None, "cannot tell which object"), (1, "twice")])
def test_points_are_never_shared_out_by_guess(read, group, message):
    with pytest.raises(LineamentError, match=rf"a\.json: shape 1: .*{message}"):
        read(drawing(*fishes(group, group)))


def test_letter_case_tells_points_apart_only_within_one_image(read, samples):
    files = samples["labelme"] | {"b.json": samples["labelme"]["b.json"].replace("head", "Head ")}
    assert read(files).layout.names == ("head", "tail")
    assert read(drawing(("Po", None, (1, 1)), ("PO", None, (2, 2))), "a.json").layout.names == ("PO", "Po")
