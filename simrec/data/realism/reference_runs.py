"""Running a world under the reference policy and measuring its log."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import loky
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from simrec.data.realism.statistics import Figures, measure
from simrec.data.realism.targets import REFERENCE_POLICY, STATISTICS
from simrec.events import Events, join, to_table
from simrec.scenario.model import Scenario
from simrec.service.loop import simulate
from simrec.study.workers import leaving_no_garbage, processes
from simrec.world.config import WorldConfig
from simrec.world.world import World

Mapper = Callable[..., Iterable[Any]]


def reference(world: WorldConfig | None = None) -> Scenario:
    """Return a world, or the default one, under the reference policy, which counts popularity once a day."""
    content = {"incumbent": REFERENCE_POLICY, "arms": {"reference": REFERENCE_POLICY}, "world": world or {}}
    return Scenario.model_validate(content | {"name": "reference", "service": {"train_every": "24h"}})


@dataclass(frozen=True)
class ReferenceRun:
    """One run of a world under a scenario's incumbent, and which of its statistics count."""

    scenario: Scenario
    days: int
    seed: int
    changes: dict[str, Any]  # to the world, such as its size
    keep: frozenset[str] = frozenset(STATISTICS)
    since: int = 0  # the first day that is measured

    def describe(self) -> str:
        """Return the run's size in words."""
        world = self.scenario.world.model_copy(update=self.changes)
        return f"{world.listeners:,} listeners and {world.tracks:,} tracks for {self.days} days"

    def run(self, config: WorldConfig) -> tuple[pa.Table, World]:
        """Simulate a world with this run's changes, and return its log and the world at the end."""
        config = config.model_copy(update=self.changes)
        scenario = self.scenario.model_copy(update={"world": config})
        world = World(config, self.seed, 0, self.days)
        days: list[Events] = []
        with threadpool_limits(1):
            simulate(scenario, world, self.days, lambda day: days.append(day.events.copy()))
        return to_table(join(days[self.since :]), [scenario.incumbent.agent]), world

    @leaving_no_garbage()
    def measure(self, config: WorldConfig) -> Figures:
        """Simulate a world, and return the statistics that count."""
        events, world = self.run(config)
        figures = measure(events, world.catalogue.artist, world.friends)
        return {name: value for name, value in figures.items() if name in self.keep}


def measure_all(
    mapper: Mapper, runs: Sequence[ReferenceRun], configs: Sequence[WorldConfig]
) -> list[list[Figures]]:
    """Return each run's statistics in each world: [config][run]."""
    jobs = [(run, config) for config in configs for run in runs]
    results = iter(mapper(ReferenceRun.measure, *zip(*jobs, strict=True)))
    return [[next(results) for _ in runs] for _ in configs]


def gather(runs: Sequence[Figures]) -> dict[str, list[float]]:
    """Return each statistic's values, from the runs that have it."""
    values = {name: [run[name] for run in runs if name in run] for name in STATISTICS}
    return {name: found for name, found in values.items() if found}


def average(runs: Sequence[Figures]) -> Figures:
    """Return each statistic's mean across runs."""
    return {name: float(np.mean(values)) for name, values in gather(runs).items()}


@contextmanager
def pool(workers: int | None) -> Iterator[Mapper]:
    """Give a `map` over this many processes, or over one for each core."""
    count = workers or loky.cpu_count()
    if count == 1:
        yield map
    else:
        with processes(count) as executor:
            yield executor.map
