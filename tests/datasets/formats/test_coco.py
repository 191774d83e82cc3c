import json

import numpy as np
import pytest

from lineament import LineamentError, write_dataset


def document(*annotations):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "c.png"}, {"id": 2, "file_name": "d.png"}],
            "categories": [
                {"id": 1, "name": "fish", "keypoints": ["tail", "head", "fin"]},
                {"id": 2, "name": "rock"},
                {"id": 3, "name": "crab", "keypoints": ["claw"]},
            ],
            "annotations": [{"id": 7, "image_id": 1, "category_id": 1, **a} for a in annotations],
        }
    )


FISH = {"keypoints": [5, 6, 0, 7, 8, 1, 0, 0, 2], "bbox": [1, 2, 10, 20]}


def test_cocos_conventions(read, tmp_path):
    text = document(FISH, {"iscrowd": 1, "bbox": [0, 0, 9, 9]}, {"category_id": 2, "bbox": [0, 0, 9, 9]})
    data = read({"annotations/keypoints_val2017.json": text, "val2017/c.png": (9, 9)})
    (a,) = data.annotations
    assert data.layout.names == ("tail", "head", "fin")
    np.testing.assert_array_equal(a.points, [[np.nan] * 2, [7, 8], [0, 0]])
    assert (a.image, a.box, a.hidden.tolist()) == (tmp_path / "val2017/c.png", (1, 2, 11, 22), [0, 1, 0])
    assert (len(data.ignored), len(data.backgrounds), len(data.notes)) == (1, 1, 1)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"keypoints": [1, 2, 2]}, r"annotation 2 \(id 7\): this object has 1 points"),
        ({"keypoints": [1, 2]}, "annotation 2.*x, y and v"),
        ({"image_id": 5}, "annotation 2.*no image has the id '5'"),
        ({"category_id": 3, "keypoints": [1, 2, 2]}, "categories have different points"),
    ],
)
def test_a_faulty_annotation_is_named(read, second, message):
    with pytest.raises(LineamentError, match=message):
        read({"x.json": document(FISH, second)})


@pytest.mark.parametrize("folder", ["images", "images/val"])
def test_in_cocos_own_folders_names_start_from_the_images(read, tmp_path, folder):
    data = read({"x.csv": f"image,x,y\n{folder}/c.png,1,2", f"{folder}/c.png": (9, 9)})
    write_dataset(data, file := tmp_path / "annotations/person_keypoints_val.json")
    written = json.loads(file.read_text())
    assert (written["images"][0]["file_name"], written["annotations"][0]["segmentation"]) == ("c.png", [])
    assert read({}, file).images() == data.images()


@pytest.mark.parametrize(("folder", "found"), [("annotations", True), ("day2", False)])
def test_only_a_folder_of_labels_has_its_images_above_it(read, folder, found):
    data = read({f"{folder}/x.json": document(FISH), "c.png": (9, 9)}, folder)
    assert data.annotations[0].image.exists() == found
