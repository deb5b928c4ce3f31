"""The measured answer in plain sentences. Only a verdict of `different` lets one claim a difference."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from simrec.metric_names import describe
from simrec.report.results import Estimate, Results, Row, scale, unit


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


def design(results: Results) -> str:
    scenario, world = results.scenario, results.scenario["world"]
    sizes = {"listener": world["listeners"], "track": world["tracks"], "day": scenario["days"]}
    sizes |= {"arm": len(results.arms), "seed": scenario["seeds"]}
    return ", ".join(counted(number, noun) for noun, number in sizes.items())


def notices(results: Results) -> list[Notice]:
    found = []
    if results.scenario["preview"]:
        text = "The world and the training were cut down for speed, so these numbers are not evidence."
        found.append(Notice("This is only a preview.", f"{text} Run the scenario without --quick for that."))
    if results.scenario["seeds"] == 1:
        text = "Any difference below may be chance. Run with --seeds 3 or more."
        found.append(Notice("One seed gives no interval.", text))
    causes = defaultdict(list)
    for failure in results.study.info["failures"]:
        causes[failure["arm"], failure["cause"].strip()].append(failure["seed"])
    for (arm, cause), seeds in causes.items():
        title = f"Arm {arm} failed on seed{'s' * (len(seeds) > 1)} {listed(seeds)}."
        headline, _, traceback = cause.partition("\n")
        found.append(Notice(title, f"Cause: {headline}", traceback))
    return found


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
