"""Whether a comparison holds across drawn worlds, and which assumption it hangs on."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from simrec.analysis.statistics import ALPHA, holm

FEWEST_WORLDS = 5


class Standing(NamedTuple):
    """The arm with the highest mean against one rival."""

    rival: str
    leads: pd.Series  # by seed
    low: float  # 95% interval of the share of worlds in which it leads
    high: float
    parameter: str  # the one that goes most closely with the lead; empty if chance could explain that
    correlation: float
    flips_at: float  # where a straight line through the leads crosses zero; NaN if not among the values drawn


def standings(values: pd.DataFrame, draws: pd.DataFrame) -> tuple[str, list[Standing]]:
    """`values` has a row for each seed and a column for each arm; `draws` is a study's table."""
    winner, drawn = values.mean().idxmax(), draws.pivot(index="seed", columns="parameter", values="value")
    found = []
    for rival in values.columns.drop(winner):
        if len(leads := (values[winner] - values[rival]).dropna()):
            share = stats.binomtest(int((leads > 0).sum()), len(leads)).proportion_ci()
            found.append(
                Standing(rival, leads, share.low, share.high, *_suspect(leads, drawn.loc[leads.index]))
            )
    return winner, found


def _suspect(leads: pd.Series, drawn: pd.DataFrame) -> tuple[str, float, float]:
    drawn = drawn.loc[:, drawn.nunique() > 1]
    if len(leads) < FEWEST_WORLDS or leads.nunique() == 1 or drawn.empty:
        return "", math.nan, math.nan
    correlations, p_values = np.array([stats.spearmanr(drawn[name], leads) for name in drawn]).T
    closest = int(np.argmax(abs(correlations)))
    if holm(p_values)[closest] >= ALPHA:
        return "", math.nan, math.nan
    values = drawn.iloc[:, closest]
    line = stats.linregress(values, leads)
    zero = -line.intercept / line.slope
    flips = values.min() < zero < values.max() and leads.min() < 0
    return drawn.columns[closest], correlations[closest], zero if flips else math.nan
