"""The keywords that every environment takes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from simrec.errors import InputError
from simrec.kernels.compiled import CORES
from simrec.plugins.loading import Plugin, Plugins
from simrec.scenario.model import Scenario
from simrec.scenario.reading import read_scenario

ScenarioOption = Scenario | str | Path | dict[str, Any] | None
PluginsOption = Iterable[Plugin] | Plugin


def read_plugins(plugins: PluginsOption) -> Plugins:
    """Load the files or classes that hold the scenario's mechanisms or listener model."""
    return Plugins([plugins] if isinstance(plugins, str | Path | type) else plugins)


def read_options(
    scenario: ScenarioOption, listeners: int | None, tracks: int | None, slate: int | None, days: int | None
) -> Scenario:
    """Return the scenario, with any sizes that are given in place of its own.

    An environment uses only a scenario's world, service and days, so a mapping needs no arms.
    """
    sizes = {"world.listeners": listeners, "world.tracks": tracks, "service.slate": slate, "days": days}
    overrides = {key: size for key, size in sizes.items() if size is not None}
    if isinstance(scenario, Scenario) and not overrides:
        return scenario
    if scenario is None or isinstance(scenario, dict):
        scenario = {"arms": {"radio": {"agent": "radio"}}} | (scenario or {})
    try:
        return read_scenario(scenario, overrides)
    except InputError as error:
        # The reader speaks of the command line's --set, where the user here wrote a keyword.
        raise InputError(re.sub(r"--set \S+: (\w+\.)?", "", str(error))) from None


def check_whole_number(name: str, value: Any, least: int) -> None:
    """Raise an `InputError` unless `value` is an integer of at least `least`."""
    if not np.issubdtype(type(value), np.integer) or value < least:
        raise InputError(f"{name} should be a whole number, at least {least}, not {value!r}.")


def thread_count(threads: int | None) -> int:
    """Return the number of threads to use. No result depends on it, so the default is every core."""
    if threads is None:
        return CORES
    check_whole_number("threads", threads, least=1)
    return threads
