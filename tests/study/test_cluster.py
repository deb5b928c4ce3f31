import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import simrec
from simrec.analysis.study import TABLES
from simrec.study import cluster as cluster_module
from simrec.study.versions import code_digests, versions

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_cluster_that_loses_a_worker_gives_the_local_results(run, tiny, tmp_path):
    class Mine(simrec.Agent):
        def serve(self, requests):
            return requests.best(self.rng.random((len(requests), len(requests.catalogue))))

    arms = {"als": {"agent": "als"}, "fed": {"agent": "als", "learns_from": "mine"}, "mine": {"agent": Mine}}
    content = tiny(arms=arms, seeds=3)
    killed = []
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


@pytest.fixture
def address():
    """A scheduler with one worker, both in this process."""
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_runs_plugins_listeners_and_trained_agents(run, tiny, address):
    world = {"listeners": 40, "tracks": 200, "mechanisms": {"distrust": {}}}
    plugins = [EXAMPLES / "distrust.py", EXAMPLES / "my_agent.py"]
    first = run(tiny("same_artists", seeds=1, world=world), plugins=plugins, workers=None, cluster=address)
    arm = {"agent": "same_artists", "starts_from": {"run": str(first.folder), "arm": "same_artists"}}
    content = tiny(arms={"again": arm}, seeds=1, world=world)
    remote = run(content, plugins=plugins, workers=None, cluster=address)
    assert not remote.info["failures"]
    pd.testing.assert_frame_equal(remote.daily, run(content, plugins=plugins).daily)


def test_a_worker_with_other_code_of_the_same_version_is_refused(run, tiny, address, monkeypatch):
    def edited(package):
        return code_digests([package]) | {"simrec/events.py": "another digest"}

    monkeypatch.setattr(cluster_module, "_code_at_first_job", edited)
    with pytest.raises(simrec.SimrecError, match=r"worker's simrec/events\.py differs"):
        run(tiny("random", seeds=1), workers=None, cluster=address)


def test_builds_of_one_release_may_differ_but_releases_may_not():
    release = versions()["torch"].partition("+")[0]
    for build in ("", "+cpu", "+cu128"):
        cluster_module.check_worker(versions() | {"torch": release + build}, code_digests(["simrec"]))
    with pytest.raises(simrec.SimrecError, match=r"and this machine 1\.0\."):
        cluster_module.check_worker(versions() | {"torch": "1.0+cpu"}, {})


def test_code_is_the_same_with_either_line_ending_but_not_after_an_edit(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for source in (b"A = 1\n", b"A = 1\r\n", b"A = 2\n"):
        (tmp_path / "their_agent.py").write_bytes(source)
        digests.append(code_digests(["their_agent"]))
    assert digests[0] == digests[1] != digests[2]


def test_an_address_that_makes_no_sense_is_refused_before_a_folder_is_made(run, tiny, tmp_path):
    with pytest.raises(simrec.InputError, match="No dask scheduler"):
        run(tiny("random"), tmp_path / "run", workers=None, cluster="carrier-pigeon://127.0.0.1:1")
    assert not (tmp_path / "run").exists()
