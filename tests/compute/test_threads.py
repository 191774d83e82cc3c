import io
import itertools
import os
import threading
import time

import pytest
from loky.backend import context

from lineament import LineamentError
from lineament.compute.threads import ordered_map, shared_map, thread_count


def test_the_environment_sets_the_number_of_threads(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "13")
    assert thread_count() == 13
    monkeypatch.setenv("LINEAMENT_THREADS", "")
    assert thread_count() >= 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_container_s_quota_limits_the_threads(monkeypatch, files, expected):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in files.items()}
    with monkeypatch.context() as patch:
        patch.delenv("LINEAMENT_THREADS", raising=False)
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
        patch.setattr(os.path, "exists", files.__contains__)
        patch.setattr(context, "open", lambda path: io.StringIO(files[path]), raising=False)
        assert thread_count() == expected


@pytest.mark.parametrize("setting", ["0", "-1", "1.5", "all", "²"])
def test_a_bad_number_of_threads_is_shown(monkeypatch, setting):
    monkeypatch.setenv("LINEAMENT_THREADS", setting)
    with pytest.raises(LineamentError, match=f"LINEAMENT_THREADS is '{setting}'"):
        thread_count()


def test_results_keep_their_order_when_work_ends_in_reverse(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "3")
    done = [threading.Event() for _ in range(4)]
    done[3].set()

    def work(i):
        assert done[i + 1].wait(60)
        done[i].set()
        return i

    assert list(ordered_map(work, range(3))) == [0, 1, 2]


@pytest.mark.parametrize("ahead", [0, 20])
def test_it_takes_only_a_few_items_ahead_and_stops_with_its_reader(monkeypatch, ahead):
    monkeypatch.setenv("LINEAMENT_THREADS", "2")
    before, items = set(threading.enumerate()), itertools.count()
    results = ordered_map(str, items, ahead)
    assert [next(results) for _ in range(3)] == ["0", "1", "2"]
    results.close()
    assert ahead <= next(items) <= ahead + 8
    assert set(threading.enumerate()) <= before


def test_a_failure_arrives_after_the_results_before_it():
    results = ordered_map(lambda x: 6 // x, [3, 2, 0, 1])
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_the_parts_of_a_call_run_at_once_and_keep_their_order(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "3")
    together = threading.Barrier(3, timeout=60)
    assert shared_map(lambda i: (together.wait(), i)[1], range(6)) == list(range(6))


def test_a_worker_does_the_parts_of_its_call_itself(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "3")

    def threads(_):
        return set(shared_map(lambda _: (time.sleep(0.002), threading.get_ident())[1], range(9)))

    assert list(map(len, ordered_map(threads, range(4)))) == [1] * 4


def test_a_failure_in_a_helper_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", "2")
    together = threading.Barrier(2, timeout=60)

    def work(_):
        together.wait()
        return 1 / (threading.current_thread() is threading.main_thread())

    with pytest.raises(ZeroDivisionError):
        shared_map(work, range(2))
