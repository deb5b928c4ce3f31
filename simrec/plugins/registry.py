"""Finding agents by name, and the metrics that other packages have installed."""

from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from types import MappingProxyType
from typing import Any

from simrec.agent import Agent
from simrec.errors import InputError, nearest

PLUGGED: ContextVar[Mapping[str, type[Agent]]] = ContextVar("plugged", default=MappingProxyType({}))


@cache
def _installed() -> EntryPoints:
    return entry_points(group="simrec.agents")


@cache
def installed_metrics() -> list[Any]:
    return [it.load() for it in entry_points(group="simrec.metrics")]


def agent_names(plugged: bool = True) -> list[str]:
    return sorted({*_installed().names, *(PLUGGED.get() if plugged else ())})


def installed_as(agent: type[Agent]) -> str | None:
    return next(
        (it.name for it in _installed() if it.value == f"{agent.__module__}:{agent.__qualname__}"), None
    )


def find_agent(name: str) -> type[Agent]:
    """The class given as a plugin, or registered as `name` under the `simrec.agents` entry point."""
    if name not in (names := agent_names()):
        hint = nearest(name, names)
        raise InputError(f"there is no agent '{name}'. {hint} One of your own needs --plugin FILE.py")
    agent: type[Agent] = PLUGGED.get().get(name) or _installed()[name].load()
    return agent
