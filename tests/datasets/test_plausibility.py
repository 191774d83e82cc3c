from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lineament import Annotation, Dataset, Layout, LineamentError
from lineament.datasets.check import check_dataset
from lineament.datasets.io import read_dataset


@pytest.fixture(scope="module")
def wings(data_folder):
    return read_dataset(data_folder / "wings").subset(range(8))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p / (6.32, 4.8), "as percent"),
        (lambda p: p / 40, "one corner.*millimetres"),
        (lambda p: (p * (1, -1) + (0, 479)) / 40 * (1, -1) + (0, 479), "one corner"),
        (lambda p: p * (1, -1) + (0, 479), "y counts from the other edge"),
        (lambda p: p[:, ::-1], "x and y change places"),
        (lambda p: p / 2, "multiplied by 2"),
        (lambda p: p * 1.9, "outside|multiplied by 0.5"),
    ],
)
def test_numbers_that_mean_something_else_are_refused_with_the_cause(wings, spoil, cause):
    spoilt = tuple(replace(a, points=spoil(a.points)) for a in wings.annotations)
    with pytest.raises(LineamentError, match=rf"wings\.tps:\d+: .*({cause})"):
        check_dataset(replace(wings, annotations=spoilt))


@pytest.mark.parametrize("orientation", [3, 6])
def test_stored_pixels_in_a_format_that_does_not_say_so_are_refused(wings, tmp_path, orientation):
    exif, objects = Image.Exif(), list(wings.annotations)
    exif[0x0112] = orientation
    for i in range(4):
        Image.open(objects[i].image).save(tmp_path / f"{i}.jpg", exif=exif)
        objects[i] = replace(objects[i], image=tmp_path / f"{i}.jpg")
    with pytest.raises(LineamentError, match="EXIF's orientation is ignored"):
        check_dataset(replace(wings, annotations=tuple(objects)))


def test_objects_that_do_lie_in_a_corner_pass(wings, tmp_path, caplog):
    objects = []
    for i, a in enumerate(wings.annotations):
        canvas = Image.new("L", (640, 480), 200)
        canvas.paste(Image.open(a.image).reduce(4))
        canvas.save(tmp_path / f"{i}.jpg")
        objects.append(Annotation(tmp_path / f"{i}.jpg", (a.points - 1.5) / 4))
    assert len(check_dataset(Dataset(tuple(objects), wings.layout))) == 8
    assert not caplog.messages


def test_a_fixed_cameras_background_is_no_better_place_for_the_labels(tmp_path):
    rng = np.random.default_rng(0)
    scene = rng.integers(0, 255, (200, 200), np.uint8)
    for i in range(12):
        scene[:100] = rng.integers(0, 255, (100, 200))
        Image.fromarray(scene).save(tmp_path / f"{i}.png")
    shape = np.float32([[40, 30], [150, 40], [90, 70]])
    objects = tuple(Annotation(tmp_path / f"{i}.png", shape) for i in range(12))
    assert len(check_dataset(Dataset(objects, Layout.numbered(3)))) == 12


@pytest.mark.parametrize("name", ["wings", "300w/indoor", "formats/dlib"])
def test_sound_sets_pass_without_a_word(data_folder, caplog, name):
    check_dataset(replace(read_dataset(data_folder / name, skip_absent=True), notes=()))
    assert not caplog.messages
