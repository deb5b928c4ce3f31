"""The settings reference, made from the code: `python -m tools.settings_page > docs/settings.md`."""

import itertools
import json
from collections.abc import Collection, Iterator
from typing import Literal, get_args, get_origin

from simrec.plugins.metric_names import CURVES, METRICS
from simrec.plugins.registry import agent_names, find_agent
from simrec.scenario.analysis import Contrast, Figure, Side
from simrec.scenario.arms import Happening, Learner, Match, Member, Solo, Split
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


def _rows(settings: Settings, prefix: str = "", skip: tuple[str, ...] = ()) -> Iterator[str]:
    values = settings.model_dump(mode="json")
    for name, field in type(settings).model_fields.items():
        meaning, value = " ".join((field.description or "").split()), getattr(settings, name)
        if name in skip:
            continue
        if isinstance(value, Settings):
            yield from [f"| `{prefix}{name}` | | {meaning} |"] * bool(meaning)
            yield from _rows(value, f"{prefix}{name}.", skip)
            continue
        if isinstance(settings, WorldConfig) and (about := notes(name)):
            meaning += " *{origin}, {range[0]:g} to {range[1]:g} ({unit})*".format(**about)
        shown = (
            ""
            if field.is_required() and not prefix
            else json.dumps(values[name]).strip('"').removesuffix(".0")
        )
        yield f"| `{prefix}{name}` | {shown} | {meaning} |"


def _fields(group: type[Settings], prefix: str = "", skip: Collection[str] = ()) -> Iterator[str]:
    """For a group that has no value until some of its keys are given."""
    for name, field in group.model_fields.items():
        if name in skip:
            continue
        value = "" if field.is_required() else json.dumps(field.get_default(call_default_factory=True))
        choices = (
            f" One of {', '.join(get_args(field.annotation))}."
            if get_origin(field.annotation) is Literal
            else ""
        )
        meaning = " ".join((field.description or "").split())
        yield f"| `{prefix}{name}` | {value.strip(chr(34)).removesuffix('.0')} | {meaning}{choices} |"


def _section(title: str, rows: Iterator[str], text: str = "") -> str:
    table = "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])
    return "\n".join([f"## {title}\n", *[text] * bool(text), f"{table}\n"])


def page() -> str:
    scenario = Scenario(arms={"any": Solo(agent="random")})
    agents = {name: find_agent(name).Config() for name in agent_names()}
    metrics = (f"| `{name}` | {it.unit} | {it.meaning} |" for name, it in METRICS.items())
    curves = (f"| `{name}` | {it.along} | {it.meaning} |" for name, it in CURVES.items())
    sections = [
        _section("Scenario", _rows(scenario, skip=("world", "service", "arms", "remedies"))),
        _section("Arm", _rows(Solo(agent="random")), "Under `arms.NAME`.\n"),
        _section(
            "Arm with several agents", _fields(Split), "Each agent takes the keys of an arm, and a `share`.\n"
        ),
        _section("One of those agents", _fields(Member, skip=Learner.model_fields)),
        _section("Match", _fields(Match)),
        _section("Timeline entry", _fields(Happening)),
        _section(
            "Contrast", itertools.chain(_fields(Contrast), _fields(Side, "of.")), "Under `contrasts.NAME`.\n"
        ),
        _section("Figure", _fields(Figure)),
        _section("Service", _rows(Service(), "service.")),
        _section("World", _rows(WorldConfig(), "world."), WORLD),
        *(
            _section(f"Agent `{name}`", _rows(config), "Under `arms.NAME.settings`.\n")
            for name, config in agents.items()
            if type(config).model_fields
        ),
        "\n".join(["## Metrics\n", "| Metric | Unit | Meaning |", "|---|---|---|", *metrics]),
        "\n".join(["\n## Curves\n", "| Curve | Along | Meaning |", "|---|---|---|", *curves]),
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    print(page())
