import json
import random

import numpy as np
import pandas as pd
import pytest

import simrec
from simrec.scenario_file import shipped


def run(content, out, **options):
    return simrec.run(content, out, **{"workers": 1, "progress": False, "report": False} | options)


@pytest.fixture(scope="module")
def study(tiny, tmp_path_factory):
    arms = {name: {"agent": "mobius"} for name in ("one", "two")} | {"als": {"agent": "als"}}
    return run(tiny(arms=arms), tmp_path_factory.mktemp("study"))


def test_two_arms_with_one_agent_write_one_log(study):
    pd.testing.assert_frame_equal(study.events("one"), study.events("two"))
    assert not study.events("one").equals(study.events("als"))
    assert not study.events("one", 0).equals(study.events("one", 1))


def test_its_own_scenario_reruns_it_whatever_the_workers(study, tmp_path):
    again = run(study.folder / "scenario.yaml", tmp_path, workers=2)
    pd.testing.assert_frame_equal(again.daily, study.daily)
    pd.testing.assert_frame_equal(again.events("two", 1), study.events("two", 1))


def test_other_arms_and_global_generators_change_nothing(study, tiny, tmp_path):
    import torch

    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    torch.manual_seed(5)
    pd.testing.assert_frame_equal(
        run(tiny("mobius", seeds=1), tmp_path).events("mobius"), study.events("one")
    )


def test_the_folder_reads_back_as_it_was_written(study):
    loaded = simrec.load(study.folder)
    for name in ("summary", "daily", "ages"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(study, name), check_dtype=False)


def test_daily_metrics_follow_from_the_stored_events(study):
    events = study.events("als")
    served = events[~events["organic"] & (events["time"] < simrec.DAY)]
    day = study.daily.query("arm == 'als' and seed == 0 and day == 0").set_index("metric")["value"]
    assert day["skip_rate"] == pytest.approx((served["played"] < 0.5).mean())
    assert day["like_rate"] == pytest.approx(served["like"].mean())


def test_no_run_overwrites_another(study, tiny, tmp_path, monkeypatch):
    before = (study.folder / "scenario.yaml").read_bytes()
    with pytest.raises(simrec.InputError, match="already in use"):
        run(tiny("random"), study.folder)
    assert (study.folder / "scenario.yaml").read_bytes() == before
    monkeypatch.chdir(tmp_path)
    folders = [str(run(tiny("random", seeds=1, name="../x"), None).folder) for _ in range(2)]
    assert folders == ["runs/_x-1", "runs/_x-2"]


def test_a_newer_run_folder_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(simrec.InputError, match="format 99"):
        simrec.load(tmp_path)


def test_a_failing_arm_is_named_and_the_others_finish(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("simrec_agents.baselines.popular.Popular.serve", lambda self, requests: 1 / 0)
    study = run(tiny("random", "popular", seeds=1), tmp_path, report=True)
    assert [failure["arm"] for failure in study.info["failures"]] == ["popular"]
    assert set(study.summary["arm"]) == {"random"}
    assert "ZeroDivisionError" in study.report_path.read_text()


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_scenario_runs(name, tmp_path):
    small = {"world.listeners": 30, "world.tracks": 200, "days": 1, "warmup_days": 2, "service.budget": 0.004}
    study = run(name, tmp_path, seeds=1, overrides=small)
    assert not study.info["failures"]
    primary = study.summary[study.summary["metric"] == study.info["scenario"]["primary"]["metric"]]
    assert list(primary["arm"]) == list(study.info["scenario"]["arms"])
