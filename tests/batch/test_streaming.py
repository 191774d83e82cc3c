import itertools
import os
import threading
from pathlib import Path

import numpy as np
import pytest

import lineament
from lineament import LineamentError, detect_many
from lineament.batch.workers import useful_processes


def sources(inputs):
    return [result.source for result in detect_many(inputs, max_faces=0)]


def test_every_image_of_a_folder_gets_a_result_in_order_and_bad_ones_are_named(photos):
    results = list(detect_many("photos"))
    assert [(r.source, None if r.error else len(r.faces)) for r in results] == list(photos.items())
    assert all(r.source in r.error and r.faces == [] for r in results if r.error)
    assert [r.status for r in results[2:5]] == ["ok", "no_face", "error"]


@pytest.mark.parametrize("where", [{}, {"processes": 2}])
def test_real_photographs_get_the_faces_that_detect_finds(data_folder, monkeypatch, where):
    monkeypatch.setenv("LINEAMENT_THREADS", "3")
    paths = sorted((data_folder / "300w/indoor").glob("*.jpg"))[:20]
    for path, result in zip(paths, detect_many(paths, "fast", min_size=60, **where), strict=True):
        assert result.source is path
        expected = lineament.load("fast").detect(path, min_size=60)
        np.testing.assert_array_equal([f.points for f in result.faces], [f.points for f in expected])


def test_patterns_match_each_image_once(photos):
    assert sources("photos/**") == list(photos)
    assert sources("**/a.jpg") == ["photos/a.jpg", "photos/trip/a.jpg"]
    assert sources(Path("photos/t*")) == [Path("photos/text.jpg"), Path("photos/trip/a.jpg")]


def test_brackets_in_a_name_that_exists_are_not_a_pattern(photos):
    Path("photos/trip").rename("trip [2020]")
    assert sources(["trip [2020]", "trip [2020]/*.jpg", "trip [2020]/a.jpg"]) == ["trip [2020]/a.jpg"] * 3


def test_an_input_that_stands_for_nothing_is_an_error_result(photos):
    Path("void").mkdir()
    inputs = ["void", "*.gif", "gone.jpg", "photos/notes.txt", "", 7]
    assert [(r.source, r.status) for r in detect_many(inputs)] == [(item, "error") for item in inputs]


def test_links_are_followed_but_not_in_circles_and_pipes_are_left_alone(photos):
    Path("links").mkdir()
    for name, target in {"broken.jpg": "gone", "self": ".", "trip": "../photos/trip"}.items():
        Path("links", name).symlink_to(target)
    os.mkfifo("links/pipe.jpg")
    assert sources("links") == sources("links/**/*.jpg") == ["links/broken.jpg", "links/trip/a.jpg"]


def test_images_in_memory_count_even_when_a_generator_reuses_them(portrait, photos):
    def frames():
        buffer = np.empty_like(portrait)
        for image in (0, portrait, 0):
            buffer[:] = image
            yield buffer
        with portrait.copy() as picture:
            yield picture
        yield Path("photos/a.jpg").read_bytes()

    assert [len(result.faces) for result in detect_many(frames())] == [0, 1, 0, 1, 1]
    assert [len(result.faces) for result in detect_many(np.asarray(portrait))] == [1]


def test_an_endless_input_is_read_only_a_little_ahead(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "2")
    taken = itertools.count()
    results = detect_many(np.zeros((2, 2)) for _ in taken)
    assert len(list(itertools.islice(results, 100))) == 100
    assert next(taken) < 130


def test_every_thread_works_at_once(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "3")
    meeting = threading.Barrier(3, timeout=60)
    model = lineament.load().with_detector(lambda _: [] * meeting.wait())
    assert [result.status for result in detect_many(np.zeros((6, 9, 9, 3)), model)] == ["no_face"] * 6


def test_processes_are_for_large_batches_on_many_cores(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "16")
    assert [useful_processes(images) for images in (1, 500, 2000, 10**6)] == [0, 0, 10, 16]
    monkeypatch.setenv("LINEAMENT_THREADS", "2")
    assert useful_processes(10**6) == 0


@pytest.mark.parametrize("option", [{"min_size": 2}, {"max_faces": -1}, {"model": "gone"}, {"processes": -1}])
def test_a_bad_option_is_refused_at_the_call(option):
    with pytest.raises(LineamentError, match=next(iter(option))):
        detect_many([], **option)


def test_progress_counts_the_images(photos, capsys, monkeypatch):
    monkeypatch.setattr("lineament.core.progress._LOG_SECONDS", 0)
    list(detect_many("photos", progress=True))
    assert "8 of 8 images" in capsys.readouterr().err
