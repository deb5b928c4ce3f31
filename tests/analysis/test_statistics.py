import numpy as np
import pandas as pd
import pytest

import simrec
from simrec.analysis.intervals import Paired
from simrec.analysis.robustness import standings
from simrec.analysis.statistics import bands, contrast_table, summarise
from simrec.analysis.verdicts import verdicts
from simrec.plugins.metric_names import ZERO_TO_ONE
from simrec.scenario.reading import read_scenario

WOBBLE = np.array([-0.01, 0, 0.01])


def judge(differences, margin):
    control = 100.0
    pairs = [Paired(control + gaps, np.full(len(gaps), control)) for gaps in map(np.array, differences)]
    return verdicts(pairs, smallest_effect=margin / control)


def daily(metric, **arms):
    rows = [(arm, seed, 0, metric, value) for arm in arms for seed, value in enumerate(arms[arm])]
    return pd.DataFrame(rows, columns=["arm", "seed", "day", "metric", "value"]).dropna()


def test_verdicts():
    assert judge([WOBBLE + 5, WOBBLE, 300 * WOBBLE], 1) == ["different", "equivalent", "inconclusive"]
    assert judge([[5.0]], 1) == ["inconclusive"]


def test_holm_lets_a_weaker_result_pass_once_the_stronger_have():
    weak = 100 * WOBBLE + 3  # p = 0.035
    assert judge([weak, WOBBLE + 5], 0.001) == ["different", "different"]
    assert judge([weak, 100 * WOBBLE], 0.001) == ["inconclusive", "inconclusive"]


def test_with_no_true_difference_at_most_one_study_in_twenty_finds_one():
    rng = np.random.default_rng(0)
    found = ["different" in judge(rng.standard_normal((3, 3)), 0.01) for _ in range(300)]
    assert 0.01 < np.mean(found) < 0.08


@pytest.mark.parametrize("gap", [0, 0.1, 1e-13])
def test_tied_seeds_give_no_verdict(tiny, gap):
    control = np.array([0.7, 13.1, 250.3, 41.9])  # so that the differences vary by rounding
    table = daily("true_utility", random=control, popular=control + gap)
    row = summarise(table, read_scenario(tiny("random", "popular", seeds=4))).iloc[1]
    assert row["verdict"] == "inconclusive"
    assert np.isnan(row["difference_low"])
    assert row["note"] == "the difference is the same in every seed"


def test_differences_are_paired_by_seed(tiny):
    table = daily("true_utility", random=[5000, 5100, 5200], popular=[5010, 5110.1, 5210.2])
    scenario = read_scenario(tiny("random", "popular", seeds=3, primary={"smallest_effect": 0.001}))
    row = summarise(table, scenario).iloc[1]
    assert row["high"] - row["low"] > 300
    assert 9.8 < row["difference_low"] < row["difference_high"] < 10.4
    assert row["verdict"] == "different"
    assert row["note"] == ""


def test_an_arm_that_lacks_seeds_is_judged_against_the_control_on_the_rest(tiny):
    """Against the control's mean over all seeds, the margin would be 10 and the arm equivalent."""
    table = daily("true_utility", random=[10, 12, 1000, 1000], popular=[11, 13.01, None, None])
    contrasts = {"c": {"of": "popular", "minus": "random"}}
    scenario = read_scenario(tiny("random", "popular", seeds=4, contrasts=contrasts))
    row = summarise(table, scenario).iloc[1]
    assert (row["paired_seeds"], row["paired_control_mean"], row["verdict"]) == (2, 11, "different")
    contrast = contrast_table(table.assign(group=""), scenario).iloc[0]
    assert contrast["baseline"] == 11
    assert contrast["note"] == row["note"] == "compared on 2 of 4 seeds, the same on both sides"


def test_a_control_that_lacks_seeds_limits_every_comparison(tiny):
    table = daily("true_utility", random=[1, 2, None], popular=[2, 4, 90], als=[None, None, 5])
    summary = summarise(table, read_scenario(tiny("random", "popular", "als", seeds=3))).set_index("arm")
    assert summary.loc["popular", ["mean", "paired_mean", "difference"]].tolist() == [32, 3, 1.5]
    assert summary.loc["random", "note"] == "measured on 2 of 3 seeds"
    assert summary.loc["als", "note"] == "shares no seed with the control"


def test_an_arm_does_not_lead_by_failing_in_the_hard_worlds():
    values = pd.DataFrame({"steady": [10, 11, 1, 1], "fragile": [9, 10, None, None]}, dtype=float)
    draws = pd.DataFrame({"seed": range(4), "parameter": "drift", "value": range(4)})
    assert standings(values, draws)[0] == "steady"


def test_bands_stay_in_range_and_are_absent_at_ties():
    table = daily("skip_rate", varied=[0, 0.1, 0.9], tied=[1, 1, 1])
    points = bands(table, along="day", limits=ZERO_TO_ONE).set_index("arm")
    assert 0 <= points.loc["varied", "low"] < points.loc["varied", "high"] <= 1
    assert points.loc["tied", ["low", "high"]].isna().all()


@pytest.mark.parametrize("effect", [1, 2, 50])
def test_a_smallest_effect_given_as_a_percentage_is_refused(tiny, effect):
    with pytest.raises(simrec.InputError, match=f"would be {effect}00%.* write {effect / 100}"):
        read_scenario(tiny("random", primary={"smallest_effect": effect}))
