"""The keywords that every environment takes."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from simrec.errors import InputError
from simrec.kernels.compiled import CORES
from simrec.scenario.model import Scenario
from simrec.scenario.reading import read_scenario

ScenarioOption = Scenario | str | Path | dict[str, Any] | None


def read_options(
    scenario: ScenarioOption, listeners: int | None, tracks: int | None, slate: int | None, days: int | None
) -> Scenario:
    """An environment uses a scenario's world, service and days, so a mapping needs no arms."""
    sizes = {"world.listeners": listeners, "world.tracks": tracks, "service.slate": slate, "days": days}
    typed = {key: size for key, size in sizes.items() if size is not None}
    if isinstance(scenario, Scenario) and not typed:
        return scenario
    if scenario is None or isinstance(scenario, dict):
        scenario = {"arms": {"radio": {"agent": "radio"}}} | (scenario or {})
    try:
        return read_scenario(scenario, typed)
    except InputError as error:
        raise InputError(re.sub(r"--set \S+: (\w+\.)?", "", str(error))) from None


def thread_count(threads: int | None) -> int:
    """No result depends on it, so by default every core is used."""
    if threads is not None and not (np.issubdtype(type(threads), np.integer) and threads >= 1):
        raise InputError(f"threads should be a whole number, at least 1, not {threads!r}.")
    return threads or CORES
