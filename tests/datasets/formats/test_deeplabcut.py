import numpy as np
import pytest

TABLE = """scorer,,,me,me,me,me,me,me
individuals,,,ann,ann,bob,bob,single,single
bodyparts,,,nose,nose,nose,nose,lamp,lamp
coords,,,x,y,x,y,x,y
labeled-data,{0},c.png,1,2,3,4,9,9
labeled-data,{0},d.png,,,5,6,9,9
"""


@pytest.mark.parametrize(("name", "clips"), [("", 2), ("labeled-data/one", 1)])
def test_each_animal_of_each_clip_is_an_object(read, name, clips):
    files = {"config.yaml": "multianimalbodyparts:\n- nose\n"}
    for clip in ("one", "two"):
        files[f"labeled-data/{clip}/CollectedData_me.csv"] = TABLE.format(clip)
        files |= {f"labeled-data/{clip}/{image}.png": (9, 9) for image in "cd"}
    data = read(files, name)
    assert data.points.tolist() == [[[1, 2]], [[3, 4]], [[5, 6]]] * clips
    assert [a.labels["individual"] for a in data.annotations] == ["ann", "bob", "bob"] * clips
    assert sum(image.is_file() for image in data.images()) == 2 * clips


def test_columns_are_found_by_their_headers_and_scorers_are_merged(read):
    header = "scorer,ann,ann,ann,ann,bob,bob\nbodyparts,ear,tail,ear,tail,ear,ear\ncoords,y,y,x,x,x,y\n"
    data = read({"x.csv": header + "a.png,2,4,1,3,3,6\nb.png,,,,,7,8\n"})
    assert data.layout.names == ("ear", "tail")
    np.testing.assert_array_equal(data.points, [[[2, 4], [3, 4]], [[7, 8], [np.nan] * 2]])
    assert "x.csv:4: took the mean" in data.notes[0]


def test_unlikely_predictions_are_no_labels(read):
    text = "scorer,net,net,net\nbodyparts,ear,ear,ear\ncoords,x,y,likelihood\na.png,1,2,0.99\nb.png,3,4,0.1\n"
    data = read({"x.csv": text})
    np.testing.assert_array_equal(data.points, [[[1, 2]]])
    assert [image.name for image in data.unconfirmed] == ["b.png"]
