"""The world that each seed of a robustness study draws."""

import numpy as np

from simrec.scenario.model import REACTIONS, Scenario
from simrec.streams import Stream, generator
from simrec.world.config import WorldConfig, notes
from simrec.world.ranges import Ranges


def varied(scenario: Scenario) -> list[str]:
    """Return the names of the world parameters that each seed draws.

    Unless the scenario lists them, they are the assumed parameters that it leaves at their defaults.
    """
    if scenario.robustness is not True:
        return scenario.robustness or []
    fixed = {key.removeprefix("world.") for key in scenario.sweep}
    if scenario.world.data:
        fixed.add("genres")
    if scenario.borrowings():
        # Artists who react would give the two arms different releases.
        fixed.update(REACTIONS)

    names = []
    for name, field in WorldConfig.model_fields.items():
        if name in fixed or notes(name).get("origin") != "assumed":
            continue
        if getattr(scenario.world, name) == field.default:
            names.append(name)
    return names


def draws(scenario: Scenario, seed: int) -> dict[str, float]:
    """Return the value that a seed draws for each varied parameter."""
    fields = WorldConfig.model_fields
    ranges = Ranges(varied(scenario))
    # Every parameter has a number of its own, so its value does not depend on which others are varied.
    uniform = generator(seed, Stream.ROBUSTNESS).random(len(fields))
    quantile_of = dict(zip(fields, uniform, strict=True))
    quantiles = np.array([quantile_of[name] for name in ranges.names])
    values = ranges.values(quantiles)
    for name, value in values.items():
        if fields[name].annotation is int:
            values[name] = round(value)
    return values


def drawn(scenario: Scenario, seed: int) -> Scenario:
    """Return the scenario with the world that a seed draws."""
    if not scenario.robustness:
        return scenario
    world = scenario.world.model_copy(update=draws(scenario, seed))
    return scenario.model_copy(update={"world": world})
