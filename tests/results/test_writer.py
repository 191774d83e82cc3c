import csv
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest
from heads import HEAD, head

from lineament import Face, Layout, LineamentError
from lineament.core.face_names import mean_face
from lineament.core.files import mark_of
from lineament.core.layouts import FACE_68
from lineament.results import FORMATS, Columns, encoding_for, open_table

FIELDS = {"source": str, "time": float, "status": str, "settings": str}
PAIR = Layout(("tip", "=base"))
NAMES = ["=1+1.jpg", "'=a", "'b", 'nan, "é" 顔', "two\nlines]}]}", "-x", "<script>"]
every_format = pytest.mark.parametrize("format", FORMATS)


def face(x):
    points = np.float32([[x, 2.125], [np.nan, np.nan]])
    return Face(points, (0, 1, 2, 3.5), 0.75, np.float32([0.5, 0]), PAIR, track_id=x, fit_score=0.875)


RECORDS = [
    ((name, i / 4 or None, "ok", "a=1"), [face(i + k) for k in range(i % 3)]) for i, name in enumerate(NAMES)
]


def opened(path, layout=PAIR, **options):
    return open_table(path, encoding_for(path)(FIELDS, Columns(layout, tracked=True)), **options)


def write(path, records=RECORDS, layout=PAIR, resume=False, **options):
    """Adds the records that the file lacks, and gives the sources that it had."""
    earlier = {}
    seen = (lambda row: earlier.setdefault(row["source"])) if resume else None
    with opened(path, layout, resume=seen, **options) as table:
        for record in records:
            if record[0][0] not in earlier:
                table.write(*record)
                table.flush()
    return list(earlier)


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
    assert rows(path)[0] == {"source": NAMES[0], "time": None, "status": "ok", "settings": "a=1", "faces": []}
    expected = {"track_id": 1, "box": [0, 1, 2, 3.5], "score": 0.75, "point_scores": [0.5, 0]}
    expected |= {"detector_score": None, "fit_score": 0.875}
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
        for key in ("source", "status", "settings"):
            assert text.pop(key).lstrip("'") == typed.pop(key).lstrip("'")
        assert [float(cell) if cell else None for cell in text.values()] == list(typed.values())


def test_faces_get_their_head_pose(tmp_path):
    points = np.float32(mean_face()[:, :2] @ [[80, 20], [-20, 80]])
    turned = replace(face(0), points=points, point_scores=np.ones(68, np.float32), layout=FACE_68)
    write(path := tmp_path / "a.json", [(("a", 0, "", ""), [turned])], FACE_68)
    assert rows(path)[0]["faces"][0]["pose"] == pytest.approx(turned.pose._asdict(), abs=1e-3)


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
def test_a_3d_face_gets_its_depths_and_what_is_visible(tmp_path, format):
    turned = head(70, 10)
    write(path := tmp_path / f"a.{format}", [(("a", 0, "", ""), [turned]), (("b", 0, "", ""), [])], HEAD)
    if format == "json":
        [face] = rows(path)[0]["faces"]
        table, yaw = np.column_stack([face["points"], face["z"], face["visible"]]), face["pose"]["yaw"]
    else:
        row = {key.lstrip("'"): cell for key, cell in rows(path)[0].items()}
        table = [[float(row[f"{name}_{end}"]) for end in ("x", "y", "z", "visible")] for name in HEAD.names]
        yaw = float(row["yaw"])
    np.testing.assert_allclose(table, np.column_stack([turned.points_3d, turned.visible]), atol=1e-3)
    assert yaw == pytest.approx(70, abs=0.01) and not turned.visible.all()
    assert write(path, [], HEAD, resume=True) == ["a", "b"]


@every_format
def test_a_file_cut_anywhere_resumes_with_no_record_lost_or_doubled(tmp_path, format):
    write(path := tmp_path / f"a.{format}")
    whole, stream = rows(path), FORMATS[format].stream_path(path)
    with opened(path, overwrite=True) as table:
        for record in RECORDS:
            table.write(*record)
            table.flush()
        data = stream.read_bytes()
    for cut in [*range(0, len(data), 1 if format == "csv" else 7 if path == stream else 61), len(data)]:
        path.unlink()
        stream.write_bytes(data[:cut])
        mark_of(path).touch()
        earlier = write(path, resume=True)
        assert rows(path) == whole
    assert earlier == write(path, resume=True) == NAMES
    assert rows(path) == whole


@every_format
def test_an_interruption_leaves_a_valid_file_with_all_that_was_written(tmp_path, format):
    write(whole := tmp_path / f"whole.{format}")
    with (
        pytest.raises(KeyboardInterrupt),
        opened(tmp_path / f"a.{format}") as t,
    ):
        for record in RECORDS:
            t.write(*record)
        raise KeyboardInterrupt
    assert rows(tmp_path / f"a.{format}") == rows(whole)
    assert mark_of(tmp_path / f"a.{format}").exists() and not mark_of(whole).exists()


@every_format
def test_no_records_make_an_empty_table_unless_the_run_failed(tmp_path, format):
    path = tmp_path / f"a.{format}"
    with pytest.raises(KeyError), opened(path):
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


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_results_with_other_points_are_not_resumed(tmp_path, format):
    write(path := tmp_path / f"a.{format}")
    with pytest.raises(LineamentError, match="Cannot resume"):
        write(path, layout=FACE_68, resume=True)


@every_format
def test_a_second_run_cannot_write_to_the_same_file(tmp_path, format):
    path = tmp_path / f"a.{format}"
    with opened(path), ThreadPoolExecutor(1) as other:
        assert "Another run" in str(other.submit(write, path, resume=True).exception())


@every_format
def test_a_name_that_no_text_file_can_hold_is_written_with_escapes(tmp_path, format):
    write(path := tmp_path / f"a.{format}", [((os.fsdecode(b"caf\xe9\r=1"), 0, "", ""), [])])
    assert rows(path)[0]["source"] == "caf\\udce9\\r=1"


def test_standard_output_gets_json(capsys):
    write(None)
    assert [row["source"] for row in json.loads(capsys.readouterr().out)] == NAMES


def save(path, table, **manner):
    if path.suffix == ".parquet":
        return pyarrow.parquet.write_table(pyarrow.Table.from_pylist(table), path)
    with path.open("w", encoding=manner.pop("encoding", "utf-8"), newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, table[0], **{"lineterminator": "\n"} | manner)
            writer.writeheader()
            return writer.writerows(table)
        file.write(
            json.dumps(table, **manner) if path.suffix == ".json" else "\n".join(map(json.dumps, table))
        )


@every_format
@pytest.mark.parametrize("unfinished", [False, True])
def test_rows_that_were_sorted_or_filtered_are_all_kept_once(tmp_path, format, unfinished):
    write(path := tmp_path / f"a.{format}")
    whole, rng = rows(path), np.random.default_rng(0)
    for _ in range(25):
        edited = [whole[i] for i in rng.permutation(len(whole))[: rng.integers(1, len(whole) + 1)]]
        save(path, edited)
        if unfinished:
            mark_of(path).touch()
        write(path, resume=True)
        after = rows(path)
        assert all(after.count(row) == 1 for row in (*edited, *after))
        assert {row["source"] for row in after} == {row["source"] for row in whole}
        assert unfinished or after[: len(edited)] == edited


@pytest.mark.parametrize("manner", [{"delimiter": ";"}, {"quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig"}])
def test_new_rows_follow_the_manner_in_which_a_spreadsheet_saved_the_table(tmp_path, manner):
    def resave(path):
        mark = "," if "delimiter" in manner else "."
        table = [{k: v if k == "source" else v.replace(".", mark) for k, v in r.items()} for r in rows(path)]
        save(
            path,
            [{"note": ""} | dict(reversed(row.items())) for row in table],
            lineterminator="\r\n",
            **manner,
        )

    write(whole := tmp_path / "whole.csv"), write(path := tmp_path / "a.csv", RECORDS[:3])
    resave(whole), resave(path)
    assert write(path, resume=True) == NAMES[:3]
    assert path.read_bytes().replace(b'"', b"") == whole.read_bytes().replace(b'"', b"")


@pytest.mark.parametrize("indent", [None, 2])
def test_json_that_another_program_laid_out_is_resumed(tmp_path, indent):
    write(whole := tmp_path / "whole.json"), write(path := tmp_path / "a.json", RECORDS[:3])
    save(path, rows(path), indent=indent)
    write(path, resume=True)
    assert rows(path) == rows(whole)


@pytest.mark.parametrize("format", ["csv", "json", "jsonl"])
def test_nothing_is_cut_from_a_table_that_no_run_left_unfinished(tmp_path, format):
    write(path := tmp_path / f"a.{format}", RECORDS[:3])
    path.write_bytes(before := path.read_bytes()[:-20])
    with pytest.raises(LineamentError, match="Cannot resume"):
        write(path, resume=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@every_format
def test_a_private_table_stays_private(tmp_path, format):
    (path := tmp_path / f"a.{format}").touch(0o600)
    for options in ({"overwrite": True}, {"resume": lambda _: None}):
        with opened(path, **options) as table:
            table.write(*RECORDS[1])
            assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("a.*")} == {0o600}
        assert path.stat().st_mode & 0o777 == 0o600
