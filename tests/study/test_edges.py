import gc
import math
import tracemalloc
import weakref

import pytest

import simrec

AGENTS = ("radio", "als", "itemknn", "cascade", "mobius", "sona")


@pytest.mark.parametrize(
    "world",
    [{"listeners": 1, "activity_spread": 0, "gap_hours": 2}, {"tracks": 1, "releases_per_day": 0}],
    ids=["one listener", "one track and no releases"],
)
def test_the_smallest_worlds_run(run, tiny, world):
    study = run(tiny(*AGENTS, seeds=1, world={"listeners": 30, "tracks": 100} | world), report=True)
    assert not study.info["failures"]
    assert set(study.summary.query("metric == 'true_utility'")["arm"]) == set(AGENTS)


def test_a_world_that_everyone_has_left_says_that_nothing_was_played(run, tiny):
    world = {
        "listeners": 10,
        "tracks": 100,
        "churn_per_day": 1,
        "churn_satisfaction": 0,
        "newcomers_per_day": 0,
    }
    world |= {"activity_spread": 0, "break_chance": 0}
    study = run(tiny("radio", "sona", world=world, warmup_days=40), report=True)
    assert not study.info["failures"]
    assert study.events("sona").empty
    assert "No recommended track was played" in study.report_path.read_text()


def test_ids_past_sixteen_bits_reach_the_log(run, tiny):
    world = {"listeners": 70_000, "tracks": 70_000, "friends_mean": 0, "gap_hours": 2000}
    events = run(tiny("random", seeds=1, days=1, warmup_days=0, world=world)).events("random")
    assert events["listener"].between(65_536, 71_000).any()
    assert events.query("not organic")["track"].between(65_536, 71_000).any()
    assert min(events["listener"].min(), events["track"].min()) >= 0


def test_memory_stays_flat_for_a_year(run, tiny):
    """Apart from each day's metrics themselves, which take about 20 kB."""

    @simrec.metric()
    def memory(day):
        if day.number == 230:
            tracemalloc.start()
        if day.number not in (264, 364):
            return math.nan
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    world = {
        "listeners": 300,
        "tracks": 300,
        "churn_per_day": 0,
        "newcomers_per_day": 0,
        "releases_per_day": 0.2,
    }
    content = tiny("popular", seeds=1, days=365, world=world, service={"train_every": "24h", "replay": "3d"})
    try:
        study = run(content, plugins=[memory])
    finally:
        tracemalloc.stop()
    before, after = study.daily.query("metric == 'memory'")["value"]
    daily_log = len(study.events("popular")) / 365 * simrec.EVENT.itemsize
    assert (after - before) / 100 < 35_000 < daily_log / 3


def test_a_finished_job_holds_no_memory(run, tiny):
    agents, alive = weakref.WeakSet(), []

    class Tangled(simrec.Agent):
        def __init__(self, config, setup):
            super().__init__(config, setup)
            alive.append(len(agents))
            self.itself = self
            agents.add(self)

        def serve(self, requests):
            return requests.best(self.rng.random((len(requests), len(requests.catalogue))))

    gc.disable()
    try:
        run(tiny(arms={"one": {"agent": Tangled}}, seeds=3))
    finally:
        gc.enable()
    assert alive == [0, 0, 0]
