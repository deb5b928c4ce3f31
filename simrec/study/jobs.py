"""A study's two kinds of job: one warm-up for each seed, then each arm forked from it."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from simrec.agent import find_agent
from simrec.events import DAY, EVENT, Array, Events, join, to_table
from simrec.metrics.listening import measure_day
from simrec.metrics.offline import Replay, ranking_metrics, retrieval_metrics
from simrec.metrics.releases import Releases
from simrec.metrics.serving import Serving
from simrec.scenario import Scenario
from simrec.service.loop import Day, Loop
from simrec.study.folder import events_folder, whole_file
from simrec.world.state import GONE
from simrec.world.world import World


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    seed: int
    arm: str | None  # None for the warm-up
    folder: Path
    device: str


@dataclass(frozen=True)
class Fork:
    """The moment at which the arms part."""

    world: World
    past: Events
    next_day: Events | None  # as the incumbent would have served it, if the scenario wants offline metrics


@dataclass(frozen=True)
class ArmResult:
    daily: list[dict[str, float]]
    recommended_by_age: Array
    seconds: float


def _store(job: Job, day: Day) -> None:
    folder = events_folder(job.folder, job.arm, job.seed)
    folder.mkdir(parents=True, exist_ok=True)
    number = day.number + (job.scenario.warmup_days if job.arm is None else 0)
    policies = [job.scenario.incumbent, *([] if job.arm is None else [job.scenario.arms[job.arm]])]
    with whole_file(folder / f"day-{number:04d}.parquet") as path:
        pq.write_table(to_table(day.events, [policy.agent for policy in policies]), path, compression="zstd")


def warm_up(job: Job, tick: Callable[[], None]) -> Fork:
    scenario, days = job.scenario, [np.zeros(0, EVENT)]

    def incumbent(world: World, past: Events) -> Loop:
        return Loop(scenario, scenario.incumbent, scenario.service, world, past, job.device)

    def on_day(day: Day) -> None:
        _store(job, day)
        days.append(day.events.copy())
        tick()

    find_agent(scenario.incumbent.agent)  # loads its libraries, so that the limit reaches them too
    with threadpool_limits(scenario.threads):
        world = World(scenario.world, job.seed, -scenario.warmup_days, scenario.days)
        incumbent(world, days[0]).run(0, on_day)
        past, later = join(days), list[Day]()
        if scenario.offline:
            incumbent(copy.deepcopy(world), past).run(1, later.append)
    return Fork(world, past, later[0].events if later else None)


def _offline_metrics(loop: Loop, fork: Fork) -> dict[str, float]:
    if fork.next_day is None or loop.agent.sees_truth:
        return {}
    replay = Replay(fork.past, fork.next_day, fork.world.catalogue, loop.scenario.service.no_repeat)
    found = retrieval_metrics(loop.agent, replay) | ranking_metrics(loop.agent, replay)
    found |= {name: value for name, value in loop.agent.diagnostics().items() if name.startswith("teacher_")}
    return {f"offline_{name}": value for name, value in found.items()}


def run_arm(job: Job, fork: Fork, tick: Callable[[], None]) -> ArmResult:
    assert job.arm is not None
    scenario, arm, started = job.scenario, job.scenario.arms[job.arm], time.perf_counter()
    world, daily = copy.deepcopy(fork.world), list[dict[str, float]]()
    cohort = (world.listeners["joined"] < world.day * DAY) & (world.listeners["status"] != GONE)
    releases = Releases(world)

    def on_day(day: Day) -> None:
        _store(job, day)
        measured = measure_day(day, cohort) | releases.measure_day(day) | serving.measure_day()
        daily.append(loop.agent.diagnostics() | measured)
        tick()

    find_agent(arm.agent)
    with threadpool_limits(scenario.threads):
        loop = Loop(scenario, arm, scenario.pipeline_of(job.arm), world, fork.past, job.device)
        offline, serving = _offline_metrics(loop, fork), Serving(loop.agent, world)
        tick()
        loop.run(scenario.days, on_day, serving.observe)
    daily[0] |= offline
    return ArmResult(daily, releases.curve, time.perf_counter() - started)
