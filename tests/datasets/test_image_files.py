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


@pytest.mark.parametrize(
    ("names", "files", "found"),
    [
        (["day2/a.png"], ["day2/c.png"], [None]),
        (["day2/a.png", "day1/c.png"], ["day1/c.png"], [None, "day1/c.png"]),
        (
            ["D:\\lab\\Day2\\a.png", "D:\\lab\\day1\\a.png"],
            ["day1/a.png", "day2/a.png"],
            ["day2/a.png", "day1/a.png"],
        ),
        (["/lab/day2/a.png"], ["day2/c.png"], [None]),
        (["gone/a.png", "a.png"], [], [None, "a.png"]),
        (["../a.png"], [], ["a.png"]),
    ],
)
def test_a_namesake_in_another_folder_never_stands_in(tmp_path, fill, names, files, found):
    images = find_images(names, [fill(tmp_path, dict.fromkeys(files, (1, 1)))])
    assert [images[name] if images[name].exists() else None for name in names] == [
        name and tmp_path / name for name in found
    ]
