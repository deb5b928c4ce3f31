"""A study survives whatever stops it."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
import zipfile

import filelock
import pandas as pd
import psutil
import pytest

import simrec
from simrec.analysis.study import TABLES
from simrec.errors import StorageError
from simrec.service.loop import Loop
from simrec.storage.yaml_file import dump_yaml

# The command line, with a checkpoint every day where a real run has one every 45 seconds.
COMMAND = "import simrec.cli, simrec.running as r; r.CHECKPOINT_EVERY = 0; simrec.cli.main()"


def assert_same(one, other):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_dtype=False)
    for arm in (None, *one.info["scenario"]["arms"]):
        pd.testing.assert_frame_equal(one.events(arm), other.events(arm))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_run_that_is_killed_again_and_again_ends_like_one_left_alone(run, tiny, tmp_path):
    arms = {
        "sona": {"agent": "sona"},
        "fed": {"agent": "sona", "learns_from": "sona", "remedies": {"explore": 0.1}},
    }
    content, out, rng = tiny(arms=arms, days=12, name="my"), tmp_path / "run", random.Random(0)
    (tmp_path / "my.yaml").write_text(dump_yaml(content))
    command = [sys.executable, "-c", COMMAND, "run", "my.yaml", "--out", "run", "--workers", "2"]

    def days():
        return len(list(out.glob("events/*/*/*.parquet")))

    for blow, status in (("kill -9", -9), ("a dead worker", 1), ("Ctrl-C", 130), ("kill -9", -9)):
        target = days() + rng.randint(2, 6)
        with subprocess.Popen(
            command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as process:
            wait_for(lambda target=target: days() >= target, process)
            time.sleep(rng.uniform(0, 0.1))
            workers = [
                it for it in psutil.Process(process.pid).children() if "--process-name" in it.cmdline()
            ]
            assert len(workers) == 2
            if blow == "Ctrl-C":
                os.killpg(process.pid, signal.SIGINT)
            else:
                (process if blow == "kill -9" else workers[0]).kill()
            # Workers hold the pipe open, so this returns only once none is left.
            said = process.communicate(timeout=60)[1]
        assert process.returncode == status
        assert status < 0 or ("--out run" in said and "Traceback" not in said)
        assert not any(it.is_running() and it.status() != psutil.STATUS_ZOMBIE for it in workers)
        assert all(len(pd.read_parquet(path).columns) == 14 for path in out.rglob("day-*.parquet"))
    assert_same(run(tmp_path / "my.yaml", out), run(content))
    assert not [*out.rglob("state"), *out.rglob(".*")]


@pytest.mark.parametrize("name", ["radio", "random", "als", "itemknn", "oracle", "cascade", "mobius"])
def test_a_full_disk_costs_only_the_day_in_hand(run, tiny, tmp_path, monkeypatch, name):
    slow = {"training_time": "8h", "train_every": "5h", "teacher_every": "31h"}
    remedies = {"fresh_slot": 0.2, "explore": 0.1, "inverse_propensity": 2, "exposure_penalty": 0.2}
    own = {
        "agent": name,
        "pipeline": slow,
        "remedies": remedies,
        "settings": {"retrieval": "opq"} if name == "mobius" else {},
    }
    arm = {
        "agents": {"a": own, "b": {"agent": "popular"}},
        "data": "separate",
        "timeline": [{"day": 3, "flood": 9}],
    }
    content, days, run_day, write = (
        tiny(arms={"arm": arm}, days=4, seeds=1, offline_days=1),
        [],
        Loop.run_day,
        os.replace,
    )
    whole = run(content)

    def fills_up(source, target):
        if "events" in str(target) and "day-0002" in str(target):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(source, target)

    monkeypatch.setattr("simrec.running.CHECKPOINT_EVERY", 0)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fills_up)
        with pytest.raises(StorageError, match="No space left"):
            run(content, tmp_path)
    for path in tmp_path.rglob("*.npz"):
        assert not any(
            b"'|O'" in zipfile.ZipFile(path).read(name)[:128] for name in zipfile.ZipFile(path).namelist()
        )
    monkeypatch.setattr(
        Loop, "run_day", lambda loop, *rest: (days.append(loop.world.day), run_day(loop, *rest))
    )
    assert_same(run(content, tmp_path), whole)
    assert days == [2, 3]


def test_more_seeds_run_only_the_new_ones(run, tiny, tmp_path, monkeypatch):
    whole, seeds, run_day = run(tiny("radio", seeds=3)), set(), Loop.run_day
    run(tiny("radio"), tmp_path)
    monkeypatch.setattr(
        Loop, "run_day", lambda loop, *rest: (seeds.add(loop.world.seed), run_day(loop, *rest))
    )
    assert_same(run(tiny("radio"), tmp_path, seeds=3), whole)
    assert seeds == {2}
    assert "seeds: 3" in (tmp_path / "scenario.yaml").read_text()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seeds": 1}, "seeds is 2, not 1"),
        ({"world.drift": 0.1}, "world.drift is"),
        ({"arms.b": {"agent": "als"}}, "arms are"),
    ],
)
def test_another_study_is_refused_and_touches_nothing(run, tiny, tmp_path, change, said):
    run(tiny("random"), tmp_path)
    before = files(tmp_path)
    with pytest.raises(simrec.InputError, match=said):
        run(tiny("random"), tmp_path, overrides=change)
    assert files(tmp_path) == before


def test_a_second_process_and_a_folder_of_other_things_are_refused(run, tiny, tmp_path):
    folder = run(tiny("random", seeds=1)).folder
    before = files(folder)
    with filelock.FileLock(folder / "work/lock"), pytest.raises(simrec.InputError, match="another simrec"):
        run(tiny("random"), folder)
    assert files(folder) == before
    (tmp_path / "scenario.yaml").write_text("mine")
    with pytest.raises(simrec.InputError, match="already in use"):
        run(tiny("random"), tmp_path)
    assert files(tmp_path) == {tmp_path / "scenario.yaml": b"mine"}
