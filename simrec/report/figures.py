"""The figures. Each function yields as many as the study has data for, which may be none."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from simrec.metric_names import describe
from simrec.report.answer import outcome
from simrec.report.results import Estimate, Results, scale, unit
from simrec.report.style import GREY, INK, Look, Plot, arm_rows, canvas, legend, looks
from simrec.study.statistics import bands

DAYS = "days since the arms forked"
CHANCE: dict[str, Any] = {"linestyle": (0, (1, 2)), "linewidth": 1.5}


def differences(results: Results) -> Iterator[Plot]:
    for metric in results.main[:6]:
        if not (rows := results.compared(metric)):
            continue
        title = f"{describe(metric).label}: difference from {results.control}"
        axes = _dots(results, title, unit(metric, True), {arm: row.difference for arm, row in rows.items()})
        axes.axvline(0, color=INK, linewidth=1, zorder=1.5)
        caption = describe(metric).meaning
        if metric == results.primary:
            margin = results.margin * scale(metric)
            axes.axvspan(-margin, margin, color=GREY, alpha=0.2, linewidth=0)
            verdicts = axes.secondary_yaxis("right")
            verdicts.set_yticks(range(len(rows)), [outcome(row) for row in rows.values()], style="italic")
            verdicts.tick_params(length=0)
            verdicts.spines["right"].set_visible(False)
            caption = f"The primary metric. {caption} Differences in the grey strip are too small to matter."
        yield Plot(f"difference_{metric}", axes, caption)


def trends(results: Results) -> Iterator[Plot]:
    for metric in results.main[:6]:
        if not metric.startswith("offline_"):
            axes = canvas(describe(metric).label, DAYS, unit(metric))
            legend(axes, _curves(results, axes, _daily(results, metric), "day", scale(metric)))
            yield Plot(f"trend_{metric}", axes, describe(metric).meaning)


def releases(results: Results) -> Iterator[Plot]:
    if len(results.study.ages):
        axes = canvas("Releases recommended at least once", "days since release", "% of releases")
        points = bands(results.study.ages, "age", "share")
        points = pd.concat([points.drop_duplicates("arm").assign(age=0, mean=0.0, low=0.0, high=0.0), points])
        legend(axes, _curves(results, axes, points, "age", 100, steps=True))
        axes.set_ylim(-2, 102)
        caption = (
            "A Kaplan-Meier curve: releases that were never served count for as long as they were watched."
        )
        yield Plot("releases_by_age", axes, caption)
    for metric in results.measured("fresh_reach"):
        yield _levels(results, metric)


def trade_off(results: Results) -> Iterator[Plot]:
    # Against itself true utility would show nothing, so it meets what a service would watch in its place.
    across = "listening_minutes" if results.primary == "true_utility" else results.primary
    xs, ys = results.rows.get(across, {}), results.rows.get("true_utility", {})
    if len(arms := [arm for arm in xs if arm in ys]) < 2:
        return
    label, look = describe(across).label, looks(results.arms)
    sides = f"{label} ({unit(across)})", f"True utility ({unit('true_utility')})"
    axes = canvas(f"{label} against true utility", *sides, height=3.4)
    for arm in arms:
        x, y = _scaled(xs[arm].level), _scaled(ys[arm].level)
        axes.plot(x[1:], [y[0]] * 2, [x[0]] * 2, y[1:], color=look[arm].color, linewidth=1.2, alpha=0.5)
        _dot(axes, x[0], y[0], look[arm])
    legend(axes, [(arm, _key(look[arm]._replace(linestyle=""))) for arm in arms])
    yield Plot("trade_off", axes, "Each mark is an arm. Higher up, listeners enjoyed more of what it played.")


def losses(results: Results) -> Iterator[Plot]:
    stages = [metric for metric in results.rows if metric.startswith("lost_at_")]
    stages.sort(key=lambda metric: metric == "lost_at_ranker")
    if not (arms := list(results.rows.get("lost_at_ranker", {}))):
        return
    axes = arm_rows("Where the oracle's tracks are lost", "% of the oracle's queue", arms)
    shades, left = sns.light_palette("#98a3b0", len(stages) + 1).as_hex()[:0:-1], np.zeros(len(arms))
    for stage, shade in zip(stages, shades, strict=True):
        rows = results.rows[stage]
        widths = np.array([100 * rows[arm].level.mean if arm in rows else 0 for arm in arms])
        bars = axes.barh(range(len(arms)), widths, 0.7, left, color=shade)
        labels = [f"{width:.0f}" if width >= 6 else "" for width in widths]
        axes.bar_label(bars, labels, label_type="center", color=INK)
        left += widths
    axes.barh(range(len(arms)), 100 - left, 0.7, left, color=[looks(results.arms)[arm].color for arm in arms])
    axes.set_xlim(0, 100)
    names = [describe(stage).label.removeprefix("Lost at the ").removeprefix("lost_at_") for stage in stages]
    legend(axes, [(name, Patch(color=shade)) for name, shade in zip(names, shades, strict=True)])
    caption = "The oracle knows each listener's hidden taste. Grey shows the stage that dropped its choices;"
    yield Plot("losses", axes, f"{caption} the rest, in the arm's colour, were served.")


def teacher(results: Results) -> Iterator[Plot]:
    for metric in results.measured("teacher_recall"):
        axes = canvas(describe(metric).label, DAYS, "% of the teacher's top 10")
        entries = _curves(results, axes, _daily(results, metric), "day", 100)
        for arm, chance in _daily(results, "teacher_recall_chance").groupby("arm"):
            # Half a day each way, so that a single day has a line too.
            days = np.add.outer(chance["day"].to_numpy(), [-0.5, 0.5]).ravel()
            axes.plot(days, 100 * chance["mean"].repeat(2), color=looks(results.arms)[arm].color, **CHANCE)
        axes.set_ylim(0, 100)
        legend(axes, [*entries, ("by chance", Line2D([], [], color=GREY, **CHANCE))])
        yield Plot(metric, axes, f"{describe(metric).meaning} Dotted: what a random order would score.")


def offline(results: Results) -> Iterator[Plot]:
    for metric in results.measured(
        "offline_recall", "offline_relevance", "offline_auc", "offline_pair_accuracy"
    ):
        yield _levels(results, metric)


ALL = differences, trends, releases, trade_off, losses, teacher, offline


def _scaled(estimate: Estimate) -> list[float]:
    return [value * scale(estimate.metric) for value in (estimate.mean, estimate.low, estimate.high)]


def _daily(results: Results, metric: str) -> pd.DataFrame:
    daily = results.study.daily
    return bands(daily[daily["metric"] == metric], "day", "value")


def _key(look: Look) -> Line2D:
    return Line2D([], [], markersize=6, markeredgewidth=0, **look._asdict())


def _dot(axes: Axes, x: float, y: float, look: Look) -> None:
    axes.plot(x, y, color=look.color, marker=look.marker, markersize=8.5, markeredgecolor="white", zorder=3)


def _dots(results: Results, title: str, xlabel: str, estimates: dict[str, Estimate]) -> Axes:
    axes, look = arm_rows(title, xlabel, list(estimates)), looks(results.arms)
    for row, (arm, estimate) in enumerate(estimates.items()):
        mean, *ends = _scaled(estimate)
        axes.plot(ends, [row, row], color=look[arm].color, linewidth=2)
        _dot(axes, mean, row, look[arm])
    return axes


def _levels(results: Results, metric: str) -> Plot:
    levels = {arm: row.level for arm, row in results.rows[metric].items()}
    axes = _dots(results, describe(metric).label, unit(metric), levels)
    if scale(metric) == 100:
        left, right = axes.get_xlim()
        axes.set_xlim(max(left, -min(right, 100) / 40), min(right, 102.5))
    return Plot(metric, axes, describe(metric).meaning)


def _curves(
    results: Results, axes: Axes, points: pd.DataFrame, along: str, factor: int, steps: bool = False
) -> list[tuple[str, Artist]]:
    """Draw each arm's mean and band, and return the entries for a legend."""
    curves = dict(list(points.groupby("arm")))
    shown = {arm: look for arm, look in looks(results.arms).items() if arm in curves}
    for arm, look in shown.items():
        x, (mean, low, high) = curves[arm][along], factor * curves[arm][["mean", "low", "high"]].to_numpy().T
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
    return [(arm, _key(look)) for arm, look in shown.items()]
