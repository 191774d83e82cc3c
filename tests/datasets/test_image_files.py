import pytest

from lineament import LineamentError
from lineament.datasets.image_files import find_images


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("A.PNG", "a.png"),
        ("a", "a.png"),
        ("sub\\c.png", "sub/c.png"),
        ("C:\\Users\\me\\a.png", "a.png"),
        ("cafe\u0301.jpg", "caf\u00e9.jpg"),
        ("gone/d.png", "gone/d.png"),
    ],
)
def test_a_name_finds_its_file(tmp_path, fill, name, file):
    fill(tmp_path, {"sub/c.png": (1, 1), "caf\u00e9.jpg": (1, 1), "a.pts": ""})
    assert find_images([name], [tmp_path]) == {name: tmp_path / file}


def test_names_that_differ_only_by_folder_never_share_a_file(tmp_path, fill):
    found = find_images(["one/a.png", "two/a.png"], [fill(tmp_path)])
    assert not any(image.exists() for image in found.values())


def test_a_stem_with_two_images_is_refused(tmp_path, fill):
    with pytest.raises(LineamentError, match=r"a\.jpg or a\.png"):
        find_images(["a"], [fill(tmp_path, {"a.jpg": (1, 1)})])
