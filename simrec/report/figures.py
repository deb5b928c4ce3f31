"""The figures of every report. Each function yields as many as the study has data for, which may be none."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simrec.events import DAY, HALF_PLAYED
from simrec.metrics.close_ups import DIARY_DAYS
from simrec.plugins.metric_names import describe
from simrec.report import kinds
from simrec.report.marks import DAYS, curves, daily, dots
from simrec.report.results import Results, scale, unit
from simrec.report.style import GREY, INK, Plot, arm_rows, canvas, legend, looks

CHANCE: dict[str, Any] = {"linestyle": (0, (1, 2)), "linewidth": 1.5}
DIARIES = 6  # arms
LOVED = 1.5  # utility


def differences(results: Results) -> Iterator[Plot]:
    for metric in results.main[:6]:
        yield from kinds.difference(results, metric)


def trends(results: Results) -> Iterator[Plot]:
    for metric in results.main[:6]:
        yield from kinds.trend(results, metric)


def groups(results: Results) -> Iterator[Plot]:
    yield from kinds.groups(results, results.primary)


def releases(results: Results) -> Iterator[Plot]:
    yield from kinds.curve(results, "recommended_by_age")
    yield from _levels(results, "fresh_reach")


def trade_off(results: Results) -> Iterator[Plot]:
    # Against itself true utility would show nothing, so it meets what a service would watch in its place.
    yield from kinds.scatter(
        results,
        "true_utility",
        ["listening_minutes" if results.primary == "true_utility" else results.primary],
    )


def diaries(results: Results) -> Iterator[Plot]:
    """One listener's days, with the service's view of each play above the line and their own below it."""
    diary = results.study.diary.assign(day=results.study.diary["time"] // DAY)
    seen = np.select([diary["like"].astype(bool), diary["played"] >= HALF_PLAYED], [0, 1], 2)
    felt = np.select([diary["utility"] > LOVED, diary["utility"] > 0], [0, 1], 2)
    sides = (1, seen, ("liked", "played", "skipped")), (-1, felt, ("loved", "fine", "worse than silence"))
    days = min(results.values.get("days", results.scenario["days"]), DIARY_DAYS) if len(diary) else 0
    tallest = diary.groupby(["arm", "day"]).size().max()
    for number, (arm, look) in enumerate(list(looks(results.arms).items())[: DIARIES * bool(days)]):
        axes = canvas(f"One listener under {arm}", DAYS, "recommended plays", height=2.8)
        own, shades = (
            (diary["arm"] == arm).to_numpy(),
            [look.color, sns.light_palette(look.color, 5)[2], "#f2c9b8"],
        )
        for sign, kind, _ in sides:
            base = np.zeros(days)
            for grade, shade in enumerate(shades):
                counts = sign * np.bincount(diary["day"][own & (kind == grade)].astype(int), minlength=days)
                axes.bar(
                    np.arange(days), counts, 0.8, base, color=shade, linewidth=0, hatch="////" * (grade == 2)
                )
                base += counts
        axes.axhline(0, color=INK, linewidth=1)
        axes.set_ylim(-1.3 * tallest, 1.3 * tallest)
        axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.0f}")
        axes.locator_params(integer=True)
        axes.grid(False, axis="x")
        for y, text in ((0.98, "what the service saw"), (0.02, "what the listener felt")):
            axes.text(
                0.01, y, text, transform=axes.transAxes, va="top" if y > 0.5 else "bottom", style="italic"
            )
        names = [f"{one} / {other}" for one, other in zip(sides[0][2], sides[1][2], strict=True)]
        legend(
            axes,
            [
                (name, Patch(facecolor=shade, hatch="////" * (grade == 2)))
                for grade, (name, shade) in enumerate(zip(names, shades, strict=True))
            ],
        )
        fooled = int((own & (seen < 2) & (felt == 2)).sum())
        yield Plot(
            f"diary_{number}",
            axes,
            f"Of {own.sum():,} plays, {fooled:,} looked fine to the service and were worse than silence.",
        )


def training(results: Results) -> Iterator[Plot]:
    yield from kinds.curve(results, "warm_start_loss")
    yield from kinds.trend(results, "training_loss")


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
        entries = curves(results, axes, daily(results, metric), "day", 100)
        for arm, chance in daily(results, "teacher_recall_chance").groupby("arm"):
            # Half a day each way, so that a single day has a line too.
            days = np.add.outer(chance["day"].to_numpy(), [-0.5, 0.5]).ravel()
            axes.plot(days, 100 * chance["mean"].repeat(2), color=looks(results.arms)[arm].color, **CHANCE)
        axes.set_ylim(0, 100)
        legend(axes, [*entries, ("by chance", Line2D([], [], color=GREY, **CHANCE))])
        yield Plot(metric, axes, f"{describe(metric).meaning} Dotted: what a random order would score.")


def offline(results: Results) -> Iterator[Plot]:
    yield from _levels(results, "offline_recall", "offline_relevance", "offline_auc", "offline_pair_accuracy")


ALL = differences, trends, groups, releases, trade_off, diaries, training, losses, teacher, offline


def _levels(results: Results, *metrics: str) -> Iterator[Plot]:
    for metric in results.measured(*metrics):
        levels = {arm: row.level for arm, row in results.rows[metric].items()}
        axes = dots(describe(metric).label, unit(metric), levels, looks(results.arms))
        if scale(metric) == 100:
            left, right = axes.get_xlim()
            axes.set_xlim(max(left, -min(right, 100) / 40), min(right, 102.5))
        yield Plot(metric, axes, describe(metric).meaning)
