"""A missing or cut file in a run folder is named, and a resume makes it again."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import simrec
from simrec.analysis.study import TABLES
from simrec.service.loop import Loop

RELEASE = Path(__file__).parents[1] / "fixtures/release_0_1/run"
DAY = "events/arm=radio/seed=0/day-0001.parquet"
FINAL = "final/arm=radio/seed=0"


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def empty(path):
    path.write_bytes(b"")


def drop_last_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def read_everything(folder):
    study = simrec.load(folder)
    study.agent("radio")
    return [study.daily, study.events("radio"), study.events(None), study.tracks()]


def naming(name):
    return re.escape(str(Path(name)))


@pytest.fixture(scope="module")
def whole(tiny, tmp_path_factory):
    content = tiny("radio", seeds=1)
    return simrec.run(
        content, tmp_path_factory.mktemp("whole"), workers=1, progress=False, report=False
    ).folder


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


@pytest.mark.parametrize("damage", [Path.unlink, cut_in_half, empty, drop_last_line])
@pytest.mark.parametrize("name", [*(f"{table}.csv" for table in TABLES), "run.json"])
def test_a_damaged_table_is_named(folder, name, damage):
    damage(folder / name)
    with pytest.raises(simrec.InputError, match=name):
        simrec.load(folder)


@pytest.mark.parametrize("damage", [Path.unlink, cut_in_half])
@pytest.mark.parametrize(
    "name",
    [
        DAY,
        "warmup/seed=0/day-0000.parquet",
        f"{FINAL}/tracks.parquet",
        f"{FINAL}/agent-0.npz",
        f"{FINAL}/agent-0.state.npz",
        "work/point-0-seed-0/arm-0.json",
    ],
)
def test_a_damaged_file_is_named_and_made_again(run, tiny, whole, folder, caplog, name, damage):
    damage(folder / name)
    if not name.startswith("work"):
        with pytest.raises(simrec.InputError, match=naming(name)):
            read_everything(folder)
    run(tiny("radio", seeds=1), folder)
    assert re.search(naming(name), caplog.text)
    for found, expected in zip(read_everything(folder), read_everything(whole), strict=True):
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("damage", [Path.unlink, cut_in_half])
def test_a_folder_without_its_record_is_not_resumed(run, tiny, folder, damage):
    damage(folder / "work/begun.json")
    with pytest.raises(simrec.InputError, match=r"begun\.json"):
        run(tiny("radio", seeds=1), folder)


def interrupt(monkeypatch, condition):
    run_day = Loop.run_day

    def stop(loop, *rest):
        if condition(loop.world):
            monkeypatch.setattr(Loop, "run_day", run_day)
            raise KeyboardInterrupt
        run_day(loop, *rest)

    monkeypatch.setattr("simrec.running.CHECKPOINT_EVERY", 0)
    monkeypatch.setattr(Loop, "run_day", stop)


@pytest.mark.parametrize("name", ["fork.npz", "arm-0.checkpoint.npz", "events/*/*/day-0000.parquet"])
def test_an_interrupted_run_survives_a_cut_file(run, tiny, whole, tmp_path, monkeypatch, caplog, name):
    interrupt(monkeypatch, lambda world: world.day == 1)
    with pytest.raises(KeyboardInterrupt):
        run(tiny("radio", seeds=1), tmp_path)
    (path,) = tmp_path.rglob(name)
    cut_in_half(path)
    resumed = run(tiny("radio", seeds=1), tmp_path)
    assert str(path) in caplog.text
    pd.testing.assert_frame_equal(resumed.events("radio"), simrec.load(whole).events("radio"))


def test_an_interrupted_run_of_many_seeds_can_end_with_few(run, tiny, whole, folder, monkeypatch):
    interrupt(monkeypatch, lambda world: world.seed == 2 and world.day == 1)
    with pytest.raises(KeyboardInterrupt):
        run(tiny("radio", seeds=300), folder)
    study = run(tiny("radio", seeds=1), folder)
    pd.testing.assert_frame_equal(simrec.load(folder).daily, simrec.load(whole).daily)
    with pytest.raises(simrec.InputError, match="no seed 1"):
        study.events("radio", seed=1)


@pytest.mark.parametrize("name", ["summary", "daily", "groups", "curves", "map", "diary"])
def test_a_released_folders_table_that_lost_a_row_is_named(tmp_path, name):
    folder = shutil.copytree(RELEASE, tmp_path / "run")
    drop_last_line(folder / f"{name}.csv")
    with pytest.raises(simrec.InputError, match=f"{name}.csv has"):
        simrec.load(folder)


def test_a_released_folder_says_what_it_lacks(tmp_path):
    study = simrec.load(shutil.copytree(RELEASE, tmp_path / "run"))
    (study.folder / "events/arm=als/seed=0/day-0001.parquet").unlink()
    with pytest.raises(simrec.InputError, match=r"day-0001\.parquet is missing"):
        study.events("als")
    with pytest.raises(simrec.InputError, match="earlier simrec, which kept no catalogue"):
        study.tracks()
    with pytest.raises(simrec.InputError, match="earlier simrec, which kept no trained agents"):
        study.agent("als")
