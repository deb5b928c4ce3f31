"""The measured answer in plain sentences. Only a verdict of `different` lets one claim a difference."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from simrec.analysis.robustness import standings
from simrec.plugins.metric_names import describe
from simrec.report.results import Estimate, Results, Row, scale, setting, unit

OFF_POLICY = {"offline_ips", "offline_snips", "offline_doubly_robust"}


class Notice(NamedTuple):
    """Something to know before reading the numbers."""

    title: str
    text: str
    detail: str = ""  # a traceback


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def sides(averaged: list[dict[str, Any]]) -> str:
    """One half of a contrast."""
    periods = {"whole": None, "early": "first third", "late": "last third"}
    details = [", ".join(filter(None, (side["group"], periods[side["period"]]))) for side in averaged]
    names = [side["arm"] + f" ({it})" * bool(it) for side, it in zip(averaged, details, strict=True)]
    return names[0] if len(names) == 1 else f"the mean of {listed(names)}"


def design(results: Results) -> str:
    scenario, world = results.scenario, results.scenario["world"]
    sizes = {"listener": world["listeners"], "track": world["tracks"], "day": scenario["days"]}
    sizes |= {"arm": len(results.arms), "seed": scenario["seeds"]}
    swept = {key.removeprefix("world.").removesuffix("s") for key in scenario["sweep"]}
    sizes |= {"setting": len(results.study.info["points"])} if swept else {}
    return ", ".join(counted(number, noun) for noun, number in sizes.items() if noun not in swept)


def notices(results: Results) -> list[Notice]:
    found = []
    if results.scenario["preview"]:
        text = "The world and the training were cut down for speed, so these numbers are not evidence."
        found.append(Notice("This is only a preview.", f"{text} Run the scenario without --quick for that."))
    if results.scenario["seeds"] == 1:
        text = "Any difference below may be chance. Run with --seeds 3 or more."
        found.append(Notice("One seed gives no interval.", text))
    for arm, cause, seeds in _by_cause(results, "failures"):
        headline, _, traceback = cause.partition("\n")
        found.append(Notice(f"Arm {arm} failed on {seeds}.", f"Cause: {headline}", traceback))
    asked = {name for it in results.scenario["figures"] for name in (it["metric"], *it["against"])}
    # A log with no propensities at all is no news, unless the study is about them.
    for arm, cause, seeds in _by_cause(results, "refusals"):
        if results.scenario["incumbent"]["remedies"]["explore"] or {*asked, results.primary} & OFF_POLICY:
            found.append(Notice(f"Arm {arm} has no off-policy estimates on {seeds}.", f"Cause: {cause}."))
    if results.rows and "utility_per_play" not in results.rows:
        found.append(Notice("No recommended track was played.", "Give the study more listeners or days."))
    return found


def _by_cause(results: Results, kind: str) -> list[tuple[str, str, str]]:
    seeds = defaultdict(set)
    for it in results.study.info[kind]:
        seeds[it["arm"], it["cause"].strip(), setting(results.study.info["points"][it["point"]])].add(
            it["seed"]
        )
    return [
        (arm, cause, f"seed{'s' * (len(found) > 1)} {listed(sorted(found))}" + f" with {where}" * bool(where))
        for (arm, cause, where), found in seeds.items()
    ]


def robustness(results: Results) -> list[str]:
    """How often the arm with the highest mean leads each other one, across the drawn worlds."""
    if not len(results.study.draws) or not results.compared(results.primary):
        return []
    winner, found = standings(results.seeds.loc[results.primary], results.study.draws)
    sentences = []
    for it in found:
        held = f"{winner} is above {it.rival} in {(it.leads > 0).sum()} of {counted(len(it.leads), 'world')}"
        cause = "No one assumption explains the gap better than chance would."
        if it.parameter:
            side, way = ("below", "grows") if it.correlation > 0 else ("above", "shrinks")
            flip = (
                "which alone does not flip it"
                if math.isnan(it.flips_at)
                else f"and flips {side} about {it.flips_at:.2g}"
            )
            cause = f"Its lead {way} with {it.parameter} (rank correlation {it.correlation:+.2f}), {flip}."
        sentences.append(f"{held} (95% interval {it.low:.0%} to {it.high:.0%}). {cause}")
    return sentences


def outcome(row: Row) -> str:
    """The verdict, with its direction."""
    if row.verdict == "different":
        return "higher" if row.difference.mean > 0 else "lower"
    return row.verdict


def headline(results: Results) -> str:
    label, control = describe(results.primary).label, results.control
    rows, compared = results.rows.get(results.primary, {}), results.compared(results.primary)
    if not results.rows:
        return "No arm finished, so there is no answer."
    if not rows:
        return f"{label}, the primary metric, was not measured in this run, so there is no answer."
    if control not in rows:
        return f"{label} has no value under {control}, the control, so no arm can be compared with it."
    if not compared:
        return (
            f"{label} was {_level(results, control)} under {control}. No other arm can be compared with it."
        )
    arms = defaultdict(list)
    for arm, row in compared.items():
        arms[outcome(row)].append(arm)
    claims = {"higher": "higher", "lower": "lower", "equivalent": "practically the same"}
    known = [f"{words} under {listed(arms[kind])}" for kind, words in claims.items() if kind in arms]
    if not known:
        return f"{label}: this run can't tell whether any arm differs from {control}, the control."
    unknown = f" This run can't tell for {listed(arms['inconclusive'])}." if "inconclusive" in arms else ""
    return f"{label}, compared with {control}, was {'; '.join(known)}.{unknown}"


def findings(results: Results) -> dict[str, str]:
    """A sentence or two on the primary metric for each arm that has it."""
    rows = results.rows.get(results.primary, {})
    return {arm: _finding(results, arm, row) for arm, row in rows.items()}


def _level(results: Results, arm: str) -> str:
    level, name = results.rows[results.primary][arm].level, unit(results.primary)
    return str(level) if scale(results.primary) == 100 or name == "0 to 1" else f"{level} {name}"


def _finding(results: Results, arm: str, row: Row) -> str:
    difference = row.difference
    if not difference:
        if arm == results.control and results.compared(results.primary):
            return f"{_level(results, arm)}. This is the control."
        interval = f" (95% interval {row.level.interval})" if row.level.interval else ""
        return f"{_level(results, arm)}{interval}."
    measured = f"{row.level}, a difference of {difference}"
    if not difference.interval:
        return f"{measured} in a single seed, which may be chance."
    if row.verdict == "different":
        meaning = f"That is {outcome(row)} than the control."
    elif row.verdict == "equivalent":
        margin = str(Estimate(results.primary, results.margin, is_difference=True)).removeprefix("+")
        meaning = f"Any difference is under {margin}, the smallest that matters."
    elif difference.excludes_zero:
        meaning = f"Allowing for {len(results.compared(results.primary))} comparisons, that may be chance."
    else:
        meaning = "That may be chance."
    return f"{measured} (95% interval {difference.interval}). {meaning}"
