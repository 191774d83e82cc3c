import csv
import json
import os
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest

from lineament import Face, Layout, LineamentError
from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68
from lineament.results import FORMATS, open_table

FIELDS = {"source": str, "time": float}
PAIR = Layout(("tip", "=base"))
NAMES = ["=1+1.jpg", "'=a", "'b", 'nan, "é" 顔', "two\nlines]}]}", "-x", "<script>"]
every_format = pytest.mark.parametrize("format", FORMATS)


def face(x):
    points = np.float32([[x, 2.125], [np.nan, np.nan]])
    return Face(points, (0, 1, 2, 3.5), 0.75, np.float32([0.5, 0]), PAIR, track_id=x)


RECORDS = [((name, i / 4 or None), [face(i + k) for k in range(i % 3)]) for i, name in enumerate(NAMES)]


def write(path, records=RECORDS, layout=PAIR, **options):
    with open_table(path, layout, FIELDS, tracked=True, **options) as table:
        for record in records[len(table.earlier) :]:
            table.write(*record)
            table.flush()
        return table.earlier


def rows(path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return list(csv.DictReader(file))
        return json.load(file) if path.suffix == ".json" else list(map(json.loads, file))


@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_json_has_an_object_for_each_record_and_null_for_a_missing_point(tmp_path, format):
    write(path := tmp_path / f"a.{format}")
    assert [row["source"] for row in rows(path)] == NAMES
    assert rows(path)[0] == {"source": NAMES[0], "time": None, "faces": []}
    expected = {"track_id": 1, "box": [0, 1, 2, 3.5], "score": 0.75, "point_scores": [0.5, 0]}
    assert rows(path)[1]["faces"] == [expected | {"points": [[1, 2.125], [None, None]]}]


def test_parquet_has_a_row_for_each_face_and_for_a_record_without_one(tmp_path):
    write(path := tmp_path / "a.parquet")
    keys = ["source", "faces", "face", "track_id", "tip_x", "=base_x", "tip_score"]
    assert [[row[key] for key in keys] for row in rows(path)[:4]] == [
        [NAMES[0], 0, None, None, None, None, None],
        [NAMES[1], 1, 0, 1, 1, None, 0.5],
        [NAMES[2], 2, 0, 2, 2, None, 0.5],
        [NAMES[2], 2, 1, 3, 3, None, 0.5],
    ]
    assert list(tmp_path.iterdir()) == [path]


def test_csv_holds_the_same_table_with_nothing_that_a_spreadsheet_would_run(tmp_path):
    write(tmp_path / "a.csv"), write(tmp_path / "a.parquet")
    for text, typed in zip(rows(tmp_path / "a.csv"), rows(tmp_path / "a.parquet"), strict=True):
        assert not any(cell.startswith(("=", "-", "+", "@")) for cell in (*text, *text.values()))
        assert text.pop("source").lstrip("'") == typed.pop("source").lstrip("'")
        assert [float(cell) if cell else None for cell in text.values()] == list(typed.values())


def test_faces_get_their_head_pose(tmp_path):
    points = np.float32(mean_face()[:, :2] @ [[80, 20], [-20, 80]])
    turned = replace(face(0), points=points, point_scores=np.ones(68, np.float32), layout=FACE_68)
    write(path := tmp_path / "a.json", [(("a", 0), [turned])], FACE_68)
    assert rows(path)[0]["faces"][0]["pose"] == pytest.approx(turned.pose._asdict(), abs=1e-3)


@every_format
def test_a_file_cut_anywhere_resumes_with_no_record_lost_or_doubled(tmp_path, format):
    write(path := tmp_path / f"a.{format}")
    whole, stream = rows(path), FORMATS[format].stream_path(path)
    with open_table(path, PAIR, FIELDS, tracked=True, overwrite=True) as table:
        for record in RECORDS:
            table.write(*record)
            table.flush()
        data = stream.read_bytes()
    for cut in [*range(0, len(data), 1 if path == stream else 61), len(data)]:
        path.unlink()
        stream.write_bytes(data[:cut])
        earlier = write(path, resume=True)
        assert rows(path) == whole
    assert earlier == write(path, resume=True) == [values for values, _ in RECORDS]
    assert rows(path) == whole


@every_format
def test_an_interruption_leaves_a_valid_file_with_all_that_was_written(tmp_path, format):
    write(whole := tmp_path / f"whole.{format}")
    with (
        pytest.raises(KeyboardInterrupt),
        open_table(tmp_path / f"a.{format}", PAIR, FIELDS, tracked=True) as t,
    ):
        for record in RECORDS:
            t.write(*record)
        raise KeyboardInterrupt
    assert rows(tmp_path / f"a.{format}") == rows(whole)


@every_format
def test_no_records_make_an_empty_table_unless_the_run_failed(tmp_path, format):
    path = tmp_path / f"a.{format}"
    with pytest.raises(KeyError), open_table(path, PAIR, FIELDS):
        raise KeyError
    assert not list(tmp_path.iterdir())
    write(path, [])
    assert rows(path) == []


@every_format
@pytest.mark.parametrize("text", ["my notes", "a,b\n1,2\n", '[\n{"a": 1}\n]\n', '{"source": "a"}\n'])
def test_another_file_is_neither_replaced_nor_resumed_unasked(tmp_path, format, text):
    (path := tmp_path / f"a.{format}").write_text(text)
    with pytest.raises(LineamentError, match="exists"):
        write(path)
    with pytest.raises(LineamentError, match="Cannot resume"):
        write(path, resume=True)
    assert path.read_text() == text
    write(path, overwrite=True)
    assert len(rows(path)) >= len(RECORDS)


@every_format
def test_results_with_other_points_are_not_resumed(tmp_path, format):
    write(path := tmp_path / f"a.{format}")
    with pytest.raises(LineamentError, match="Cannot resume"):
        write(path, layout=FACE_68, resume=True)


@every_format
def test_a_second_run_cannot_write_to_the_same_file(tmp_path, format):
    path = tmp_path / f"a.{format}"
    with open_table(path, PAIR, FIELDS, tracked=True), pytest.raises(LineamentError, match="Another run"):
        write(path, resume=True)


@every_format
def test_a_name_that_no_text_file_can_hold_is_written_with_escapes(tmp_path, format):
    write(path := tmp_path / f"a.{format}", [((os.fsdecode(b"caf\xe9\r=1"), 0), [])])
    assert rows(path)[0]["source"] == "caf\\udce9\\r=1"


def test_standard_output_gets_json(capsys):
    write(None)
    assert [row["source"] for row in json.loads(capsys.readouterr().out)] == NAMES
