import errno
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lineament import Layout, LineamentError
from lineament.datasets.dataset import Annotation, Dataset
from lineament.datasets.io import WRITABLE_FORMATS, format_for, input_files, read_dataset, write_dataset
from lineament.datasets.output import Output

POINTS = [[[10, 20], [30.5, 40]], [[50, 60], [70, 8]]]
TARGETS = dict.fromkeys(("pts", "yolo", "deeplabcut"), "out")
TARGETS |= {"dlib": "o.xml", "coco": "o.json", "csv": "o.csv", "tps": "o.tps"}
each_format = pytest.mark.parametrize("format", WRITABLE_FORMATS)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def predictions(tmp_path, fill):
    """Two objects in one image, a missing point, equal stems, awkward names and an image without objects."""
    names = ["one/x.png", "two/X.jpg", "=cmd é 猫 & 'co'.png", "one/x_2.png"]
    folder = fill(tmp_path / "photos", dict.fromkeys(names, (100, 80)))
    first, second, third, empty = (folder / name for name in names)
    points = np.array([[1.25, 2], [-1.25, 40], [97, 77]], np.float32)
    gap = np.array([[np.nan, np.nan], [5, 6], [7, 8]], np.float32)
    objects = [(third, points), (first, gap), (first, points + 1), (second, points + 2)]
    annotations = tuple(Annotation(image, shape, (0.0, 1.0, 90.0, 70.0)) for image, shape in objects)
    return Dataset(annotations, Layout(("tip", "base", "notch")), backgrounds=(empty,))


def test_every_format_is_recognised_and_gives_the_same_points(read, sample, tmp_path):
    data = read(sample)
    assert_allclose(data.points, POINTS, atol=1e-4)
    assert [a.image for a in data.annotations] == [tmp_path / "a.png", tmp_path / "b.png"]
    assert data.notes == ()


def test_files_as_windows_saves_them_give_the_same_points(read, sample):
    saved = {
        name[:-4] + name[-4:].upper(): "\ufeff" + text.replace("\n", " \r\n\r\n").replace(" ", "  ")
        for name, text in sample.items()
    }
    assert_allclose(read(saved).points, POINTS, atol=1e-4)


def test_text_that_is_not_utf8_is_refused_with_the_remedy(read, sample):
    with pytest.raises(LineamentError, match=r"UTF-8|known format"):
        read({name: text.encode("utf-16") for name, text in sample.items()})


def test_a_folder_with_two_label_files_asks_which(read, samples):
    with pytest.raises(LineamentError, match=r"x\.csv, x\.tps"):
        read(samples["csv"] | samples["tps"] | {"README.txt": b"caf\xe9"})


@pytest.mark.parametrize("name", ["", "a.png", "absent.csv", "x" * 300])
def test_a_path_without_labels_is_refused(read, name):
    with pytest.raises(LineamentError):
        read({}, name)


def test_absent_images_are_kept_unless_skipped(read):
    files = {"x.csv": "image,x,y\na.png,1,2\ngone.png,3,4\n"}
    assert len(read(files)) == 2
    data = read(files, skip_absent=True)
    assert len(data) == 1
    assert "x.csv:3" in data.notes[0]


@each_format
def test_predictions_survive_every_writable_format(predictions, tmp_path, format):
    target = tmp_path / "far" / "away" / TARGETS[format]
    notes = write_dataset(predictions, target, format)
    back = read_dataset(target)
    order = np.argsort([np.nansum(shape) for shape in back.points])[[1, 0, 2, 3]]
    assert_allclose(back.points[order], predictions.points, atol=0.25 if format == "dlib" else 1e-4)
    assert [len(objects) for objects in back.subset(order).by_image().values()] == [1, 2, 1]
    assert len(back.backgrounds) == (format != "tps")
    assert (format == "tps") == any("x_2.png" in note for note in notes)
    assert all(image.is_file() for image in back.images())
    if format not in ("yolo", "deeplabcut"):  # which hold copies
        assert back.images() == predictions.images()[: 3 if format == "tps" else 4]
    assert (back.layout == predictions.layout) != any("point names" in note for note in notes)
    if format in ("tps", "deeplabcut"):
        assert any("boxes" in note for note in notes)
    else:
        assert_allclose([a.box for a in back.annotations], [(0, 1, 90, 70)] * 4, atol=1e-4)


@pytest.mark.parametrize("format", sorted(WRITABLE_FORMATS.keys() - {"tps"}))
def test_a_result_without_any_object_is_written(predictions, tmp_path, format):
    write_dataset(replace(predictions, annotations=()), tmp_path / TARGETS[format], format)
    assert any(
        "x_2" in f"{path}{content}"
        for path, content in contents(tmp_path).items()
        if "photos" not in path.parts
    )


@each_format
def test_each_extra_is_either_kept_or_reported(predictions, tmp_path, format):
    a = replace(
        predictions.annotations[0],
        labels={"scale": "0.5", "pose": "-2", "note": "=1+1"},
        hidden=np.array([False, True, False]),
        curves=(np.ones((2, 2), np.float32),),
    )
    ignored = replace(predictions.annotations[1], points=np.full((3, 2), np.nan))
    data = Dataset((a,), Layout(("p", "q", "r"), mirror=(1, 0, 2)), ignored=(ignored,))
    notes = " ".join(write_dataset(data, tmp_path / TARGETS[format], format))
    back = read_dataset(tmp_path / TARGETS[format])
    (b,) = back.annotations
    kept = {
        **{repr(key): b.labels.get(key) == value for key, value in a.labels.items()},
        "hidden": b.hidden is not None and list(b.hidden) == list(a.hidden),
        "curves": len(b.curves) == 1,
        "mirror": back.layout.mirror == (1, 0, 2),
        "ignored": len(back.ignored) == 1,
    }
    assert kept == {what: what not in notes for what in kept}


@each_format
@settings(max_examples=20)
@given(data=st.data())
def test_a_round_trip_keeps_points_names_and_missing_marks(tmp_path_factory, fill, format, data):
    name = st.text("xyXY01_ .é猫<&'\",;=-v#", min_size=1, max_size=4).map(str.strip).filter(bool)
    names = data.draw(st.lists(name, min_size=1, max_size=4, unique=True))
    # A corner of the image can stand for a missing point, and YOLO holds none outside it.
    top = 0 if format == "yolo" else -9
    point = st.tuples(st.integers(1, 99), st.integers(top, 79)) | st.just((np.nan, np.nan))
    shapes = data.draw(
        st.lists(st.lists(point, min_size=len(names), max_size=len(names)), min_size=1, max_size=3)
    )
    # To DeepLabCut, an individual without points is one that is not there.
    assume(format != "deeplabcut" or np.isfinite(shapes).any((1, 2)).all())
    folder = fill(tmp_path_factory.mktemp("trip"))
    given = Dataset(tuple(Annotation(folder / "a.png", np.float32(s)) for s in shapes), Layout(tuple(names)))
    write_dataset(given, folder / TARGETS[format], format)
    back = read_dataset(folder / TARGETS[format])
    assert_allclose(back.points, given.points, atol=1e-4)
    assert format in ("pts", "tps") or back.layout.names == given.layout.names


@each_format
def test_existing_labels_are_not_replaced(predictions, tmp_path, format):
    write_dataset(predictions, tmp_path / TARGETS[format], format)
    before = contents(tmp_path)
    with pytest.raises(LineamentError, match="exists"):
        write_dataset(predictions.subset([0]), tmp_path / TARGETS[format], format)
    assert contents(tmp_path) == before


def test_overwriting_on_request_spares_the_input(read, samples, tmp_path):
    data = read(samples["pts"] | samples["csv"])
    (tmp_path / "link.csv").symlink_to(tmp_path / "x.csv")
    for source, name in ((data, "boxes.csv"), (read({}, "x.csv"), "link.csv")):
        with pytest.raises(LineamentError, match="is an input"):
            write_dataset(source, tmp_path / name, overwrite=True)
    for part in (data, data.subset([1])):
        write_dataset(part, tmp_path / "new" / "o.csv", overwrite=True)
    assert len(read({}, "new/o.csv")) == 1


@each_format
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_nothing(predictions, tmp_path, monkeypatch, format, failure):
    write = Output.write

    def failing(*arguments):
        write(*arguments)
        raise failure

    monkeypatch.setattr(Output, "write", failing)
    before = contents(tmp_path)
    with pytest.raises((KeyboardInterrupt, LineamentError)):
        write_dataset(predictions, tmp_path / TARGETS[format], format)
    assert contents(tmp_path) == before


def test_yolo_does_not_mix_with_an_existing_images_folder(predictions, tmp_path, fill):
    before = contents(fill(tmp_path / "out", {"images/mine.png": (5, 5)}))
    with pytest.raises(LineamentError, match="images exists"):
        write_dataset(predictions, tmp_path / "out" / "pose.yaml")
    assert contents(tmp_path / "out") == before


def test_pts_files_can_join_their_images(read, samples, tmp_path):
    write_dataset(read(samples["csv"]), tmp_path, "pts")
    assert_array_equal(read({}, "b.pts").points, POINTS[1:])


def test_image_paths_hold_through_a_linked_folder_and_a_move(predictions, tmp_path, monkeypatch):
    (tmp_path / "deep" / "down").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "down")
    monkeypatch.chdir(tmp_path)
    write_dataset(replace(predictions, backgrounds=(Path("photos/a.png"),)), "link/o.csv")
    for name in ("deep", "photos"):
        shutil.move(name, f"moved/{name}")
    assert all(image.is_file() for image in read_dataset("moved/deep/down/o.csv").images())


@each_format
def test_only_formats_that_need_a_size_need_the_images(read, tmp_path, format):
    data = read({"x.csv": "image,x,y\ngone.png,3,4\n"})
    if format in ("tps", "yolo"):
        with pytest.raises(LineamentError, match=r"x\.csv:2.*gone\.png"):
            write_dataset(data, tmp_path / TARGETS[format], format)
        data = replace(data, sizes={tmp_path / "gone.png": (10, 10)})
    write_dataset(data, tmp_path / TARGETS[format], format)
    assert (tmp_path / TARGETS[format]).exists()


def test_the_suffix_names_the_format(predictions, tmp_path):
    assert [format_for(n) for n in ("a.TPS", "a.yml", "a.xml", "a.json", "a.jsonl")] == [
        "tps",
        "yolo",
        "dlib",
        "coco",
        None,
    ]
    for name, format in (("out", None), ("o.xml", "cvat"), ("o.xml", "coco")):
        with pytest.raises(LineamentError, match=r"--to|End its name"):
            write_dataset(predictions, tmp_path / name, format)


@pytest.mark.parametrize(
    ("name", "objects", "points", "layout"),
    [
        ("300w/indoor", 233, 68, "face-68"),
        ("bioid", 1520, 20, "bioid-20"),
        ("lfw", 5830, 10, "lfw-10"),
        ("wings", 58, 12, "custom"),
        ("formats/coco", 2, 68, "face-68"),
        ("formats/dlib", 25, 68, "face-68"),
        ("formats/cvat", 2, 5, "custom"),
        ("formats/labelme", 2, 3, "custom"),
        ("formats/deeplabcut", 2, 5, "custom"),
        ("formats/yolo/two_values", 1, 3, "custom"),
        ("formats/yolo/three_values", 1, 3, "custom"),
    ],
)
def test_real_files_are_read(data_folder, name, objects, points, layout):
    data = read_dataset(data_folder / name, skip_absent=True)
    assert (data.points.shape, data.layout.name) == ((objects, points, 2), layout)


def test_labels_and_images_are_inputs_but_a_model_beside_them_is_not(read, samples, tmp_path):
    data = read(samples["pts"] | {"model.safetensors": "weights"})
    names = "a.pts", "boxes.csv", "b.png", "model.safetensors", "absent.csv"
    assert [tmp_path / name in input_files(data) for name in names] == [True, True, True, False, False]
