"""Agents, components and metrics of the user's own, given as objects or as Python files."""

import hashlib
import inspect
import math
import secrets
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simrec.agent import Agent
from simrec.component import Component
from simrec.errors import InputError, MetricError, with_traceback
from simrec.plugins.metric_names import METRICS, Metric, defined
from simrec.plugins.registry import installed_agents, installed_as, installed_metrics, name_of, registered
from simrec.settings import Settings


@dataclass(frozen=True)
class CustomMetric:
    """A user's function from a `Day` to a number, with what the report says about it."""

    name: str
    about: Metric
    measure: Callable[[Any], float]

    def __call__(self, day: Any) -> float:
        try:
            value = self.measure(day)
        except (Exception, SystemExit) as error:
            raise MetricError(f"metric {self.name} raised {with_traceback(error)}") from None
        if not isinstance(value, int | float | np.number) or math.isinf(value):
            what = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)[:60]
            raise MetricError(f"metric {self.name} returned {what}, not one finite number or NaN")
        return float(value)


def metric(unit: str = "", cumulative: bool = False) -> Callable[[Callable[[Any], float]], CustomMetric]:
    """Make a metric of a function from a `Day` to a number. Its docstring explains it in the report.

    The unit `share` is shown as a percentage. A cumulative metric is summed up by its last day.
    """
    if not isinstance(unit, str):
        raise InputError('write @simrec.metric() with its brackets, as in @simrec.metric(unit="share")')

    def declare(function: Callable[[Any], float]) -> CustomMetric:
        label = function.__name__.replace("_", " ").capitalize()
        meaning = " ".join((function.__doc__ or "").split())
        about = Metric(label=label, unit=unit, meaning=meaning, cumulative=cumulative)
        return CustomMetric(name=function.__name__, about=about, measure=function)

    return declare


class PluginFile(NamedTuple):
    """Workers get a file's text, so they need neither the file nor a way to pickle what it defines."""

    path: str
    source: bytes


Plugin = type[Agent] | type[Component] | CustomMetric | str | Path


class Contents(NamedTuple):
    """What some plugins define, by name. Components are by kind and name."""

    agents: dict[str, type[Agent]]
    metrics: dict[str, CustomMetric]
    components: dict[tuple[str, str], type[Component]]

    def add(self, item: Any) -> None:
        """Check an agent, a component or a metric, and file it under its name."""
        if isinstance(item, CustomMetric):
            self._add_metric(item)
            return
        if not _is_plugin_class(item):
            raise InputError(
                f"{item!r} is not a subclass of simrec.Agent or simrec.Component, a simrec.metric "
                "or a file's path."
            )
        if not issubclass(item.Config, Settings):
            raise InputError(f"{item.__name__}.Config should be a subclass of simrec.Settings.")
        if isinstance(getattr(item, "kept", None), str):
            raise InputError(f'{item.__name__}.kept should be a tuple. With its comma: ("{item.kept}",)')
        if issubclass(item, Component):
            self._add_component(item)
        elif not installed_as(item):
            self._add_agent(item)

    def _add_metric(self, custom: CustomMetric) -> None:
        if custom.name in METRICS or self.metrics.setdefault(custom.name, custom) is not custom:
            raise InputError(f"There is already a metric '{custom.name}'. Give the function another name.")

    def _add_agent(self, agent: type[Agent]) -> None:
        name = name_of(agent)
        if name in installed_agents().names or self.agents.setdefault(name, agent) is not agent:
            raise InputError(f"There is already an agent '{name}'. Give the class another name.")

    def _add_component(self, component: type[Component]) -> None:
        if not hasattr(component, "kind"):
            raise InputError(
                f"{component.__name__} has no `kind`. Subclass the base of one kind of component, "
                "not simrec.Component itself."
            )
        name = name_of(component)
        if self.components.setdefault((component.kind, name), component) is not component:
            label = component.kind.replace("_", " ")
            raise InputError(f"There is already a {label} '{name}'. Give the class another name.")


class Plugins:
    """The plugins of one run. Files are read and checked at once, and the whole can be sent to a worker."""

    def __init__(self, given: Iterable[Plugin] = ()) -> None:
        self.given = [_read(Path(it)) if isinstance(it, str | Path) else it for it in given]
        self.contents()

    def contents(self) -> Contents:
        """Return what the plugins define, together with the metrics of installed packages."""
        contents = Contents(agents={}, metrics={}, components={})
        for custom in installed_metrics():
            contents.add(custom)
        for plugin in self.given:
            for item in _load(plugin) if isinstance(plugin, PluginFile) else [plugin]:
                contents.add(item)
        return contents

    @contextmanager
    def active(self) -> Iterator[None]:
        """Let scenarios name what the plugins define within this block."""
        contents = self.contents()
        descriptions = {name: custom.about for name, custom in contents.metrics.items()}
        with registered(contents.agents, contents.components), defined(descriptions):
            yield

    def sources(self) -> Iterator[bytes]:
        """The files' code, and their neighbours'. An object may depend on anything, so never matches."""
        yield from (Path(inspect.getfile(it.measure)).read_bytes() for it in installed_metrics())
        for it in self.given:
            if isinstance(it, PluginFile):
                yield from (it.source, *_neighbours(Path(it.path).parent))
            elif isinstance(it, CustomMetric) or not installed_as(it):
                yield secrets.token_bytes()


def _neighbours(folder: Path) -> Iterator[bytes]:
    """The top-level modules and packages that have been imported from a folder."""
    for path in sorted(folder.iterdir()):
        if path.stem in sys.modules and (path.suffix == ".py" or (path / "__init__.py").is_file()):
            yield from (it.read_bytes() for it in ([path] if path.is_file() else sorted(path.rglob("*.py"))))


def _is_plugin_class(item: Any) -> bool:
    return inspect.isclass(item) and issubclass(item, Agent | Component)


def _read(path: Path) -> PluginFile:
    try:
        return PluginFile(str(path.resolve()), path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


@cache
def _load(file: PluginFile) -> list[Any]:
    module = types.ModuleType(f"simrec_plugin_{hashlib.sha256(file.source).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = file.path, module
    # As when Python runs the file, it can import its neighbours.
    sys.path.append(str(Path(file.path).parent))
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file.path
        ]
        place = f"{file.path}, line {lines[-1]}" if lines else file.path
        raise InputError(f"{place}: {type(error).__name__}: {error}") from None
    found = [
        it
        for it in vars(module).values()
        if isinstance(it, CustomMetric) or (_is_plugin_class(it) and it.__module__ == module.__name__)
    ]
    if not found:
        raise InputError(
            f"{file.path} defines no subclass of simrec.Agent or simrec.Component, and no simrec.metric."
        )
    return found
