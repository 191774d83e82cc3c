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


POINTS = [[[0.5, 0.5], [1.5, 1.5]], [[10.5, 10.5], [11.5, 11.5]]]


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
    assert [a.box for a in data.annotations] == [(-0.5, -0.5, 4.5, 4.5), (9.5, 9.5, 14.5, 14.5)]


@pytest.mark.parametrize(("group", "message"), [(None, "cannot tell which object"), (1, "twice")])
def test_points_are_never_shared_out_by_guess(read, group, message):
    with pytest.raises(LineamentError, match=rf"a\.json: shape 1: .*{message}"):
        read(drawing(*fishes(group, group)))


def test_letter_case_tells_points_apart_only_within_one_image(read, samples):
    files = samples["labelme"] | {"b.json": samples["labelme"]["b.json"].replace("head", "Head ")}
    assert read(files).layout.names == ("head", "tail")
    assert read(drawing(("Po", None, (1, 1)), ("PO", None, (2, 2))), "a.json").layout.names == ("PO", "Po")


def test_a_file_that_was_renamed_with_its_image_follows_it_or_is_refused(read, tmp_path):
    text = drawing(("tip", None, (1, 1)))["a.json"]
    assert read({"b.json": text.replace("a.png", "old.png")}).images() == [tmp_path / "b.png"]
    with pytest.raises(LineamentError, match=r"imagePath is 'a\.png', but it is named after b\.png"):
        read({"b.json": text})
