"""The dots, whiskers and bands that the figures are made of."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from simrec.analysis.statistics import bands
from simrec.report.results import Estimate, Results, scale
from simrec.report.style import INK, Look, arm_rows, looks

DAYS = "days since the arms forked"
NEUTRAL = Look(INK, "o", "-")  # for whatever is not an arm


def scaled(estimate: Estimate) -> list[float]:
    return [value * scale(estimate.metric) for value in (estimate.mean, estimate.low, estimate.high)]


def daily(results: Results, metric: str) -> pd.DataFrame:
    table = results.study.daily
    return bands(table[table["metric"] == metric], "day", "value")


def key(look: Look) -> Line2D:
    return Line2D([], [], markersize=6, markeredgewidth=0, **look._asdict())


def dot(axes: Axes, x: float, y: float, look: Look) -> None:
    axes.plot(x, y, color=look.color, marker=look.marker, markersize=8.5, markeredgecolor="white", zorder=3)


def whisker(axes: Axes, estimate: Estimate, y: float, look: Look) -> None:
    mean, *ends = scaled(estimate)
    axes.plot(ends, [y, y], color=look.color, linewidth=2)
    dot(axes, mean, y, look)


def dots(title: str, xlabel: str, estimates: dict[str, Estimate], look: dict[str, Look]) -> Axes:
    """A row for each estimate."""
    axes = arm_rows(title, xlabel, list(estimates))
    for row, (name, estimate) in enumerate(estimates.items()):
        whisker(axes, estimate, row, look.get(name, NEUTRAL))
    if any(estimate.is_difference for estimate in estimates.values()):
        axes.axvline(0, color=INK, linewidth=1, zorder=1.5)
    return axes


def curves(
    results: Results, axes: Axes, points: pd.DataFrame, along: str, factor: int, steps: bool = False
) -> list[tuple[str, Artist]]:
    """Draw each arm's mean and band, and return the entries for a legend."""
    by_arm = dict(list(points.groupby("arm")))
    shown = {arm: look for arm, look in looks(results.arms).items() if arm in by_arm}
    for arm, look in shown.items():
        x, (mean, low, high) = by_arm[arm][along], factor * by_arm[arm][["mean", "low", "high"]].to_numpy().T
        line: dict[str, Any] = {
            "drawstyle": "steps-post" if steps else "default",
            "markevery": -(-len(x) // 8),
        }
        line |= {"markersize": 5, "markeredgewidth": 0, "linewidth": 1.7, **look._asdict()}
        sns.lineplot(x=x.to_numpy(), y=mean, estimator=None, legend=False, ax=axes, **line)
        if len(x) == 1:
            axes.vlines(x, low, high, color=look.color, alpha=0.5)
        band: dict[str, Any] = {"color": look.color, "alpha": min(0.14, 0.6 / len(shown)), "linewidth": 0}
        axes.fill_between(x, low, high, step="post" if steps else None, **band)
    # With few seeds a band can be many times as wide as the gaps between the curves that it would flatten.
    least, most = factor * points["mean"].min(), factor * points["mean"].max()
    room, (bottom, top) = (most - least) / 2 or np.inf, axes.get_ylim()
    floor = -most / 50 if least >= 0 and most > 0 else -np.inf
    axes.set_ylim(max(bottom, least - room, floor), min(top, most + room))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.grid(False, axis="x")
    return [(arm, key(look)) for arm, look in shown.items()]
