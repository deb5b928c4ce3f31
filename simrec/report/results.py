"""A study as the page and the terminal both read it, with its numbers written for people."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from simrec.analysis.statistics import by_seed, interval
from simrec.analysis.study import Study
from simrec.plugins.metric_names import Metric, defined, describe

# What the first tables and figures show after the primary metric.
MAIN = ("true_utility", "listening_minutes", "skip_rate", "coverage", "fresh_share", "like_rate", "gini")


def scale(metric: str) -> int:
    """Shares are stored as fractions and shown as percentages."""
    return 100 if describe(metric).unit == "share" else 1


def unit(metric: str, difference: bool = False) -> str:
    if scale(metric) == 1:
        return describe(metric).unit
    return "percentage points" if difference else "%"


@dataclass(frozen=True)
class Estimate:
    """A mean, or a paired difference, and its 95% interval. What is unknown is NaN."""

    metric: str
    mean: float
    low: float = math.nan
    high: float = math.nan
    is_difference: bool = False

    def __bool__(self) -> bool:
        return math.isfinite(self.mean)

    def __str__(self) -> str:
        suffix = " points" if self.is_difference else "%"
        return self._digits(self.mean) + suffix * (scale(self.metric) == 100) if self else ""

    @property
    def interval(self) -> str:
        return f"{self._digits(self.low)} to {self._digits(self.high)}" if math.isfinite(self.low) else ""

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def _digits(self, value: float) -> str:
        """All three numbers get the decimals that show three digits of the mean or the half-width."""
        if value == 0:
            return "0"
        half = self.high - self.mean if math.isfinite(self.high) else 0
        size = max(abs(self.mean), half) * scale(self.metric)
        decimals = min(max(2 - math.floor(math.log10(size)), 0), 6)
        sign = "+" if self.is_difference else ""
        return f"{value * scale(self.metric):{sign},.{decimals}f}".replace("-", "\N{MINUS SIGN}")


class Row(NamedTuple):
    """One arm's result on one metric."""

    level: Estimate
    difference: Estimate
    verdict: str


def own_metrics(study: Study) -> AbstractContextManager[None]:
    """Within this, the study's custom metrics have their labels and units."""
    return defined({name: Metric(**about) for name, about in study.info["metrics"].items()})


class Results:
    """A study at one point of its sweep, or the whole of one without a sweep."""

    def __init__(self, whole: Study, point: int = 0) -> None:
        self.study = study = whole.at(point)
        self.point, self.values = point, whole.info["points"][point]
        self.setting = setting(self.values)
        self.scenario: dict[str, Any] = study.info["scenario"]
        self.arms: list[str] = list(self.scenario["arms"])
        self.control, self.primary = self.arms[0], self.scenario["primary"]["metric"]
        self.rows: dict[str, dict[str, Row]] = {}  # by metric, then by arm
        for row in study.summary.itertuples():
            level = Estimate(row.metric, row.mean, row.low, row.high)
            difference = Estimate(row.metric, row.difference, row.difference_low, row.difference_high, True)
            self.rows.setdefault(row.metric, {})[row.arm] = Row(level, difference, row.verdict)
        self.main = self.measured(self.primary, *study.info["metrics"], *MAIN)

    def measured(self, *metrics: str) -> list[str]:
        """Those of `metrics` that have values."""
        return [metric for metric in dict.fromkeys(metrics) if metric in self.rows]

    @cached_property
    def seeds(self) -> pd.DataFrame:
        return by_seed(self.study.daily).reindex(columns=self.arms)

    def contrasts(self, metric: str) -> dict[str, Estimate]:
        rows = self.study.contrasts[self.study.contrasts["metric"] == metric].itertuples()
        return {
            it.contrast: Estimate(metric, it.difference, it.difference_low, it.difference_high, True)
            for it in rows
        }

    def by_group(self, metric: str) -> dict[str, dict[str, Estimate]]:
        """By group and arm, the paired difference from the same group under the control."""
        found: dict[str, dict[str, Estimate]] = {}
        for group, rows in self.study.groups[self.study.groups["metric"] == metric].groupby(
            "group", sort=False
        ):
            values = by_seed(rows).reindex(columns=self.arms)
            for arm in self.arms[1:]:
                if len(gaps := (values[arm] - values[self.control]).dropna()):
                    found.setdefault(group, {})[arm] = Estimate(metric, *interval(gaps.to_numpy()), True)
        return found

    def compared(self, metric: str) -> dict[str, Row]:
        """The arms that share at least one seed with the control."""
        return {arm: row for arm, row in self.rows.get(metric, {}).items() if row.difference}

    @property
    def margin(self) -> float:
        """The smallest difference in the primary metric that matters."""
        control = self.rows[self.primary][self.control].level.mean
        return self.scenario["primary"]["smallest_effect"] * abs(control)


def each_point(study: Study) -> list[Results]:
    return [Results(study, point) for point in range(len(study.info["points"]))]


def written(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def setting(values: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {written(value)}" for key, value in values.items())
