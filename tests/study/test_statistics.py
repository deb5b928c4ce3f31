import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simrec.analysis.statistics import holm, interval, summarise, verdicts
from simrec.scenario.reading import read_scenario


def test_interval_is_scipys():
    values = np.array([1.0, 4, 2, 8])
    assert interval(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert np.isnan(interval(values[:1])[1:]).all()


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_verdicts():
    wobble = np.array([-0.01, 0, 0.01])
    assert verdicts([wobble + 5, wobble, 300 * wobble], 1) == ["different", "equivalent", "inconclusive"]
    assert verdicts([np.array([5.0])], 1) == ["inconclusive"]


def test_with_no_true_difference_at_most_one_study_in_twenty_finds_one():
    rng = np.random.default_rng(0)
    found = ["different" in verdicts(list(rng.standard_normal((3, 3))), 0.01) for _ in range(300)]
    assert 0.01 < np.mean(found) < 0.08


def test_differences_are_paired_by_seed(tiny):
    rows = [
        (arm, seed, 0, "true_utility", 100 * seed + lift * (1 + seed / 100))
        for arm, lift in (("random", 0), ("popular", 10))
        for seed in range(3)
    ]
    daily = pd.DataFrame(rows, columns=["arm", "seed", "day", "metric", "value"])
    row = summarise(daily, read_scenario(tiny("random", "popular"))).iloc[1]
    assert row["low"] < 0 < 9.8 < row["difference_low"] < row["difference_high"] < 10.4
    assert row["verdict"] == "different"
