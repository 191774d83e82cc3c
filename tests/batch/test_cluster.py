"""A real scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import distributed
import numpy as np
import pytest

import lineament
from lineament import LineamentError, detect_many
from lineament.batch import detect_to_file

WORKER = """
import asyncio, sys, distributed
async def main():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()
asyncio.run(main())
"""


@pytest.fixture
def cluster(portrait, tmp_path_factory):
    options = {"n_workers": 0, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as local, local.get_client() as client:
        command = [sys.executable, "-c", WORKER, local.scheduler_address]
        workers = [subprocess.Popen(command, cwd=tmp_path_factory.mktemp("worker")) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_rows_of_a_local_run(cluster, photos, portrait):
    address, client, workers = cluster
    inputs = [*photos, np.asarray(portrait), "gone.jpg"] * 12

    def summary(result):
        return id(result.source), result.error, [face.points.tolist() for face in result.faces]

    def killing():
        for number, item in enumerate(inputs):
            if number == 80:  # past the first chunks' results, with later ones under way
                assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
                workers[0].kill()
            yield item

    assert list(map(summary, detect_many(killing(), scheduler=address))) == list(
        map(summary, detect_many(inputs))
    )
    assert len(client.nthreads()) == 1

    detect_to_file("photos", "far.csv", draw="far", scheduler=address)
    detect_to_file("photos", "near.csv", draw="near")
    assert Path("far.csv").read_text() == Path("near.csv").read_text()
    assert Path("far/trip/a.jpg").read_bytes() == Path("near/trip/a.jpg").read_bytes()
    [plugins] = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not [name for name in plugins if "lineament" in name]


def test_each_worker_gets_the_model_once_and_must_see_the_images(cluster, photos, tmp_path):
    def arrive():
        with (tmp_path / "arrivals").open("a") as log:
            print(os.getpid(), file=log)
        return lambda _: []

    class Detector:
        __call__ = None

        def __reduce__(self):
            return arrive, ()

    address, _, workers = cluster
    model = lineament.load().with_detector(Detector())
    assert len(list(detect_many(["photos"] * 10, model, scheduler=address))) == 80
    assert sorted(map(int, (tmp_path / "arrivals").read_text().split())) == sorted(w.pid for w in workers)

    # Like a local disk, an open file's path means something else in another process.
    with Path("photos/a.jpg").open("rb") as file:
        os.dup2(file.fileno(), 200)
        with pytest.raises(LineamentError, match="A worker cannot see /dev/fd/200"):
            list(detect_many("/dev/fd/200", scheduler=address))
        os.close(200)


def test_a_scheduler_that_does_not_answer_costs_no_earlier_result(photos, monkeypatch):
    monkeypatch.setattr("lineament.batch.cluster._PATIENCE", 0.3)
    Path("a.csv").write_text("earlier")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(LineamentError, match=f"Cannot reach a Dask scheduler at {address}"):
            detect_to_file("photos", "a.csv", scheduler=address, overwrite=True)
    assert Path("a.csv").read_text() == "earlier"


@pytest.mark.parametrize("address", ["", "foo://x:1", "x:port", "x", "x:99999", "tls://x:1"])
def test_a_malformed_address_is_refused(address, monkeypatch):
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: pytest.fail("It tried to connect."))
    with pytest.raises(LineamentError, match="address"):
        list(detect_many([], scheduler=address))
