"""Figures across worlds: along a sweep, and over a robustness study's draws."""

from collections.abc import Iterator

import numpy as np

from simrec.analysis.robustness import standings
from simrec.plugins.metric_names import describe
from simrec.report import marks
from simrec.report.results import Estimate, Results, scale, unit, written
from simrec.report.style import INK, Plot, canvas, legend, looks, short
from simrec.world.config import notes


def sweep(points: list[Results], metric: str) -> Iterator[Plot]:
    label = describe(metric).label
    if points[0].values:
        yield from _along(points, metric, "level", label)
        yield from _along(points, metric, "difference", f"{label}: difference from {points[0].control}")


def _along(points: list[Results], metric: str, part: str, title: str) -> Iterator[Plot]:
    lines: dict[str, dict[int, Estimate]] = {}
    for number, results in enumerate(points):
        for arm, row in results.rows.get(metric, {}).items():
            if estimate := getattr(row, part):
                lines.setdefault(arm, {})[number] = estimate
    if not lines:
        return
    first, look = points[0], looks(points[0].arms)
    axes = canvas(title, ", ".join(first.values), unit(metric, part == "difference"))
    for number, (arm, line) in enumerate(lines.items()):
        x = np.array(list(line)) + (number - (len(lines) - 1) / 2) * 0.25 / len(lines)
        mean, low, high = np.array([marks.scaled(estimate) for estimate in line.values()]).T
        axes.plot(x, mean, markersize=6.5, markeredgewidth=0, linewidth=1.5, **look[arm]._asdict())
        axes.vlines(x, low, high, color=look[arm].color, linewidth=1.5, alpha=0.6)
    ticks = range(0, len(points), -(-len(points) // 8))
    axes.set_xticks(
        ticks, ["\n".join(short(written(it)) for it in points[at].values.values()) for at in ticks]
    )
    axes.set_xlim(-0.4, len(points) - 0.6)
    axes.grid(False, axis="x")
    if part == "difference":
        axes.axhline(0, color=INK, linewidth=1, zorder=1.5)
    legend(axes, [(arm, marks.key(look[arm])) for arm in lines])
    yield Plot(f"sweep_{part}_{metric}", axes, describe(metric).meaning)


def robustness(results: Results) -> Iterator[Plot]:
    metric, draws = results.primary, results.study.draws
    if not len(draws) or not results.compared(metric):
        return
    winner, found = standings(results.seeds.loc[metric], draws)
    for number, it in enumerate(found[:6]):
        look, leads = looks(results.arms)[it.rival], it.leads * scale(metric)
        if it.parameter:
            x = draws[draws["parameter"] == it.parameter].set_index("seed")["value"][leads.index]
            along = f"{it.parameter} ({notes(it.parameter)['unit']})"
        else:
            x, along = leads.rank(method="first"), "worlds, in order of the lead"
        axes = canvas(f"{describe(metric).label}: {winner} minus {it.rival}", along, unit(metric, True))
        axes.scatter(x, leads, color=look.color, marker=look.marker, linewidths=0, zorder=3)
        axes.axhline(0, color=INK, linewidth=1)
        yield Plot(f"robustness_{number}", axes, "Each mark is one drawn world.")
