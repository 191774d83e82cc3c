"""The bundled recipes of both papers, on a plain folder of photographs and .pts files."""

import shutil

import numpy as np
import pytest

import lineament
from lineament.shapes.metrics import point_errors
from lineament.training.recipe import read_recipe


@pytest.mark.parametrize(("name", "brief"), [("cfc", {}), ("esr", {"ferns": 100, "positions": 100})])
def test_a_model_from_a_folder_without_boxes_finds_new_faces(data_folder, tmp_path, name, brief):
    faces = lineament.read_dataset(data_folder / "bioid")
    for i, annotation in enumerate(faces.annotations[::19]):
        shutil.copy(annotation.image, tmp_path / f"{i}.jpg")
        rows = "\n".join(f"{x + 1} {y + 1}" for x, y in annotation.points)
        (tmp_path / f"{i}.pts").write_text(f"version: 1\nn_points: 20\n{{\n{rows}\n}}\n")
    crop, stage = read_recipe(name)[1]["stages"]
    recipe = {"base": name, "confidence": {"samples": 1}, "stages": [crop, stage | brief]}
    lineament.train(tmp_path, recipe, progress=False).save(tmp_path / "model")
    model, new = lineament.load(tmp_path / "model"), faces.subset(range(9, len(faces), 76))
    points = np.array([model.detect(a.image)[0].points for a in new.annotations])
    assert np.median(point_errors(points, new.points, new.layout, "eye_centres").mean(1)) < 0.06
