"""Metrics by which arms are compared do not reward or punish an arm for its number of plays."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simrec
from simrec.metrics.concentration import Concentration, gini, gini_beyond_chance
from simrec.metrics.convergence import WINDOW, Convergence, overlap_beyond_chance
from simrec.metrics.editions import earlier_definitions
from simrec.plugins.metric_names import METRICS
from simrec.report.page import write_report
from simrec.service.loop import Day
from simrec.world.base import Tastes

LISTENERS = 1000
EVERYBODY = np.ones(LISTENERS, bool)
RELEASED_RUN = Path(__file__).parents[1] / "fixtures" / "release_0_1" / "run"


def invented_world(tracks):
    catalogue = simrec.Catalogue(
        artist=np.arange(tracks) // 10,
        genre=np.zeros(tracks, int),
        duration=np.full(tracks, 200.0),
        released=np.zeros(tracks),
        content=np.ones((tracks, 1)),
    )
    interests = np.random.default_rng(0).normal(size=(LISTENERS, 1, 4))
    return SimpleNamespace(
        seed=0,
        catalogue=catalogue,
        capacity=SimpleNamespace(tracks=tracks),
        gone=np.zeros(LISTENERS, bool),
        tastes=lambda: Tastes(interests, weights=np.ones((LISTENERS, 1))),
    )


def invented_days(world, plays, pool, days=20):
    """Yield days of recommended plays, each of any listener and any of the first `pool` tracks."""
    rng = np.random.default_rng([plays, pool])
    for number in range(days):
        events = simrec.blank(plays)
        events["listener"] = rng.integers(LISTENERS, size=plays)
        events["track"] = rng.integers(pool, size=plays)
        yield Day(number, events, felt=None, world=world)


def concentration(plays, pool, members=EVERYBODY):
    """Return the mean of each metric in a catalogue of 60,000 tracks, over the days that have it."""
    measure = Concentration(2000)
    days = invented_days(invented_world(60_000), plays, pool)
    found = [measure.measure_day(day, {"group": members})["group"] for day in days]
    return {name: np.mean([day[name] for day in found if day]) for name in found[-1]}


def homogenisation(plays, pool, tracks=2000):
    """Return the homogenisation and the cumulative overlap of each day: [days, 2]."""
    world = invented_world(tracks)
    measure = Convergence(world, EVERYBODY)
    found = []
    for day in invented_days(world, plays, pool):
        tallies = measure.tallies(day)
        names = ("homogenisation", "cumulative_overlap")
        found.append([tallies[name].over(EVERYBODY, EVERYBODY) for name in names])
    return np.array(found)


@pytest.mark.parametrize("plays", [700, 2000, 30_000])
def test_more_or_fewer_plays_from_one_distribution_are_as_concentrated(plays):
    assert concentration(plays, pool=1500) == pytest.approx(concentration(7000, pool=1500), rel=0.02)


def test_a_small_group_is_as_concentrated_as_everybody_if_it_hears_the_same():
    group = concentration(7000, pool=1500, members=np.arange(LISTENERS) < 150)
    assert group == pytest.approx(concentration(7000, pool=1500), rel=0.02)


def test_a_days_plays_tell_spread_from_concentrated_in_a_large_catalogue():
    spread, middling, narrow = (concentration(7000, pool) for pool in (60_000, 6000, 60))
    for name in ("gini", "gini_all", "artist_gini"):
        assert spread[name] == pytest.approx(0, abs=0.01)
        assert 0.15 < middling[name] < 0.8
        assert narrow[name] > 0.95
    for name in ("coverage", "artist_coverage"):
        assert spread[name] > 1.1 * middling[name] > 20 * narrow[name]


def test_a_group_is_measured_on_its_own_plays_and_organic_ones_count_only_among_all():
    events = simrec.blank(12)
    events["listener"] = [0] * 8 + [1] * 4
    events["track"] = [0, 0, 1, 10, 0, 0, 0, 0, 20, 30, 40, 50]
    events["organic"][4:8] = True
    day = Day(0, events, felt=None, world=invented_world(100))
    groups = {"first": np.arange(LISTENERS) == 0}
    found = Concentration(4).measure_day(day, groups)["first"]
    assert (found["coverage"], found["artist_coverage"]) == (3 / 100, 2 / 10)
    found = Concentration(8).measure_day(day, groups)["first"]
    assert found == {"gini_all": gini_beyond_chance(np.array([6, 1, 1]), 100)}


def test_too_few_plays_give_no_value_until_the_days_add_up_and_a_silent_day_gives_none():
    world = invented_world(100)
    measure = Concentration(100)
    days = [*invented_days(world, 40, pool=100, days=4), *invented_days(world, 0, pool=100, days=1)]
    has_values = [bool(measure.measure_day(day, {"": EVERYBODY})[""]) for day in days]
    assert has_values == [False, False, True, True, False]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5).filter(any))
def test_with_many_plays_to_a_track_chance_leaves_the_plain_gini(counts):
    counts = 5000 * np.array(counts)
    assert gini_beyond_chance(counts[counts > 0], len(counts)) == pytest.approx(gini(counts), abs=0.02)


@pytest.mark.parametrize("tracks", [100, 2000])
def test_random_tracks_do_not_homogenise_though_their_cumulative_overlap_grows(tracks):
    of_late, so_far = homogenisation(20_000, pool=tracks, tracks=tracks).T
    assert np.abs(of_late).max() < 0.02
    assert so_far[-1] > 5 * so_far[0]


def test_homogenisation_depends_on_what_is_played_and_not_on_how_much():
    few, many = (homogenisation(plays, pool=50)[10:, 0].mean() for plays in (3000, 30_000))
    assert few == pytest.approx(many, abs=0.01)
    assert few > 0.3


def test_equal_windows_overlap_wholly_and_a_window_that_is_not_full_does_not_count():
    windows = np.tile(np.arange(WINDOW), (4, 1))
    windows[3, 0] = -1
    found = overlap_beyond_chance(windows, partner=np.array([1, 0, 3, 2]), tracks=500)
    assert found == pytest.approx([1, 1, np.nan, np.nan], nan_ok=True)


def test_in_a_study_popular_concentrates_and_homogenises_and_random_does_neither(run, tiny):
    study = run(tiny("random", "popular", days=6, world={"listeners": 150, "tracks": 3000}))
    means = study.summary.set_index(["metric", "arm"])["mean"]
    assert means["gini", "random"] == pytest.approx(0, abs=0.03)
    assert means["homogenisation", "random"] == pytest.approx(0, abs=0.02)
    assert means["gini", "popular"] > 0.6
    assert means["homogenisation", "popular"] > 0.2


def test_a_tiny_study_has_every_measure_and_can_set_its_sample(run, tiny):
    study = run(tiny("random", seeds=1))
    assert {"coverage", "gini", "gini_all", "artist_coverage", "artist_gini"} <= set(study.summary["metric"])
    daily = run(tiny("random", seeds=1, concentration_plays=3)).daily
    assert daily.query("metric == 'coverage'")["value"].max() <= 3 / 300


def test_the_utility_of_chosen_tracks_is_that_of_the_whole_catalogue(listen):
    _, _, world = listen(days=3, churn_per_day=0.1)
    who = np.arange(150)
    tracks = np.random.default_rng(0).integers(len(world.catalogue), size=(150, 100))
    found = world.utility_of(who, tracks)
    assert world.gone.any()
    assert np.isfinite(found).all()
    assert found == pytest.approx(np.take_along_axis(world.utility(who), tracks, axis=1), abs=1e-5)


def test_all_arms_are_asked_about_the_same_listeners_and_tracks_and_serve_as_if_they_were_not(run, tiny):
    asked = []

    class Unasked(simrec.Agent):
        def serve(self, requests):
            return requests.best(self.rng.random((len(requests), len(requests.catalogue))))

    class Asked(Unasked):
        def score(self, requests, candidates):
            asked.append(np.column_stack([requests.listener, candidates]))
            return self.rng.random(candidates.shape)

    class Narrow(Asked):
        def serve(self, requests):
            return requests.first(np.tile(np.arange(60), (len(requests), 1)))

    arms = {"unasked": {"agent": Unasked}, "asked": {"agent": Asked}, "narrow": {"agent": Narrow}}
    study = run(tiny(arms=arms, seeds=1, world={"listeners": 60, "tracks": 2000}))
    assert len(asked) >= 4
    assert all(np.array_equal(probes, asked[0]) for probes in asked)
    served, unserved = np.hsplit(asked[0][:, 1:], 2)
    warm_up = study.events(None).query("not organic")["track"]
    assert np.isin(served, warm_up).all()
    assert not np.isin(unserved, warm_up).any()
    assert study.events("asked")["track"].equals(study.events("unasked")["track"])
    errors = study.summary.query("metric in ['error_served', 'error_unserved']")["mean"]
    assert errors.tolist() == pytest.approx([0.5] * 4, abs=0.03)


def test_an_agent_that_knows_the_truth_makes_no_error(run, tiny):
    class Knowing(simrec.Agent):
        @classmethod
        def sees_truth(cls, config):
            return True

        def serve(self, requests):
            return requests.best(self.setup.truth.utility(requests.listener))

        def score(self, requests, candidates):
            return np.take_along_axis(self.setup.truth.utility(requests.listener), candidates, axis=1)

    study = run(tiny(arms={"knowing": {"agent": Knowing}}, seeds=1, world={"listeners": 60, "tracks": 2000}))
    errors = study.summary.query("metric in ['error_served', 'error_unserved']")["mean"]
    assert errors.tolist() == pytest.approx([0, 0], abs=1e-3)


def test_a_report_describes_its_numbers_by_the_definitions_that_measured_them(run, tiny, tmp_path):
    old = simrec.load(shutil.copytree(RELEASED_RUN, tmp_path / "old"))
    new = simrec.load(run(tiny("random", seeds=1)).folder)
    old_words = earlier_definitions(old.info)["coverage"].meaning
    new_words = METRICS["coverage"].meaning.rpartition(". ")[2]
    for study, present, absent in ((old, old_words, new_words), (new, new_words, old_words)):
        write_report(study)
        page = study.report_path.read_text(encoding="utf-8")
        assert present in page
        assert absent not in page
