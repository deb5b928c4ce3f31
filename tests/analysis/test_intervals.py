import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simrec.analysis.intervals import Paired, interval, paired_interval
from simrec.plugins.metric_names import CORRELATION, NOT_NEGATIVE, ZERO_TO_ONE

SHARES = st.floats(0, 1) | st.sampled_from([0.0, 1.0, 0.1])
STUDIES = 1500


def t_interval(values):
    return stats.ttest_1samp(values, 0).confidence_interval()


def coverage(intervals, truth):
    return np.mean([it.low <= truth <= it.high for it in intervals])


def test_away_from_the_ends_of_the_range_it_is_the_t_interval():
    values = np.array([0.31, 0.3, 0.33, 0.32])
    baseline = np.array([0.3, 0.28, 0.3, 0.31])
    assert interval(values, ZERO_TO_ONE)[1:] == pytest.approx(t_interval(values))
    paired = paired_interval(Paired(values, baseline, ZERO_TO_ONE))
    assert paired[1:] == pytest.approx(t_interval(values - baseline))


def test_one_seed_gives_no_interval():
    assert np.isnan(interval(np.array([0.5]), ZERO_TO_ONE)[1:]).all()


@given(st.lists(st.tuples(SHARES, SHARES), min_size=2, max_size=8))
def test_an_interval_has_width_and_stays_in_its_range(seeds):
    values, baseline = np.array(seeds).T
    level = interval(values, ZERO_TO_ONE)
    difference = paired_interval(Paired(values, baseline, ZERO_TO_ONE))
    assert 0 <= level.low <= level.mean <= level.high <= 1
    assert -1 <= difference.low <= difference.mean <= difference.high <= 1
    assert level.low < level.high
    assert difference.low < difference.high
    mirrored = paired_interval(Paired(baseline, values, ZERO_TO_ONE))
    assert (mirrored.low, mirrored.high) == pytest.approx((-difference.high, -difference.low))


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize(
    ("population", "limits", "least"),
    [
        (stats.beta(4, 196), ZERO_TO_ONE, 0.935),
        (stats.beta(0.5, 24.5), ZERO_TO_ONE, 0.91),  # where t intervals cover 82% to 87%
        (stats.beta(24.5, 0.5), ZERO_TO_ONE, 0.91),
        (stats.bernoulli(0.1), ZERO_TO_ONE, 0.95),
        (stats.expon(), NOT_NEGATIVE, 0.92),
        (stats.rv_discrete(values=([-1, 1], [0.15, 0.85])), CORRELATION, 0.95),
    ],
)
def test_coverage_for_skewed_values_near_an_end(population, limits, least, seeds):
    studies = population.rvs(size=(STUDIES, seeds), random_state=0).astype(float)
    assert coverage([interval(study, limits) for study in studies], population.mean()) >= least


def test_a_difference_from_a_steady_control_inherits_the_skew():
    rng = np.random.default_rng(0)
    arms = rng.beta(0.5, 24.5, (STUDIES, 3))
    controls = rng.normal(0.01, 0.0005, (STUDIES, 3))
    found = [paired_interval(Paired(*sides, ZERO_TO_ONE)) for sides in zip(arms, controls, strict=True)]
    assert coverage(found, 0.02 - 0.01) >= 0.91


def test_pairing_keeps_its_precision_when_both_sides_are_skewed():
    baseline = np.array([0.002, 0.01, 0.06])
    values = baseline + np.array([0.0051, 0.005, 0.0049])
    paired = paired_interval(Paired(values, baseline, ZERO_TO_ONE))
    assert 0.003 < paired.low < paired.high < 0.007


@pytest.mark.parametrize("values", [[0.3, 0.3, 0.3], [0.3, 0.1 + 0.2, np.float32(0.3)]])
def test_tied_seeds_are_bounded_only_by_the_range(values):
    values = np.array(values, float)
    assert np.isnan(interval(values)[1:]).all()
    unseen = stats.binomtest(0, 3).proportion_ci().high
    assert interval(values, ZERO_TO_ONE)[1:] == pytest.approx((0.3 - 0.3 * unseen, 0.3 + 0.7 * unseen))


def test_a_share_that_passes_its_range_is_not_cut_to_it():
    values = np.array([1.4, 1.5, 1.6])
    assert interval(values, ZERO_TO_ONE).mean == pytest.approx(1.5)
    assert interval(values, ZERO_TO_ONE).high >= t_interval(values).high
