import os
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import simrec
from simrec.analysis.study import TABLES


def test_a_cluster_that_loses_a_worker_gives_the_local_results(run, tiny, tmp_path):
    class Mine(simrec.Agent):
        def serve(self, requests):
            return requests.best(self.rng.random((len(requests), len(requests.catalogue))))

    arms = {"als": {"agent": "als"}, "fed": {"agent": "als", "learns_from": "mine"}, "mine": {"agent": Mine}}
    content, killed = tiny(arms=arms, seeds=3), []
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--no-nanny",
        ]
        command += [
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        workers = [
            subprocess.Popen(
                [*command, "--name", name], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL
            )
            for name in "01"
        ]

        def kill_one_at_work():
            while not killed and workers[1].poll() is None:
                busy = [
                    it
                    for it in list(cluster.scheduler.workers.values())
                    if it.processing and str(it.name) == "0"
                ]
                if busy and any((tmp_path / "run").glob("work/*/arm-*.json")):
                    workers[0].kill()
                    killed.append(not (tmp_path / "run/run.json").exists())
                time.sleep(0.005)

        try:
            client.wait_for_workers(2, timeout=120)
            threading.Thread(target=kill_one_at_work, daemon=True).start()
            remote = run(content, tmp_path / "run", workers=None, cluster=cluster.scheduler_address)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    local = run(content)
    assert killed == [True]
    assert not remote.info["failures"]
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(remote, name), getattr(local, name))
    pd.testing.assert_frame_equal(remote.events("fed", 2), local.events("fed", 2))


def test_an_address_that_makes_no_sense_is_refused_before_a_folder_is_made(run, tiny, tmp_path):
    with pytest.raises(simrec.InputError, match="No dask scheduler"):
        run(tiny("random"), tmp_path / "run", workers=None, cluster="carrier-pigeon://127.0.0.1:1")
    assert not (tmp_path / "run").exists()
