"""Agents and metrics of the user's own, given as objects or as Python files."""

import hashlib
import inspect
import math
import re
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
from simrec.errors import InputError, MetricError, with_traceback
from simrec.plugins.metric_names import METRICS, Metric, defined
from simrec.plugins.registry import PLUGGED, agent_names, installed_as, installed_metrics
from simrec.settings import Settings


@dataclass(frozen=True)
class CustomMetric:
    name: str
    about: Metric
    measure: Callable[[Any], float]

    def __call__(self, day: Any) -> float:
        try:
            value = self.measure(day)
        except Exception as error:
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
        name, meaning = function.__name__, " ".join((function.__doc__ or "").split())
        return CustomMetric(
            name, Metric(name.replace("_", " ").capitalize(), unit, meaning, cumulative), function
        )

    return declare


def name_of(agent: type[Agent]) -> str:
    """`MostLiked` is `most_liked` in a scenario."""
    return installed_as(agent) or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", agent.__name__).lower()


class _File(NamedTuple):
    """Workers get a file's text, so they need neither the file nor a way to pickle what it defines."""

    path: str
    source: bytes


Plugin = type[Agent] | CustomMetric | str | Path


class Plugins:
    def __init__(self, given: Iterable[Plugin] = ()) -> None:
        self.given = [_read(Path(it)) if isinstance(it, str | Path) else it for it in given]
        self.contents()

    def contents(self) -> tuple[dict[str, type[Agent]], dict[str, CustomMetric]]:
        agents: dict[str, type[Agent]] = {}
        metrics: dict[str, CustomMetric] = {}
        installed = agent_names(plugged=False)
        given = (item for it in self.given for item in (_load(it) if isinstance(it, _File) else [it]))
        for item in (*installed_metrics(), *given):
            if isinstance(item, CustomMetric):
                if item.name in METRICS or metrics.setdefault(item.name, item) is not item:
                    raise InputError(
                        f"There is already a metric '{item.name}'. Give the function another name."
                    )
            elif not (inspect.isclass(item) and issubclass(item, Agent)):
                raise InputError(
                    f"{item!r} is not a subclass of simrec.Agent, a simrec.metric or a file's path."
                )
            elif not issubclass(item.Config, Settings):
                raise InputError(f"{item.__name__}.Config should be a subclass of simrec.Settings.")
            elif isinstance(item.kept, str):
                raise InputError(f'{item.__name__}.kept should be a tuple. With its comma: ("{item.kept}",)')
            elif installed_as(item):
                continue
            elif name_of(item) in installed or agents.setdefault(name_of(item), item) is not item:
                raise InputError(f"There is already an agent '{name_of(item)}'. Give the class another name.")
        return agents, metrics

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within this, scenarios may name them."""
        agents, metrics = self.contents()
        token = PLUGGED.set(agents)
        try:
            with defined({name: it.about for name, it in metrics.items()}):
                yield
        finally:
            PLUGGED.reset(token)

    def sources(self) -> Iterator[bytes]:
        """The files' code, and their neighbours'. An object may depend on anything, so never matches."""
        yield from (Path(inspect.getfile(it.measure)).read_bytes() for it in installed_metrics())
        for it in self.given:
            if isinstance(it, _File):
                yield from (it.source, *_neighbours(Path(it.path).parent))
            elif isinstance(it, CustomMetric) or not installed_as(it):
                yield secrets.token_bytes()


def _neighbours(folder: Path) -> Iterator[bytes]:
    """The top-level modules and packages that have been imported from a folder."""
    for path in sorted(folder.iterdir()):
        if path.stem in sys.modules and (path.suffix == ".py" or (path / "__init__.py").is_file()):
            yield from (it.read_bytes() for it in ([path] if path.is_file() else sorted(path.rglob("*.py"))))


def _read(path: Path) -> _File:
    try:
        return _File(str(path.resolve()), path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


@cache
def _load(file: _File) -> list[Any]:
    module = types.ModuleType(f"simrec_plugin_{hashlib.sha256(file.source).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = file.path, module
    # As when Python runs the file, it can import its neighbours.
    sys.path.append(str(Path(file.path).parent))
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file.path
        ]
        place = f"{file.path}, line {lines[-1]}" if lines else file.path
        raise InputError(f"{place}: {type(error).__name__}: {error}") from None
    found = [
        it
        for it in vars(module).values()
        if isinstance(it, CustomMetric)
        or (inspect.isclass(it) and issubclass(it, Agent) and it.__module__ == module.__name__)
    ]
    if not found:
        raise InputError(f"{file.path} defines no subclass of simrec.Agent and no simrec.metric.")
    return found
