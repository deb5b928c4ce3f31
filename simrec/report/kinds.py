"""The kinds of figure that a scenario can ask for. Each yields one, or none if the study lacks its data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simrec.analysis import statistics
from simrec.plugins.metric_names import CURVES, GROUPS, describe
from simrec.report import marks
from simrec.report.answer import outcome
from simrec.report.results import Estimate, Results, Row, scale, unit
from simrec.report.style import FAINT, GREY, Look, Plot, arm_rows, canvas, legend, looks


def difference(results: Results, metric: str) -> Iterator[Plot]:
    if not (rows := results.compared(metric)):
        return
    title, caption = f"{describe(metric).label}: difference from {results.control}", describe(metric).meaning
    axes = marks.dots(
        title, unit(metric, True), {arm: row.difference for arm, row in rows.items()}, looks(results.arms)
    )
    if metric == results.primary:
        margin = results.margin * scale(metric)
        axes.axvspan(-margin, margin, color=GREY, alpha=0.2, linewidth=0)
        verdicts = axes.secondary_yaxis("right")
        verdicts.set_yticks(range(len(rows)), [outcome(row) for row in rows.values()], style="italic")
        verdicts.tick_params(length=0)
        verdicts.spines["right"].set_visible(False)
        caption = f"The primary metric. {caption} Differences in the grey strip are too small to matter."
    yield Plot(f"difference_{metric}", axes, caption)


def trend(results: Results, metric: str) -> Iterator[Plot]:
    if metric in results.rows and not metric.startswith("offline_"):
        axes = canvas(describe(metric).label, marks.DAYS, unit(metric))
        legend(axes, marks.curves(results, axes, marks.daily(results, metric), "day", scale(metric)))
        yield Plot(f"trend_{metric}", axes, describe(metric).meaning)


def curve(results: Results, metric: str) -> Iterator[Plot]:
    table, about = results.study.curves, CURVES[metric]
    if not len(rows := table[table["curve"] == metric]):
        return
    points, is_share, steps = (
        statistics.bands(rows, "x", "value"),
        about.unit == "share",
        metric == "recommended_by_age",
    )
    if steps:
        points = pd.concat([points.drop_duplicates("arm").assign(x=0, mean=0.0, low=0.0, high=0.0), points])
    axes = canvas(about.label, about.along, "% of releases" if is_share else about.unit)
    legend(axes, marks.curves(results, axes, points, "x", 100 if is_share else 1, steps))
    if is_share:
        axes.set_ylim(top=min(axes.get_ylim()[1], 102))
    yield Plot(metric, axes, about.meaning)


def contrasts(results: Results, metric: str) -> Iterator[Plot]:
    if found := results.contrasts(metric):
        axes = marks.dots(f"{describe(metric).label}: named contrasts", unit(metric, True), found, {})
        yield Plot(f"contrasts_{metric}", axes, describe(metric).meaning)


def groups(results: Results, metric: str) -> Iterator[Plot]:
    found = {group: arms for group, arms in results.by_group(metric).items() if group in GROUPS}
    if not found:
        return
    shown = {
        arm: look for arm, look in looks(results.arms).items() if any(arm in it for it in found.values())
    }
    title = f"{describe(metric).label} by group: difference from {results.control}"
    axes = arm_rows(title, unit(metric, True), list(found), row=0.17 + 0.11 * len(shown))
    offsets = (np.arange(len(shown)) - (len(shown) - 1) / 2) * 0.8 / len(shown)
    for row, arms in enumerate(found.values()):
        axes.axhspan(row - 0.5, row + 0.5, color=FAINT, alpha=0.5 * (row % 2), linewidth=0)
        for (arm, look), offset in zip(shown.items(), offsets, strict=True):
            if arm in arms:
                marks.whisker(axes, arms[arm], row + offset, look)
    axes.axvline(0, color=marks.NEUTRAL.color, linewidth=1, zorder=1.5)
    legend(axes, [(arm, marks.key(look._replace(linestyle=""))) for arm, look in shown.items()])
    yield Plot(f"groups_{metric}", axes, f"{describe(metric).meaning} Each group is compared with itself.")


def scatter(
    results: Results, metric: str, against: Sequence[str], lines: Mapping[str, list[str]] | None = None
) -> Iterator[Plot]:
    xs, ys = results.rows.get(against[0], {}), results.rows.get(metric, {})
    places = {arm: (_place(xs[arm]), _place(ys[arm])) for arm in xs if arm in ys}
    if len(places) < 2:
        return
    labels = [f"{describe(name).label} ({unit(name)})" for name in (against[0], metric)]
    axes = canvas(f"{describe(metric).label} vs. {describe(against[0]).label}", labels[0], labels[1], 3.5)
    named = look = looks(results.arms)
    if lines:
        # A line takes the look of its first arm, and so do its other marks.
        named = {results.control: look[results.control]} | {
            name: look[arms[0]] for name, arms in lines.items()
        }
        look = {
            arm: named[name]
            for name, arms in {results.control: [results.control], **lines}.items()
            for arm in arms
        }
    for name, arms in (lines or {}).items():
        path = [(places[arm][0][0], places[arm][1][0]) for arm in (results.control, *arms) if arm in places]
        axes.plot(*zip(*path, strict=True), color=named[name].color, linewidth=1.7)
    if results.control in places:
        # A ring, so that the control shows beneath an arm that matches it.
        x, y = places[results.control]
        axes.plot(x[0], y[0], "o", markersize=14, markerfacecolor="none", color=look[results.control].color)
    for arm in (arm for arm in places if arm in look):
        _cross(axes, *places[arm], look[arm], faint=bool(lines))
    keyed = {name: it for name, it in named.items() if lines or name in places}
    legend(axes, [(name, marks.key(it._replace(linestyle=""))) for name, it in keyed.items()])
    caption = f"Each mark is an arm, with 95% intervals of its difference from {results.control} (ringed)."
    yield Plot(f"{metric}_against_{against[0]}", axes, caption)


def agreement(results: Results, metric: str, against: Sequence[str]) -> Iterator[Plot]:
    found = {}
    for name in results.measured(*against) if metric in results.rows else ():
        if len(taus := statistics.agreement(results.seeds.loc[metric], results.seeds.loc[name])):
            found[f"{describe(name).label} ({len(results.rows[name])} arms)"] = Estimate(
                "", *statistics.interval(taus), True
            )
    if found:
        title = f"Does it put the arms in the order of {describe(metric).label.lower()}?"
        axes = marks.dots(title, "Kendall's tau (1 is the same order)", found, {})
        axes.set_xlim(-1.05, 1.05)
        yield Plot(f"agreement_{metric}", axes, "The mean over seeds, with its 95% interval.")


KINDS: dict[str, Callable[..., Iterator[Plot]]] = {
    draw.__name__: draw for draw in (difference, trend, curve, contrasts, groups, scatter, agreement)
}


def asked(results: Results, figure: Mapping[str, Any]) -> Iterator[Plot]:
    """A figure from its entry in the scenario."""
    extra = {"scatter": ("against", "lines"), "agreement": ("against",)}.get(figure["kind"], ())
    return KINDS[figure["kind"]](results, figure["metric"], *(figure[name] for name in extra))


def _place(row: Row) -> list[float]:
    """An arm's level, and the interval of its difference from the control moved to there."""
    level, (gap, low, high) = marks.scaled(row.level)[0], marks.scaled(row.difference)
    return [level, level + low - gap, level + high - gap]


def _cross(axes: Axes, x: list[float], y: list[float], look: Look, faint: bool) -> None:
    axes.plot(
        x[1:], [y[0]] * 2, [x[0]] * 2, y[1:], color=look.color, linewidth=1.1, alpha=0.3 if faint else 0.5
    )
    marks.dot(axes, x[0], y[0], look)
