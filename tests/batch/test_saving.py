import csv
import json
import os
from copy import copy
from pathlib import Path

import numpy as np
import pytest
from heads import HEAD, head
from PIL import Image

import lineament
from lineament import LineamentError
from lineament.batch import detect_to_file
from lineament.batch.job import Job
from lineament.datasets.io import WRITABLE_FORMATS


def contents(folder="."):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def rows(path):
    return json.loads(Path(path).read_text())


def test_each_image_gets_one_row_however_often_it_is_named(photos):
    summary = detect_to_file(["photos", "./photos/a.jpg", "photos/*.png"], "out/faces.json")
    assert (summary.ok, summary.no_face, summary.error) == (4, 1, 3)
    assert [row["source"] for row in rows("out/faces.json")] == list(photos)
    [face] = rows("out/faces.json")[1]["faces"]
    np.testing.assert_allclose(face["points"], lineament.detect("photos/a.jpg")[0].points, atol=1e-3)
    assert list(contents("out")) == ["out/faces.json"]


@pytest.mark.parametrize("scale", [2.5e-7, 40])
def test_a_table_gives_points_in_real_units_without_losing_digits(photos, scale):
    for name in ("out.json", "out.csv"):
        detect_to_file("photos/a.jpg", name, scale=scale)
    points = lineament.detect("photos/a.jpg")[0].points
    np.testing.assert_allclose(np.divide(rows("out.json")[0]["faces"][0]["scaled"], scale), points, atol=1e-3)
    [row] = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert float(row["chin_y_scaled"]) / scale == pytest.approx(float(row["chin_y"]), abs=2e-3)
    with pytest.raises(LineamentError, match="scale"):
        detect_to_file("photos", "out.csv", scale=2 * scale, resume=True)


def test_pictures_mirror_the_folders_and_equal_stems_stay_apart(photos, portrait):
    portrait.save("photos/a.webp"), portrait.save("photos/a.webp.jpg")
    detect_to_file("photos", "faces.json", draw="drawn", crops="crops", crop_style="arcface")
    names = ["=é 顔.JPG", "a.jpg", "a.png", "a.webp.jpg", "trip/a.jpg"]
    assert set(contents("drawn")) == {f"drawn/{name}" for name in (*names, "a.webp.jpg.jpg", "black.png")}
    assert set(contents("crops")) == {f"crops/{n}_0.png" for n in (*names, "a.webp")} | {"crops/a.png_1.png"}
    assert [face["crop"] for face in rows("faces.json")[2]["faces"]] == [
        "crops/a.png_0.png",
        "crops/a.png_1.png",
    ]
    faces = lineament.detect("photos/a.png")
    np.testing.assert_array_equal(Image.open("drawn/a.png"), lineament.draw("photos/a.png", faces))
    np.testing.assert_array_equal(Image.open("crops/a.png_1.png"), faces[1].align("photos/a.png", "arcface"))


@pytest.mark.parametrize("inputs", ["photos", "photos/**/*.*"])
def test_pictures_inside_the_input_folder_are_not_read_back(photos, inputs):
    for _ in range(2):
        detect_to_file(inputs, "faces.json", draw="photos/drawn", overwrite=True)
    assert [row["source"] for row in rows("faces.json")] == list(photos)


@pytest.mark.parametrize(
    "again", [{"out": "a.csv"}, {"draw": "d"}, {"crops": "c"}, {"draw": "d", "resume": True}]
)
def test_earlier_results_are_replaced_only_on_request(photos, again):
    detect_to_file("photos/a.png", "a.csv", draw="d", crops="c")
    before = contents()
    with pytest.raises(LineamentError, match=r"exists.*--overwrite"):
        detect_to_file("photos", **{"out": "b.csv"} | again)
    assert contents() == before


def test_overwriting_removes_crops_of_faces_that_are_no_longer_found(photos):
    detect_to_file("photos/a.png", "a.csv", crops="c")
    detect_to_file("photos/a.png", "a.csv", crops="c", max_faces=1, overwrite=True)
    assert list(contents("c")) == ["c/a.png_0.png"]


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ("photos", {"draw": "photos"}),
        ("photos", {"crops": "./photos/"}),
        ("photos/a.jpg", {"draw": "photos"}),
        ("photos/a.jpg", {"draw": "linked"}),
        (["photos/a.jpg", "photos/trip/a.jpg"], {"draw": "photos/trip"}),
        (["photos/a.jpg", "photos/a.jpg_0.png"], {"crops": "photos"}),
        ("photos/a.jpg", {"out": "linked/a.csv"}),
        ("photos/a.jpg", {"out": "photos/a.jpg", "format": "json"}),
    ],
)
def test_an_input_is_never_overwritten(photos, inputs, options):
    Path("linked").mkdir()
    for name in ("linked/a.jpg", "linked/a.csv", "photos/a.jpg_0.png"):
        os.link("photos/a.jpg", name)
    before = contents()
    with pytest.raises(LineamentError, match="is an input"):
        detect_to_file(inputs, **{"out": "a.csv"} | options, overwrite=True)
    assert contents() == before


def test_each_face_of_a_3d_model_gets_an_obj_file(photos, monkeypatch):
    model, turned = copy(lineament.load("fast")), head(40)
    object.__setattr__(model, "layout", HEAD)
    monkeypatch.setattr(Job, "checked", lambda model, *_, **__: Job(model))
    for call in ("detect", "predict"):
        monkeypatch.setattr(lineament.Model, call, lambda *_: [turned])
    detect_to_file("photos/a.jpg", "a.json", model, obj="surfaces")
    turned.save_obj("expected.obj")
    assert rows("a.json")[0]["faces"][0]["obj"] == "surfaces/a.jpg_0.obj"
    assert contents("surfaces") == {"surfaces/a.jpg_0.obj": Path("expected.obj").read_bytes()}
    with pytest.raises(LineamentError, match="exists"):
        detect_to_file("photos/a.jpg", "b.json", model, obj="surfaces")


def test_a_name_too_long_for_its_crop_fails_alone(photos):
    Path("photos/a.jpg").rename(f"photos/{'a' * 250}.jpg")
    assert detect_to_file("photos", "a.json", crops="c").error == 4


def test_resuming_a_finished_table_adds_only_new_images_under_any_spelling(photos, portrait):
    Path("photos/a.jpg").rename(os.fsdecode(b"photos/caf\xe9.jpg"))
    detect_to_file("photos", "a.json", draw="d")
    before = rows("a.json")
    portrait.save("photos/0.jpg")
    summary = detect_to_file(Path("photos").absolute(), "a.json", draw="d", resume=True)
    assert rows("a.json")[:-1] == before
    assert rows("a.json")[-1]["source"].endswith("0.jpg")
    assert (summary.ok, summary.error) == (5, 3)


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_a_finished_table_is_not_resumed_in_another_way(photos, suffix):
    def boxes(side):
        return lineament.load().with_detector(lambda _: [(0, 0, side, side)])

    detect_to_file("photos/a.jpg", out := f"a.{suffix}", boxes(50))
    before = contents()
    others = [
        ("model", "fast"),
        ("detector", boxes(60)),
        ("min_size", 40),
        ("min_score", 0.5),
        ("all_rotations", True),
    ]
    for name, value in others:
        with pytest.raises(LineamentError, match=f"started with {name}"):
            detect_to_file(
                "photos", out, **{"model": boxes(50), name.replace("detector", "model"): value}, resume=True
            )
    assert contents() == before
    assert detect_to_file("photos", out, boxes(50), resume=True).ok == 5


def test_a_table_about_other_paths_is_not_resumed(photos, monkeypatch):
    detect_to_file("photos", "a.json")
    before = rows("a.json")
    monkeypatch.chdir("photos")
    with pytest.raises(LineamentError, match="other files"):
        detect_to_file(".", "../a.json", resume=True)
    assert rows("../a.json") == before


@pytest.mark.parametrize("format", WRITABLE_FORMATS)
def test_predictions_are_read_back_from_every_label_format(photos, format):
    out = {"dlib": "p.xml", "coco": "p.json", "csv": "p.csv", "tps": "p.tps"}.get(format, "p")
    assert detect_to_file("photos", f"labels/{out}", to=format).error == 3
    assert os.listdir("labels") == [out]  # noqa: PTH208
    expected = [face.points for result in lineament.detect_many("photos") for face in result.faces]
    data = lineament.read_dataset(f"labels/{out}")
    assert all(annotation.image.is_file() for annotation in data.annotations)
    distances = abs(data.points[:, None] - expected).max((2, 3))
    assert distances.shape == (5, 5)
    assert distances.min(0).max() <= (0.501 if format == "dlib" else 0.01)
    assert len(data.backgrounds) == len(data.unconfirmed) == (format not in ("tps", "yolo"))


def test_a_label_file_that_may_have_been_corrected_is_kept(photos):
    Path("photos/a.jpg").rename("photos/two\nlines.jpg")
    assert detect_to_file("photos", "p.tps").error == 4
    assert len(lineament.read_dataset("p.tps")) == 4
    for options in ({}, {"resume": True}):
        with pytest.raises(LineamentError, match="exists"):
            detect_to_file("photos", "p.tps", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "a.xlsx"}, "parquet.*tps"),
        ({"out": "a.csv", "to": "tps"}, r"\.tps"),
        ({"out": None, "to": "tps"}, "--out"),
        ({"out": None, "resume": True}, "--out"),
        ({"out": None, "format": "parquet"}, "--out"),
        ({"out": "photos/a.jpg/a.csv"}, "Cannot write"),
        ({"resume": True, "overwrite": True}, "Give one"),
        ({"crops": "c", "crop_style": "oval"}, "oval"),
        ({"obj": "c"}, "mesh"),
        ({"min_score": 2}, "0 to 1"),
        ({"crops": "c", "draw": "c"}, "a folder each"),
        ({"draw": "photos/notes.txt"}, "is a file"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(photos, options, message):
    before = contents()
    with pytest.raises(LineamentError, match=message):
        detect_to_file("photos", **{"out": "a.csv"} | options)
    assert contents() == before
