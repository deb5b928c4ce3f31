"""The settings reference, made from the code: `python -m simrec.reference > docs/settings.md`."""

import json
from collections.abc import Iterator

from simrec.agent import agent_names, find_agent
from simrec.metric_names import METRICS
from simrec.scenario import Arm, Scenario, Service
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
            yield from _rows(value, f"{prefix}{name}.")
            continue
        if isinstance(settings, WorldConfig) and (about := notes(name)):
            meaning += " *{origin}, {range[0]:g} to {range[1]:g} ({unit})*".format(**about)
        shown = json.dumps(values[name]).strip('"').removesuffix(".0")
        yield f"| `{prefix}{name}` | {shown} | {meaning} |"


def _section(title: str, rows: Iterator[str], text: str = "") -> str:
    table = "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])
    return "\n".join([f"## {title}\n", *[text] * bool(text), f"{table}\n"])


def page() -> str:
    scenario = Scenario(arms={"any": Arm(agent="random")})
    agents = {name: find_agent(name).Config() for name in agent_names()}
    metrics = (f"| `{name}` | {it.unit} | {it.meaning} |" for name, it in METRICS.items())
    sections = [
        _section("Scenario", _rows(scenario, skip=("world", "service", "arms"))),
        _section("Service", _rows(Service(), "service.")),
        _section("World", _rows(WorldConfig(), "world."), WORLD),
        *(
            _section(f"Agent `{name}`", _rows(config), "Under `arms.NAME.settings`.\n")
            for name, config in agents.items()
            if type(config).model_fields
        ),
        "\n".join(["## Metrics\n", "| Metric | Unit | Meaning |", "|---|---|---|", *metrics]),
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    print(page())
