import pytest
from streams import count_up

from lineament import LineamentError
from lineament.compute.processes import ordered_streams, process_limit


def test_messages_are_received_in_order_however_they_arrive(tmp_path):
    items, received, arrived = (
        [(3, tmp_path / "done", None), (2, None, None), (4, None, tmp_path / "done")],
        [],
        [],
    )
    ordered_streams(count_up, items, lambda *pair: received.append(pair), arrived.append, 2)
    assert received == [(item, i) for item in items for i in range(item[0])]
    assert arrived[:2] == [0, 1] and len(arrived) == 9


def test_a_worker_that_dies_gives_one_line():
    with pytest.raises(LineamentError, match="died"):
        ordered_streams(count_up, [(-1, None, None)], print, print, 1)


def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert (process_limit(8), process_limit(128)) == (8, 61)
