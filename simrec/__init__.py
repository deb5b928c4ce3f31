"""A simulator of recommender feedback loops in music. Everything public is imported from here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from simrec.errors import AgentError, InputError, SimrecError
from simrec.events import DAY, EVENT, HOUR, MINUTE, SURFACES, Array, Events, blank, enjoyed, grade

if TYPE_CHECKING:
    from simrec.agent import Agent, Capacity, Catalogue, Requests, Setup, Training
    from simrec.running import run
    from simrec.scenario import Scenario
    from simrec.settings import Count, Duration, Settings
    from simrec.study.folder import Study, load

# These load on first use, which keeps `import simrec` and `simrec --help` quick.
_HOMES = {
    **dict.fromkeys(("Agent", "Capacity", "Catalogue", "Requests", "Setup", "Training"), "agent"),
    **dict.fromkeys(("Count", "Duration", "Settings"), "settings"),
    **dict.fromkeys(("Study", "load"), "study.folder"),
    "Scenario": "scenario",
    "run": "running",
}

__all__ = [
    "DAY", "EVENT", "HOUR", "MINUTE", "SURFACES", "Agent", "AgentError", "Array", "Capacity", "Catalogue",
    "Count", "Duration", "Events", "InputError", "Requests", "Scenario", "Settings", "Setup", "SimrecError",
    "Study", "Training", "blank", "enjoyed", "grade", "load", "run",
]  # fmt: skip

gymnasium.register("simrec/Service-v0", "simrec.envs.service:ServiceEnv")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simrec' has no attribute '{name}'")
    return getattr(import_module(f"simrec.{_HOMES[name]}"), name)
