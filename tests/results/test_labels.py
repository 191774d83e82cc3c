import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from PIL import Image

from lineament import Layout, LineamentError, detect_to_file, read_dataset
from lineament.detection.detector import WholeImage
from lineament.results.labels import Specimens, write_labels

WHOLE = SimpleNamespace(layout=Layout.numbered(2), detector=WholeImage())
FOUND = SimpleNamespace(layout=Layout.numbered(2), detector=None)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Label files from each image's scores."""
    monkeypatch.chdir(tmp_path)

    def write(scores, model, name="o.tps", specimens=None, face=None):
        face = face or {"points": [[1, 2], [3, 4]]}
        with (tmp_path / "rows").open("w") as rows:
            for image, own in scores.items():
                Image.new("L", (60, 50)).save(image)
                faces = [{**face, "box": [0, 0, 50, 50], "score": score} for score in own]
                print(json.dumps({"source": image, "error": None, "faces": faces}), file=rows)
        notes = write_labels(
            tmp_path / "rows", model, tmp_path / name, name[2:], False, specimens or Specimens()
        )
        return read_dataset(name), " ".join(notes)

    return write


def test_a_blank_picture_is_no_specimen_and_no_record(write, tmp_path):
    data, notes = write({"good.png": [0.9], "blank.png": [0.01]}, WHOLE)
    assert [a.labels for a in data.annotations] == [{"id": "good"}]
    assert "blank" not in (tmp_path / "o.tps").read_text()
    assert "Left out the results with a score under 0.5: blank.png" in notes


def test_a_least_score_of_the_users_own_decides_instead(write):
    assert len(write({"hard.png": [0.2]}, WHOLE, specimens=Specimens(keep_doubtful=True))[0]) == 1


def test_what_a_detector_found_is_kept_but_named_and_what_it_missed_is_no_sure_background(write):
    data, notes = write({"a.png": [0.9, 0.2], "b.png": []}, FOUND, "o.csv")
    assert (len(data), [image.name for image in data.unconfirmed]) == (2, ["b.png"])
    assert "Check the results with a score under 0.5: a.png" in notes


def test_id_and_scale_come_from_the_input_before_the_option(write, tmp_path):
    (tmp_path / "in.tps").write_text(
        "LM=0\nIMAGE=a.png\nID=fly 7\nSCALE=0,02\nLM=0\nIMAGE=b.png\nID=c\nLM=0\nIMAGE=d.png\nID=8\nSCALE=3"
    )
    specimens = Specimens()
    assert specimens.take(["in.tps", "c.png"], 0.5) == [*(str(tmp_path / f"{n}.png") for n in "abd"), "c.png"]
    data, notes = write(
        {"a.png": [1], "b.png": [1], "c.png": [1], "d.png": [1, 1]}, FOUND, "o.tps", specimens
    )
    assert [(a.labels["id"], a.labels["scale"]) for a in data.annotations] == [
        ("fly 7", "0.02"),
        ("c", "0.5"),
        ("c_2", "0.5"),
        ("d", "3"),
        ("d_2", "3"),
    ]
    assert "new IDs where an image has several objects or records: d.png" in notes


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf])
def test_a_scale_is_a_length(scale):
    with pytest.raises(LineamentError, match="length of a pixel"):
        Specimens().take([], scale)


@pytest.mark.parametrize("name", ["o.tps", "o.csv"])
def test_a_mesh_keeps_its_depth(write, name):
    points = np.random.default_rng(0).uniform(1, 49, (478, 3)).round(3)
    model = SimpleNamespace(layout=replace(Layout.numbered(478), dimensions=3), detector=None)
    face = {"points": points[:, :2].tolist(), "z": points[:, 2].tolist()}
    np.testing.assert_allclose(write({"a.png": [1]}, model, name, face=face)[0].points, [points], atol=1e-4)


def test_a_list_of_specimens_is_digitised_but_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.open(Path(matplotlib.get_data_path(), "sample_data/grace_hopper.jpg")).reduce(3).save("a.jpg")
    Path("in.tps").write_text("LM=0\nIMAGE=a.jpg\nID=17\n")
    detect_to_file("in.tps", "out.tps", scale=0.25)
    assert read_dataset("out.tps").annotations[0].labels == {"id": "17", "scale": "0.25"}
    with pytest.raises(LineamentError, match="is an input"):
        detect_to_file("in.tps", "in.tps", overwrite=True)
