"""Doing one job: reading what it needs from the run folder, simulating, and writing its output."""

import copy
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from simrec.agent import keeps_state
from simrec.events import DAY, EVENT, Events, Log, from_table, join, write_events
from simrec.metrics.close_ups import Stories
from simrec.metrics.measures import Measures
from simrec.metrics.scoring import score_offline
from simrec.plugins.loading import Plugins
from simrec.plugins.registry import find_agent
from simrec.service.feed import Reader
from simrec.service.loop import Day, Loop, OnServe, simulate
from simrec.storage.files import whole_file
from simrec.storage.state import check_state, load_state, save_state
from simrec.study.plan import Job
from simrec.world.world import World


@dataclass(frozen=True)
class Workshop:
    """Where and how a job is done."""

    folder: Path
    device: str
    checkpoint_every: float  # seconds
    plugins: Plugins


@dataclass
class Fork:
    """The moment at which the arms part."""

    kept = ("world", "past", "later")

    world: World
    past: Log
    later: Log  # as the incumbent would have gone on, for the scenario's `offline_days`


class Work:
    """One job in hand. `report` is told of work done, in the units of `Job.cost`."""

    kept = ("seconds", "refusals")

    def __init__(self, job: Job, shop: Workshop, report: Callable[[float], None]) -> None:
        self.job, self.shop, self.report, self.scenario = job, shop, report, job.trial.scenario
        self.started = self.saved = time.perf_counter()
        self.refusals: list[str] = []  # why an agent has no off-policy estimates
        world = World(self.scenario.world, job.trial.seed, -self.scenario.warmup_days, self.scenario.days)
        self.fork = Fork(world, Log(np.zeros(0, EVENT)), Log(np.zeros(0, EVENT)))

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @seconds.setter
    def seconds(self, before: float) -> None:
        self.started -= before

    def do(self) -> None:
        job = self.job
        # Finding the agents loads their libraries, so that the limit reaches those too.
        kinds = [find_agent(member.agent) for member in job.members.values()]
        self.can_pause = all(map(keeps_state, kinds))
        with threadpool_limits(self.scenario.threads):
            if job.kind != "warm-up":
                load_state(self.fork, self.shop.folder / job.needs[0].output)
            borrowed = {arm: self._log_of(arm) for arm in job.lenders}
            self.loop = Loop(
                self.scenario,
                job.arm,
                self.fork.world,
                self.fork.past.records,
                self.shop.device,
                borrowed,
                job.member,
            )
            {"warm-up": self._warm_up, "arm": self._run_arm}.get(job.kind, self._warm_start)()
        (self.shop.folder / job.checkpoint).unlink(missing_ok=True)

    def _warm_up(self) -> None:
        fork, state = self.fork, [self.loop, self.fork.past]
        if not self._resume(state):
            self._start_agents()
        self._run_days(0, state, lambda day: fork.past.extend(day.events))
        if days := self.scenario.offline_days:
            world, past = copy.deepcopy(fork.world), fork.past.records
            simulate(
                self.scenario, world, days, lambda day: fork.later.extend(day.events), past, self.shop.device
            )
        self._save(fork, self.job.output)

    def _warm_start(self) -> None:
        self._start_agents()
        self._save(self.loop.seats[0].agent.inner, self.job.output)

    def _run_arm(self) -> None:
        measures = Measures(self.loop, self.shop.plugins.contents()[1].values())
        stories = Stories(self.fork.past.records, measures.cohort)
        state = [self.loop, measures, stories, self]
        if not self._resume(state):
            self._start_agents()
            for seat in self.loop.seats if self.scenario.offline_days else ():
                found, refusal = score_offline(seat.agent, self.fork.past.records, self.fork.later.records)
                measures.add(0, measures.group_of(seat), found)
                self.refusals += [refusal] * bool(refusal)

        def on_day(day: Day) -> None:
            measures.measure_day(day)
            if self.job.trial.seed == self.scenario.first_seed:
                stories.add(day)

        self._run_days(self.scenario.days, state, on_day, measures.observe)
        result = {
            "rows": measures.rows,
            "curves": measures.curves(),
            "map": stories.cells,
            "diary": stories.diary,
        }
        with whole_file(self.shop.folder / self.job.output) as path:
            path.write_text(json.dumps(result | {"seconds": self.seconds, "refusals": self.refusals}))

    def _start_agents(self) -> None:
        for seat in self.loop.seats:
            if shared := self.job.starts.get(seat.name):
                seat.take_start(self.shop.folder / shared.output, shared.kind == "teacher")
            else:
                seat.warm_start(self.job.kind == "teacher")
            if self.can_pause:
                check_state(seat.agent.inner)
            self.report(self.job.start_cost(seat.name))

    def _resume(self, state: list[Any]) -> bool:
        job, path = self.job, self.shop.folder / self.job.checkpoint
        if not path.exists():
            return False
        load_state(state, path)
        left = (self.scenario.days if job.arm else 0) - self.fork.world.day
        self.report(job.cost - job.daily_cost * left)
        return True

    def _run_days(
        self, end: int, state: list[Any], on_day: Callable[[Day], None], on_serve: OnServe | None = None
    ) -> None:
        def close(day: Day) -> None:
            self._store(day)
            on_day(day)

        while self.fork.world.day < end:
            if self.can_pause and time.perf_counter() - self.saved >= self.shop.checkpoint_every:
                self._save(state, self.job.checkpoint)
                self.saved = time.perf_counter()
            self.loop.run_day(close, on_serve)
            self.report(self.job.daily_cost)

    def _save(self, state: Any, name: Path) -> None:
        with whole_file(self.shop.folder / name) as path:
            save_state(state, path)

    def _day_file(self, arm: str | None, day: int) -> Path:
        number = day + (self.scenario.warmup_days if arm is None else 0)
        return self.shop.folder / self.job.trial.events(arm) / f"day-{number:04d}.parquet"

    def _store(self, day: Day) -> None:
        names = [self.scenario.incumbent.agent, *self.job.members]
        with whole_file(self._day_file(self.job.arm, day.number)) as path:
            write_events(day.events, names, path)

    def _log_of(self, arm: str) -> Reader:
        days: dict[int, Events] = {}

        def between(start: float, end: float) -> Events:
            nonlocal days
            wanted = range(int(start // DAY), min(int(end // DAY) + 1, self.scenario.days))
            days = {
                n: days[n] if n in days else from_table(pq.ParquetFile(self._day_file(arm, n)).read())
                for n in wanted
            }
            return Log(join(list(days.values()))).between(start, end)

        return between
