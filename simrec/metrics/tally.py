"""Metrics as totals for each listener, so that one definition serves everybody and any group."""

import math
from typing import Any, NamedTuple

import numpy as np

from simrec.events import Array


def mean(values: Array) -> float:
    """Return the mean, or NaN of nothing."""
    return float(values.mean(dtype=float)) if len(values) else math.nan


def ratio(total: Any, count: Any) -> float:
    """Return the quotient, or NaN if `count` is zero."""
    return float(total / count) if count else math.nan


class Tally(NamedTuple):
    """For each listener, a total and what it is a total over. None stands for the starting cohort."""

    total: Array
    base: Array | None = None

    @classmethod
    def of(cls, values: Array) -> "Tally":
        """Make a tally of one value for each listener, or NaN for none."""
        return cls(np.nan_to_num(values), ~np.isnan(values))

    def over(self, members: Array, heads: Array) -> float:
        """Return the metric among `members`, of whom `heads` count toward a figure per listener."""
        if self.base is None:
            return mean(self.total[heads])
        total = np.einsum("i,i", self.total, members, dtype=float)
        base = np.einsum("i,i", self.base, members, dtype=float)
        return ratio(total, base)
