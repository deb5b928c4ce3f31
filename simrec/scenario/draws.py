"""The world that each seed of a robustness study draws."""

import numpy as np

from simrec.scenario.model import REACTIONS, Scenario
from simrec.streams import Stream, generator
from simrec.world.config import WorldConfig, notes
from simrec.world.ranges import Ranges


def varied(scenario: Scenario) -> list[str]:
    """Unless the scenario lists them, the assumed parameters that it leaves at their defaults."""
    if scenario.robustness is not True:
        return scenario.robustness or []
    world, fixed = scenario.world, {key.removeprefix("world.") for key in scenario.sweep}
    fixed |= {*["genres"] * bool(world.data), *REACTIONS * bool(scenario.borrowings())}
    return [
        name
        for name, field in WorldConfig.model_fields.items()
        if notes(name).get("origin") == "assumed"
        and getattr(world, name) == field.default
        and name not in fixed
    ]


def draws(scenario: Scenario, seed: int) -> dict[str, float]:
    fields, ranges = WorldConfig.model_fields, Ranges(varied(scenario))
    places = dict(zip(fields, generator(seed, Stream.ROBUSTNESS).random(len(fields)), strict=True))
    values = ranges.values(np.array([places[name] for name in ranges.names]))
    return {name: round(value) if fields[name].annotation is int else value for name, value in values.items()}


def drawn(scenario: Scenario, seed: int) -> Scenario:
    if not scenario.robustness:
        return scenario
    return scenario.model_copy(update={"world": scenario.world.model_copy(update=draws(scenario, seed))})
