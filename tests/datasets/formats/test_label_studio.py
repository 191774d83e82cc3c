import json

import pytest

from lineament import LineamentError

SIZE = {"original_width": 100, "original_height": 80}


def point(x, name="tip", **more):
    return {
        "type": "keypointlabels",
        **SIZE,
        "value": {"x": x + 0.5, "y": 50, "keypointlabels": [name]},
        **more,
    }


def task(*results, image="a.png", **more):
    return {"data": {"img": image}, "annotations": [{"result": list(results)}], **more}


@pytest.fixture
def tasks(read):
    return lambda *tasks, files=(): read({"x.json": json.dumps(tasks), **dict(files)})


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("/data/upload/3/8a1b2c3d-a.png", "a.png"),
        ("/data/upload/3/8a1b2c3d-c.png", "images/8a1b2c3d-c.png"),
        ("/data/local-files/?d=lab%2Fday%201/c.png", "day 1/c.png"),
        ("s3://bucket/my%20c.png?signature=x.jpg", "my c.png"),
    ],
)
def test_an_address_finds_its_file(tasks, tmp_path, address, file):
    assert tasks(task(point(10), image=address), files={file: (100, 80)}).images() == [tmp_path / file]


def test_two_uploads_of_one_name_never_share_a_file(tasks):
    data = tasks(*(task(point(1), image=f"/data/upload/1/{c * 8}-a.png") for c in "ab"))
    assert not any(image.exists() for image in data.images())


def test_only_what_a_person_submitted_counts(tasks, tmp_path):
    versions = [
        {"result": [point(1)], "ground_truth": True, "updated_at": "2024-01"},
        {"result": [point(2)], "updated_at": "2024-02"},
    ]
    data = tasks(
        task(annotations=versions),
        task(image="b.png"),
        task(image="c.png", annotations=[{"result": [], "was_cancelled": True}]),
        task(image="d.png", annotations=[], predictions=[{"result": [point(3)]}]),
    )
    assert data.points.tolist() == [[[1, 39.5]]]
    assert (data.backgrounds, data.unconfirmed) == ((tmp_path / "b.png",), frozenset())
    assert "task 3: left out a task that is skipped or not labelled yet (2 in all)" in data.notes[1]


def test_relations_group_points_and_a_turned_view_moves_none(tasks):
    points = [point(x, name, id=str(x), image_rotation=90) for x, name in enumerate("ppqq", 1)]
    links = [{"type": "relation", "from_id": a, "to_id": b} for a, b in ("14", "32")]
    assert tasks(task(*points, *links)).points[..., 0].tolist() == [[1, 4], [2, 3]]
    with pytest.raises(LineamentError, match="task 1, region 1: cannot tell which object"):
        tasks(task(*points))


def test_a_rectangle_turns_about_its_first_corner(tasks):
    value = {"x": 50, "y": 25, "width": 40, "height": 25, "rotation": 90}
    (a,) = tasks(task(point(40), {"type": "rectangle", **SIZE, "value": value})).annotations
    assert a.box == pytest.approx((29.5, 19.5, 49.5, 59.5))


def test_labels_may_come_from_a_control_of_their_own(tasks):
    place = {"id": "k", **SIZE, "value": {"x": 5, "y": 5, "width": 1}}
    named = {**place, "type": "labels", "value": place["value"] | {"labels": ["eye"]}}
    assert tasks(task(named, {**place, "type": "keypoint"})).layout.names == ("eye",)


def test_each_image_of_a_task_has_its_own_regions(tasks, tmp_path):
    data = tasks(task(point(1, item_index=1), image=["a.png", "b.png"]))
    assert data.images() == [tmp_path / "b.png"]


def test_the_short_export_is_read_too(tasks):
    assert tasks({"img": "a.png", "id": 1, "kp": [point(7)["value"] | SIZE]}).points.tolist() == [[[7, 39.5]]]
