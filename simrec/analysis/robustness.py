"""Whether a comparison holds across drawn worlds, and which assumption it hangs on."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from simrec.analysis.intervals import ALPHA, is_tied, rounding_error

FEWEST_WORLDS = 5  # from which to look for an assumption


class Assumption(NamedTuple):
    """The drawn parameter that goes most closely with a lead."""

    parameter: str = ""  # empty if chance could explain that
    correlation: float = math.nan
    flips_at: float = math.nan  # where a line through the leads crosses zero; NaN if outside the values drawn


class Standing(NamedTuple):
    """The leading arm against one rival, in the worlds that both finished."""

    rival: str
    leads: pd.Series  # by seed
    low: float  # 95% interval of the share of worlds in which it leads
    high: float
    parameter: str  # this and the next two are those of an `Assumption`
    correlation: float
    flips_at: float


def standings(values: pd.DataFrame, draws: pd.DataFrame) -> tuple[str, list[Standing]]:
    """Return the arm with the highest mean, and how it stands against each other arm.

    `values` has a row for each seed and a column for each arm; `draws` is a study's table of that name.
    """
    values = values.dropna(axis="columns", how="all")
    winner = _leading_arm(values)
    drawn = draws.pivot(index="seed", columns="parameter", values="value")
    found = []
    for rival in values.columns.drop(winner):
        both = values[[winner, rival]].dropna()
        if both.empty:
            continue
        leads = both[winner] - both[rival]
        leads[leads.abs() <= rounding_error(both.to_numpy())] = 0
        wins = int((leads > 0).sum())
        share = stats.binomtest(wins, len(leads)).proportion_ci()
        assumption = _closest_assumption(leads, drawn.loc[leads.index])
        found.append(Standing(rival, leads, share.low, share.high, *assumption))
    return winner, found


def _leading_arm(values: pd.DataFrame) -> str:
    """Rank the arms on the worlds that all finished, so that none gains by failing in the hard ones."""
    shared = values.dropna()
    return (values if shared.empty else shared).mean().idxmax()


def _closest_assumption(leads: pd.Series, drawn: pd.DataFrame) -> Assumption:
    drawn = drawn.loc[:, drawn.nunique() > 1]
    if len(leads) < FEWEST_WORLDS or is_tied(leads.to_numpy()) or drawn.empty:
        return Assumption()
    tests = [stats.spearmanr(drawn[parameter], leads) for parameter in drawn]
    closest = int(np.argmax([abs(test.statistic) for test in tests]))
    # For the best of several tests, Holm's correction is Bonferroni's.
    if tests[closest].pvalue >= ALPHA / len(tests):
        return Assumption()
    values = drawn.iloc[:, closest]
    line = stats.linregress(values, leads)
    zero = -line.intercept / line.slope
    flips = values.min() < zero < values.max() and leads.min() < 0
    return Assumption(
        parameter=drawn.columns[closest],
        correlation=tests[closest].statistic,
        flips_at=zero if flips else math.nan,
    )
