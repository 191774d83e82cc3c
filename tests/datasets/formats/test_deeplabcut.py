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
