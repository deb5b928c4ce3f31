"""The tests that no fit may see. None of these asks what simrec's own listeners predict."""

import numpy as np
import pandas as pd
import pytest

import simrec
from simrec import DAY, HOUR
from simrec.agent import Capacity
from simrec.data.realism import predictions as module
from simrec.data.realism.predictions import Predictions, pairs_in_order, predictions
from simrec.data.realism.predictions_offline import BASELINES, HeldOutDay, benchmark, pooled_ndcg
from simrec.data.realism.predictions_ratings import YAHOO_RANDOM, chosen_rated_highly, share_rated_highly
from simrec.data.realism.reference_runs import reference
from simrec.world.config import WorldConfig

TRACKS = 200
CAPACITY = Capacity(listeners=40, tracks=TRACKS, artists=1, genres=1)
CATALOGUE = simrec.Catalogue(
    artist=np.zeros(TRACKS, int),
    genre=np.zeros(TRACKS, int),
    duration=np.full(TRACKS, 200.0),
    released=np.zeros(TRACKS),
    content=np.ones((TRACKS, 1)),
)


def log(listener, track, time, played=1.0):
    events = simrec.blank(len(track))
    events["listener"] = listener
    events["track"] = track
    events["time"] = time
    events["played"] = played
    return events[np.argsort(events["time"], kind="stable")]


def six_days(choose_tracks):
    rng = np.random.default_rng(0)
    listener = rng.integers(CAPACITY.listeners, size=4000)
    time = rng.uniform(0, 6 * DAY, size=4000)
    events = log(listener, choose_tracks(rng, listener, time), time)
    return benchmark(events, 6 * DAY, CATALOGUE, CAPACITY, seed=0)


def test_ndcg_is_pooled_over_listeners_and_a_repeated_target_is_one_hit():
    targets = log([0, 0, 1], [2, 2, 50], [0, 1, 2])
    found = pooled_ndcg(np.tile(np.arange(10), (2, 1)), np.arange(2), targets)
    assert found == pytest.approx(0.5 / (1 + 1 / np.log2(3) + 1))


def test_the_split_leaves_out_the_gap_the_skips_and_the_listeners_who_are_new():
    times = [0, 1, DAY - HOUR / 4, DAY, DAY + 1, DAY + 2, 2 * DAY]
    events = log([0, 0, 0, 0, 0, 1, 0], np.arange(7), times, played=[0.5, 0.4, 1, 1, 0.4, 1, 1])
    day = HeldOutDay(events, DAY, CATALOGUE, CAPACITY)
    assert day.past["track"].tolist() == [0]
    assert day.targets["track"].tolist() == [3, 5]
    assert day.listeners.tolist() == [0]


def test_personal_baselines_win_where_listeners_keep_to_their_own_tracks():
    found = six_days(lambda rng, listener, time: 5 * listener + rng.integers(5, size=len(time)))
    for name in ("iALS", "item-kNN", "own decayed plays"):
        assert found[name] > 0.5
    assert max(found["most popular"], found["decayed popular"]) < 0.1


def test_decay_wins_where_the_hits_have_changed():
    found = six_days(lambda rng, listener, time: 50 * (time > 3.5 * DAY) + rng.integers(10, size=len(time)))
    assert found["decayed popular"] > 0.6
    assert found["most popular"] == 0


def test_no_baseline_sees_the_last_day():
    found = six_days(lambda rng, listener, time: np.where(time >= 5 * DAY, 199, rng.integers(99, size=4000)))
    assert set(found.values()) == {0}


def test_the_order_is_scored_by_pairs():
    real = {name: baseline.ndcg for name, baseline in BASELINES.items()}
    assert pairs_in_order(real) == 1
    assert pairs_in_order({name: -value for name, value in real.items()}) == 0
    assert pairs_in_order(real | {"iALS": 0.1}) == pytest.approx(0.9)
    assert pairs_in_order(dict.fromkeys(real, 0)) == 0.5


def test_choosing_blindly_gives_no_gap_and_choosing_the_best_gives_the_widest():
    rng = np.random.default_rng(0)
    utility = rng.normal(size=(100, 1000))
    blindly = rng.random(utility.shape) < 0.2
    assert share_rated_highly(utility, blindly) == pytest.approx(YAHOO_RANDOM, abs=0.01)
    assert share_rated_highly(utility, utility > 2) == 1
    assert share_rated_highly(np.exp(utility), blindly) == share_rated_highly(utility, blindly)


def test_only_organic_plays_are_chosen_and_each_is_rated_once():
    class Listeners:
        catalogue = CATALOGUE
        gone = np.zeros(2, bool)
        has_utility = True

        def utility(self, who):
            return np.tile(np.arange(TRACKS), (len(who), 1))

    events = log(0, [*range(100), 99, 99, 99, 150], np.arange(104))
    events["organic"] = events["track"] < 100
    assert chosen_rated_highly(events, Listeners()) == 0.09


def test_a_world_gets_every_row_with_an_interval(monkeypatch):
    monkeypatch.setattr(module, "DAYS", 4)
    scenario = reference(WorldConfig(listeners=40, tracks=300))
    found = predictions(scenario, range(2), map)
    assert len(found.table) == len(BASELINES) + 3
    assert found.table.eval("low <= simulated <= high and seeds == 2").all()
    assert "SASRec is left out" in "\n".join(found.lines())
    pd.testing.assert_frame_equal(predictions(scenario, range(2), map).table, found.table)


@pytest.mark.parametrize(
    ("scale", "verdict"), [(2, "come in Yambda's"), (-1, "do not come in"), (np.nan, "too few plays")]
)
def test_the_lines_say_whether_the_order_holds(scale, verdict):
    rows = [(*key, scale * real, np.nan, np.nan, real) for key, real in module.REAL.items()]
    table = pd.DataFrame(rows, columns=["test", "item", "simulated", "low", "high", "real"])
    text = "\n".join(Predictions(table).lines())
    assert verdict in text
    assert ("do not come" in text) == (scale == -1)


def test_a_log_without_plays_gives_no_figures():
    found = benchmark(simrec.blank(0), 3 * DAY, CATALOGUE, CAPACITY, seed=0)
    assert np.isnan(list(found.values())).all()
