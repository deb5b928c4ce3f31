"""The measured answer in plain sentences. Only a verdict of `different` lets one claim a difference."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from simrec.analysis.robustness import Standing, standings
from simrec.plugins.metric_names import describe
from simrec.report.estimates import Estimate, is_share, unit
from simrec.report.results import Results, Row

PERIOD_NAMES = {"whole": "", "early": "first third", "late": "last third"}
CLAIMS = {"higher": "higher", "lower": "lower", "equivalent": "practically the same"}


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in `1 seed` and `3 seeds`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(items: Iterable[object]) -> str:
    """Write items as `a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def with_seeds(text: str, estimate: Estimate) -> str:
    """Add to a name or a verdict how many seeds an estimate rests on, unless it rests on all."""
    return f"{text} ({estimate.seeds_used})".strip() if estimate.seeds_used else text


def contrast_side(averaged: list[dict[str, Any]]) -> str:
    """Describe one half of a contrast, which may be the mean of several arms, groups or periods."""
    names = []
    for side in averaged:
        details = [detail for detail in (side["group"], PERIOD_NAMES[side["period"]]) if detail]
        names.append(f"{side['arm']} ({', '.join(details)})" if details else side["arm"])
    return names[0] if len(names) == 1 else f"the mean of {listed(names)}"


def study_size(results: Results) -> str:
    """Give the study's numbers of listeners, tracks, days, arms and seeds, except those that it sweeps."""
    scenario = results.scenario
    sizes = {
        "listener": scenario["world"]["listeners"],
        "track": scenario["world"]["tracks"],
        "day": scenario["days"],
        "arm": len(results.arms),
        "seed": scenario["seeds"],
    }
    swept = {key.removeprefix("world.").removesuffix("s") for key in scenario["sweep"]}
    if swept:
        sizes["setting"] = len(results.study.info["points"])
    return ", ".join(counted(number, noun) for noun, number in sizes.items() if noun not in swept)


def outcome(row: Row) -> str:
    """Return the verdict, with `different` replaced by its direction."""
    if row.verdict == "different":
        return "higher" if row.difference.mean > 0 else "lower"
    return row.verdict


def headline(results: Results) -> str:
    """Answer the study's question in a sentence or two, or say why there is no answer."""
    label = describe(results.primary).label
    control = results.control
    rows = results.rows.get(results.primary, {})
    compared = results.compared(results.primary)
    if not results.rows:
        return "No arm finished, so there is no answer."
    if not rows:
        fate = "left out of" if results.primary in results.left_out else "not measured in"
        return f"{label}, the primary metric, was {fate} this run, so there is no answer."
    if control not in rows:
        return f"{label} has no value under {control}, the control, so no arm can be compared with it."
    if not compared:
        level = _with_unit(rows[control].level)
        return f"{label} was {level} under {control}. No other arm can be compared with it."

    arms = defaultdict(list)
    for arm, row in compared.items():
        arms[outcome(row)].append(with_seeds(arm, row.difference))
    claims = [
        f"{words} under {listed(arms[verdict])}" for verdict, words in CLAIMS.items() if verdict in arms
    ]
    if not claims:
        return f"{label}: this run can't tell whether any arm differs from {control}, the control."
    sentence = f"{label}, compared with {control}, was {'; '.join(claims)}."
    if "inconclusive" in arms:
        sentence += f" This run can't tell for {listed(arms['inconclusive'])}."
    return sentence


def findings(results: Results) -> dict[str, str]:
    """Return a few sentences on the primary metric for each arm that has it."""
    rows = results.rows.get(results.primary, {})
    found = {}
    for arm, row in rows.items():
        found[arm] = _comparison(results, arm, row) if row.difference else _level(results, arm, row.level)
        found[arm] += _level_in_table(results, arm, row.level)
    return found


def _with_unit(level: Estimate) -> str:
    name = unit(level.metric)
    if is_share(level.metric) or name in ("", "0 to 1"):
        return str(level)
    return f"{level} {name}"


def _level(results: Results, arm: str, level: Estimate) -> str:
    measured = _with_unit(level)
    if level.seeds_used:
        measured += f" on {level.seeds_used}"
    if arm == results.control and results.compared(results.primary):
        return f"{measured}. This is the control."
    if level.interval:
        measured += f" (95% interval {level.interval})"
    return f"{measured}."


def _level_in_table(results: Results, arm: str, level: Estimate) -> str:
    """Explain why the table of levels has another mean for an arm, if it has."""
    levels, _ = results.levels(results.primary)
    if str(levels[arm]) == str(level):
        return ""
    seeds = level.seeds_used or f"all {results.scenario['seeds']} seeds"
    return f" Its mean on {seeds} is {level}. The table's {levels[arm]} is from the seeds that every arm has."


def _comparison(results: Results, arm: str, row: Row) -> str:
    difference = row.difference
    level = str(row.level)
    if difference.seeds_used:
        level = (
            f"On the {difference.seeds_used} that both have, "
            f"{row.paired_level} against the control's {row.paired_control}"
        )
    measured = f"{level}, a difference of {difference}"
    seeds = len(row.pair.values)
    if seeds == 1:
        return f"{measured} in a single seed, which may be chance."
    if difference.is_tied:
        sentences = (
            f"{measured} in each of {seeds} seeds. Tied seeds don't show how much another could differ."
        )
        if difference.mean == 0:
            sentences += " Check that what sets this arm apart can affect the metric."
        return sentences
    return f"{measured} (95% interval {difference.interval}). {_meaning(results, arm, row)}"


def _meaning(results: Results, arm: str, row: Row) -> str:
    if row.verdict == "different":
        return f"That is {outcome(row)} than the control."
    if row.verdict == "equivalent":
        margin = Estimate(results.primary, results.margin(arm), is_difference=True)
        return f"Any difference is under {str(margin).removeprefix('+')}, the smallest that matters."
    if row.difference.excludes_zero:
        comparisons = len(results.compared(results.primary))
        return f"Allowing for {comparisons} comparisons, that may be chance."
    return "That may be chance."


def robustness(results: Results) -> list[str]:
    """Say how often the arm with the highest mean leads each other one, across the drawn worlds."""
    if results.study.draws.empty or not results.compared(results.primary):
        return []
    winner, rivals = standings(results.seeds.loc[results.primary], results.study.draws)
    sentences = []
    for standing in rivals:
        wins = (standing.leads > 0).sum()
        worlds = counted(len(standing.leads), "world")
        sentences.append(
            f"{winner} is above {standing.rival} in {wins} of {worlds} "
            f"(95% interval {standing.low:.0%} to {standing.high:.0%}). {_what_it_hangs_on(standing)}"
        )
    return sentences


def _what_it_hangs_on(standing: Standing) -> str:
    if not standing.parameter:
        return "No one assumption explains the gap better than chance would."
    grows = standing.correlation > 0
    if math.isnan(standing.flips_at):
        flip = "which alone does not flip it"
    else:
        flip = f"and flips {'below' if grows else 'above'} about {standing.flips_at:.2g}"
    trend = f"Its lead {'grows' if grows else 'shrinks'} with {standing.parameter}"
    return f"{trend} (rank correlation {standing.correlation:+.2f}), {flip}."
