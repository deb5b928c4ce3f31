"""Summaries that pass over unknown values, and are NaN when too few cases remain."""

from collections.abc import Iterator

import numpy as np

from simrec.events import Array

Found = Iterator[tuple[str, float]]  # statistics by name

FEWEST = 20  # cases from which a share or a quantile is taken


def mean(values: Array) -> float:
    """Return the mean of the values [cases] that are known."""
    known = values[~np.isnan(values)]
    return known.mean(dtype=float) if len(known) >= FEWEST else np.nan


def quantile(values: Array, share: float) -> float:
    """Return a quantile of the values [cases] that are known."""
    known = values[~np.isnan(values)]
    return np.quantile(known, share) if len(known) >= FEWEST else np.nan


def count_quantile(counts: Array, share: float) -> float:
    """Return a quantile of whole numbers, each spread over the unit around it so that a fit sees a slope."""
    if len(counts) < FEWEST:
        return np.nan
    values, times = np.unique(counts, return_counts=True)
    reached = np.cumsum(times)
    wanted = share * len(counts)
    at = np.searchsorted(reached, wanted)
    return values[at] + 0.5 - (reached[at] - wanted) / times[at]


def rate_ratio(flags: Array, among: Array, over: Array) -> float:
    """Return how many times as often a flag [cases] is set in one group as in another. Groups are masks."""
    return np.divide(mean(flags[among]), mean(flags[over]))
