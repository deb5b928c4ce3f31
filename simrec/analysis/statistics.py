"""From daily values to the summary. The seed is the unit of evidence, and arms are paired by seed."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from simrec.analysis.intervals import Interval, Paired, interval, is_tied, paired_interval
from simrec.analysis.verdicts import verdicts
from simrec.events import Array
from simrec.plugins.metric_names import METRICS, ValueRange, describe, value_range
from simrec.scenario.analysis import Side
from simrec.scenario.model import Scenario

LEVEL_COLUMNS = ["mean", "low", "high"]
DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]
PAIRING_COLUMNS = ["paired_seeds", "paired_mean", "paired_control_mean"]
SUMMARY_COLUMNS = [
    *("arm", "metric"),
    *LEVEL_COLUMNS,
    *DIFFERENCE_COLUMNS,
    *("seeds", "verdict"),
    *PAIRING_COLUMNS,
    "note",
]
CONTRAST_COLUMNS = ["contrast", "metric", "baseline", *DIFFERENCE_COLUMNS, "seeds", "note"]
FEWEST_ORDERED_ARMS = 3
TIED_DIFFERENCE = "the difference is the same in every seed"


def by_seed(daily: pd.DataFrame) -> pd.DataFrame:
    """Reduce daily values to one number for each metric, seed and arm.

    The rows are indexed by metric and seed, and each arm has a column.
    """
    days = daily.sort_values("day").groupby(["metric", "seed", "arm"])["value"]
    means = days.mean()
    metrics = means.index.get_level_values("metric")
    is_cumulative = np.array([describe(metric).cumulative for metric in metrics], bool)
    return days.last().where(is_cumulative, means).unstack("arm")


def pair_by_seed(values: pd.Series, baseline: pd.Series, metric: str) -> Paired:
    """Pair two sides' values of a metric, each indexed by seed, on the seeds that both have."""
    values, baseline = values.align(baseline)
    in_both = values.notna() & baseline.notna()
    return Paired(
        values=values[in_both].to_numpy(float),
        baseline=baseline[in_both].to_numpy(float),
        limits=value_range(metric),
    )


def shared_seeds(rows: pd.DataFrame) -> list[int]:
    """List the seeds in which every arm of a table with the columns `arm` and `seed` has a row."""
    arms_by_seed = rows.groupby("seed")["arm"].nunique()
    is_shared = arms_by_seed == rows["arm"].nunique()
    return list(arms_by_seed.index[is_shared])


def bands(table: pd.DataFrame, along: str, limits: ValueRange) -> pd.DataFrame:
    """Give the mean `value` across seeds, and its interval, at each point of each arm's curve.

    The columns are `arm, <along>, mean, low, high`. A point at which the seeds are tied has no band.
    """
    points = []
    for (arm, place), seeds in table.groupby(["arm", along])["value"]:
        values = seeds.to_numpy(float)
        band = interval(values, limits)
        if is_tied(values):
            band = Interval(band.mean)
        points.append((arm, place, *band))
    return pd.DataFrame(points, columns=["arm", along, *LEVEL_COLUMNS])


def summarise(daily: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """Build `summary.csv`: each arm's mean of each metric, and its paired difference from the control."""
    table = by_seed(daily).reindex(columns=list(scenario.arms))
    rows = []
    for metric in _in_report_order(daily["metric"]):
        rows += _summarise_metric(table.loc[metric], metric, scenario)
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)


def _summarise_metric(values: pd.DataFrame, metric: str, scenario: Scenario) -> list[dict[str, Any]]:
    rows = {}
    pairs = {}
    for arm in values.dropna(axis="columns", how="all"):
        own = values[arm].dropna().to_numpy()
        row = {"arm": arm, "metric": metric, "seeds": len(own), "verdict": "", "paired_seeds": 0}
        row.update(zip(LEVEL_COLUMNS, interval(own, value_range(metric)), strict=True))
        if arm == scenario.control:
            row["note"] = _control_note(own, scenario.seeds)
        else:
            pairs[arm] = pair_by_seed(values[arm], values[scenario.control], metric)
            row |= _comparison_cells(pairs[arm], scenario.seeds)
        rows[arm] = row
    if metric == scenario.primary.metric:
        found = verdicts(list(pairs.values()), scenario.primary.smallest_effect)
        for arm, verdict in zip(pairs, found, strict=True):
            rows[arm]["verdict"] = verdict
    return list(rows.values())


def _comparison_cells(pair: Paired, seeds: int) -> dict[str, Any]:
    if not len(pair.values):
        return {"note": "shares no seed with the control"}
    cells: dict[str, Any] = dict(zip(DIFFERENCE_COLUMNS, paired_interval(pair), strict=True))
    cells["paired_seeds"] = len(pair.values)
    cells["paired_mean"] = pair.values.mean()
    cells["paired_control_mean"] = pair.baseline.mean()
    cells["note"] = _pairing_note(pair, seeds)
    return cells


def _control_note(values: Array, seeds: int) -> str:
    notes = []
    if len(values) < seeds:
        notes.append(f"measured on {len(values)} of {seeds} seeds")
    if is_tied(values):
        notes.append("the value is the same in every seed")
    return "; ".join(notes)


def _pairing_note(pair: Paired, seeds: int) -> str:
    notes = []
    if len(pair.values) < seeds:
        notes.append(f"compared on {len(pair.values)} of {seeds} seeds, the same on both sides")
    if pair.is_tied:
        notes.append(TIED_DIFFERENCE)
    return "; ".join(notes)


def _in_report_order(metrics: Iterable[str]) -> list[str]:
    present = set(metrics)
    built_in = [name for name in METRICS if name in present]
    return built_in + sorted(present - set(METRICS))


def contrast_table(measured: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """Build `contrasts.csv`: each named contrast in each metric that both of its sides have.

    `measured` holds the daily values with a `group` column, which is empty for all listeners.
    """
    rows = []
    for name, contrast in scenario.contrasts.items():
        values = _mean_of_sides(measured, contrast.of, scenario.days)
        baseline = _mean_of_sides(measured, contrast.minus, scenario.days)
        in_both = (values - baseline).dropna().index
        for metric in _in_report_order(in_both.get_level_values(0)):
            pair = pair_by_seed(values[metric], baseline[metric], metric)
            difference = paired_interval(pair)
            note = _pairing_note(pair, scenario.seeds)
            rows.append([name, metric, pair.baseline.mean(), *difference, len(pair.values), note])
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)


def _mean_of_sides(measured: pd.DataFrame, sides: list[Side], days: int) -> pd.Series:
    """Average `sides` for each metric and seed. A seed that any of them lacks is NaN."""
    third = math.ceil(days / 3)
    periods = {"whole": range(days), "early": range(third), "late": range(days - third, days)}
    columns = []
    for side in sides:
        in_arm = measured["arm"] == side.arm
        in_group = measured["group"] == (side.group or "")
        in_period = measured["day"].isin(periods[side.period])
        values = by_seed(measured[in_arm & in_group & in_period])
        columns.append(values.reindex(columns=[side.arm]))
    return pd.concat(columns, axis="columns").mean(axis="columns", skipna=False)


def rank_agreement(values: pd.DataFrame, other: pd.DataFrame) -> Array:
    """Return Kendall's tau between the arms' orders by two metrics, for each seed that orders three arms.

    Both tables have a row for each seed and a column for each arm.
    """
    taus = []
    for seed in values.index.intersection(other.index):
        both = pd.concat([values.loc[seed], other.loc[seed]], axis="columns").dropna()
        first, second = both.to_numpy().T
        if len(both) >= FEWEST_ORDERED_ARMS and not is_tied(first) and not is_tied(second):
            taus.append(stats.kendalltau(first, second).statistic)
    return np.array(taus)
