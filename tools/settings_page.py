"""The settings reference, made from the code: `python -m tools.settings_page > docs/settings.md`."""

import json
from collections.abc import Collection
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from simrec.plugins.metric_names import CURVES, METRICS
from simrec.plugins.registry import agent_names, find_agent
from simrec.scenario.analysis import Contrast, Figure, Side
from simrec.scenario.arms import Happening, Learner, Match, Member, Solo, Split, StartsFrom
from simrec.scenario.model import Scenario
from simrec.scenario.service import Service
from simrec.settings import Settings
from simrec.world.config import WorldConfig, notes

INTRODUCTION = """# Settings and metrics

`make docs` writes this page from the code. Any setting can be given in a [scenario](scenarios.md) or as
`--set KEY=VALUE`.
"""
WORLD = """*Fitted* parameters were matched to published statistics within the range shown. No source
measures the *assumed* ones: any value in their range is plausible.
[The world](world.md) has the equations.
"""


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _table(header: list[str], rows: list[str]) -> str:
    rule = "|---" * len(header) + "|"
    return "\n".join([_row(*header), rule, *rows])


def _as_typed(value: Any) -> str:
    """Return a value as it is written in a scenario."""
    return json.dumps(value).strip('"').removesuffix(".0")


def _meaning(field: FieldInfo) -> str:
    """Return a field's documentation on one line."""
    return " ".join((field.description or "").split())


def _rows_of_values(settings: Settings, prefix: str = "", skip: Collection[str] = ()) -> list[str]:
    """Return a row for each value in a group of settings, and in the groups within it."""
    values = settings.model_dump(mode="json")
    rows = []
    for name, field in type(settings).model_fields.items():
        if name in skip:
            continue
        key = f"`{prefix}{name}`"
        meaning = _meaning(field)
        value = getattr(settings, name)
        if isinstance(value, Settings):
            if meaning:
                rows.append(f"| {key} | | {meaning} |")
            rows += _rows_of_values(value, prefix=f"{prefix}{name}.", skip=skip)
            continue
        if isinstance(settings, WorldConfig) and notes(name):
            meaning += " *{origin}, {range[0]:g} to {range[1]:g} ({unit})*".format(**notes(name))
        default = _as_typed(values[name])
        if field.is_required() and not prefix:
            default = ""  # it was given only so that the group could be built
        rows.append(_row(key, default, meaning))
    return rows


def _rows_of_fields(group: type[Settings], prefix: str = "", skip: Collection[str] = ()) -> list[str]:
    """Return a row for each field of a group that can't be built until some of its keys are given."""
    rows = []
    for name, field in group.model_fields.items():
        if name in skip:
            continue
        default = ""
        if not field.is_required():
            default = _as_typed(field.get_default(call_default_factory=True))
        meaning = _meaning(field)
        if get_origin(field.annotation) is Literal:
            choices = ", ".join(get_args(field.annotation))
            meaning += f" One of {choices}."
        rows.append(_row(f"`{prefix}{name}`", default, meaning))
    return rows


def _section(title: str, rows: list[str], text: str = "") -> str:
    parts = [f"## {title}"]
    if text:
        parts.append(text.strip())
    parts.append(_table(["Setting", "Default", "Meaning"], rows))
    return "\n\n".join(parts)


def _scenario_sections() -> list[str]:
    arm = Solo(agent="random")
    scenario = Scenario(arms={"any": arm})
    top_level = _rows_of_values(scenario, skip=("world", "service", "arms", "remedies"))
    split = _rows_of_fields(Split)
    member = _rows_of_fields(Member, skip=Learner.model_fields)
    contrast = _rows_of_fields(Contrast) + _rows_of_fields(Side, prefix="of.")
    service = _rows_of_values(Service(), prefix="service.")
    world = _rows_of_values(WorldConfig(), prefix="world.")
    return [
        _section("Scenario", top_level),
        _section("Arm", _rows_of_values(arm), text="Under `arms.NAME`."),
        _section(
            "Arm with several agents", split, text="Each agent takes the keys of an arm, and a `share`."
        ),
        _section("One of those agents", member),
        _section("Match", _rows_of_fields(Match)),
        _section("Trained agent to start from", _rows_of_fields(StartsFrom), text="Under `starts_from`."),
        _section("Timeline entry", _rows_of_fields(Happening)),
        _section("Contrast", contrast, text="Under `contrasts.NAME`."),
        _section("Figure", _rows_of_fields(Figure)),
        _section("Service", service),
        _section("World", world, text=WORLD),
    ]


def _agent_sections() -> list[str]:
    sections = []
    for name in agent_names():
        rows = _rows_of_values(find_agent(name).Config())
        if rows:
            sections.append(_section(f"Agent `{name}`", rows, text="Under `arms.NAME.settings`."))
    return sections


def _metric_sections() -> list[str]:
    metrics = [_row(f"`{name}`", metric.unit, metric.meaning) for name, metric in METRICS.items()]
    curves = [_row(f"`{name}`", curve.along, curve.meaning) for name, curve in CURVES.items()]
    return [
        "## Metrics",
        _table(["Metric", "Unit", "Meaning"], metrics),
        "## Curves",
        _table(["Curve", "Along", "Meaning"], curves),
    ]


def page() -> str:
    """Return the whole page as Markdown."""
    sections = [INTRODUCTION.strip(), *_scenario_sections(), *_agent_sections(), *_metric_sections()]
    return "\n\n".join(sections)


if __name__ == "__main__":
    print(page())
