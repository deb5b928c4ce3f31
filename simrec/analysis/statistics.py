"""From daily values to the summary. The seed is the unit of evidence, and arms are paired by seed."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import stats

from simrec.events import Array
from simrec.plugins.metric_names import METRICS, describe
from simrec.scenario.analysis import Side
from simrec.scenario.model import Scenario

ALPHA = 0.05
COLUMNS = ["arm", "metric", "mean", "low", "high", "difference", "difference_low", "difference_high"]


def _half_width(deviation: Array | float, count: Array | int) -> Array:
    return stats.t.ppf(1 - ALPHA / 2, count - 1) * deviation / np.sqrt(count)


def interval(values: Array) -> tuple[float, float, float]:
    """The mean and its 95% t interval. One value gives no interval."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else math.nan), math.nan, math.nan
    centre, half = values.mean(), _half_width(values.std(ddof=1), len(values))
    return centre, centre - half, centre + half


def bands(table: pd.DataFrame, along: str, value: str) -> pd.DataFrame:
    """`interval` across seeds at each point of each arm's curve: columns `arm, <along>, mean, low, high`."""
    points = table.groupby(["arm", along])[value].agg(["mean", "std", "count"]).reset_index()
    half = _half_width(points.pop("std"), points.pop("count"))
    return points.assign(low=points["mean"] - half, high=points["mean"] + half)


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _p_above(values: Array, level: float) -> float:
    """One-sided p-value for the claim that the mean is above `level`."""
    if len(values) < 2:
        return 1.0
    gap, error = values.mean() - level, stats.sem(values)
    return float(stats.t.sf(gap / error, len(values) - 1)) if error else float(gap <= 0)


def verdicts(differences: list[Array], margin: float) -> list[str]:
    """Whether each arm is `different` from the control, `equivalent` to it or `inconclusive`.

    Equivalence is two one-sided t tests against the margin. Both kinds of test are Holm-corrected across
    arms. A difference that is certain, and certainly smaller than the margin, counts as equivalent.
    """
    differs = holm(np.array([2 * min(_p_above(d, 0), _p_above(-d, 0)) for d in differences]))
    matches = holm(np.array([max(_p_above(d, -margin), _p_above(-d, -margin)) for d in differences]))
    return [
        "equivalent" if same < ALPHA else "different" if apart < ALPHA else "inconclusive"
        for apart, same in zip(differs, matches, strict=True)
    ]


def by_seed(daily: pd.DataFrame) -> pd.DataFrame:
    """One number for each metric, arm and seed: rows (metric, seed), and a column for each arm."""
    groups = daily.sort_values("day").groupby(["metric", "seed", "arm"])["value"]
    means, last = groups.mean(), groups.last()
    cumulative = [describe(metric).cumulative for metric in means.index.get_level_values("metric")]
    return last.where(np.array(cumulative, bool), means).unstack("arm")


def _in_order(metrics: Iterable[str]) -> list[str]:
    present = set(metrics)
    return [name for name in METRICS if name in present] + sorted(present - set(METRICS))


def _side(measured: pd.DataFrame, sides: list[Side], days: int) -> pd.Series:
    """The mean of `sides` for each metric and seed."""
    third, values = math.ceil(days / 3), []
    for side in sides:
        first, last = {"whole": (0, days), "early": (0, third), "late": (days - third, days)}[side.period]
        own = (measured["arm"] == side.arm) & (measured["group"] == (side.group or ""))
        rows = measured[own & measured["day"].between(first, last - 1)]
        values.append(by_seed(rows).reindex(columns=[side.arm])[side.arm])
    return pd.concat(values, axis=1).mean(axis=1, skipna=False)


def contrast_table(measured: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """Each named contrast in each metric that both of its sides have. `measured` has a `group` column."""
    rows = []
    for name, contrast in scenario.contrasts.items():
        one, other = (_side(measured, sides, scenario.days) for sides in (contrast.of, contrast.minus))
        gaps = (one - other).dropna()
        for metric in _in_order(gaps.index.get_level_values(0)):
            paired = gaps[metric]
            rows.append(
                [name, metric, other[metric][paired.index].mean(), *interval(paired.to_numpy()), len(paired)]
            )
    return pd.DataFrame(rows, columns=["contrast", "metric", "baseline", *COLUMNS[-3:], "seeds"])


def summarise(daily: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    table, control = by_seed(daily).reindex(columns=list(scenario.arms)), scenario.control
    rows = []
    for metric in _in_order(daily["metric"]):
        values = table.loc[metric]
        arms = [arm for arm in values if values[arm].notna().any()]
        paired = {arm: (values[arm] - values[control]).dropna().to_numpy() for arm in arms if arm != control}
        verdict = {}
        if metric == scenario.primary.metric:
            margin = scenario.primary.smallest_effect * abs(values[control].mean())
            verdict = dict(zip(paired, verdicts(list(paired.values()), margin), strict=True))
        for arm in arms:
            own = values[arm].dropna().to_numpy()
            difference = interval(paired.get(arm, np.zeros(0)))
            rows.append([arm, metric, *interval(own), *difference, len(own), verdict.get(arm, "")])
    return pd.DataFrame(rows, columns=[*COLUMNS, "seeds", "verdict"])


def agreement(values: pd.DataFrame, other: pd.DataFrame) -> Array:
    """For each seed, Kendall's tau between the arms' orders by two metrics, given three arms or more."""
    found = []
    for seed in values.index.intersection(other.index):
        both = pd.concat([values.loc[seed], other.loc[seed]], axis=1).dropna()
        if len(both) >= 3 and both.nunique().min() > 1:
            found.append(stats.kendalltau(*both.to_numpy().T).statistic)
    return np.array(found)
