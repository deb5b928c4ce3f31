"""Rough time and memory for a study, worked out before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import loky
import psutil

from simrec.errors import InputError
from simrec.events import DAY, EVENT
from simrec.plugins.registry import find_agent
from simrec.scenario.arms import Learner
from simrec.scenario.model import Scenario
from simrec.service.remedies import needs_replay
from simrec.study.plan import Job, Trial
from simrec.world.catalogue import most_tracks
from simrec.world.config import WorldConfig
from simrec.world.population import most_listeners
from simrec.world.state import FELT, LISTENER, PAGE, PAGE_SIZE, PAGES

GIGABYTE = 1e9
COST_SECONDS = 0.048  # one unit of `Agent.cost` for a day of the default world, on one core
TRAINING_PART = 0.4  # of a day's cost, which goes with the budget; the rest goes with the listeners
START_SECONDS = 8
PLAYS_PER_DAY = 16  # of one listener
DISTINCT = 0.5  # of their plays are of a track that they have not heard
DAY_COPIES = 2  # of the day in hand, while it is sorted and measured
PROCESS_BYTES = 1.0 * GIGABYTE  # Python, its libraries and a batch in hand
TRACK_BYTES = 400
BYTES_PER_COST = 120  # of an agent's tables, for each track


@dataclass(frozen=True)
class Needs:
    seconds: float  # of one core
    job_bytes: float  # of the largest job
    workers: int

    def lines(self) -> list[str]:
        minutes, memory = (
            (START_SECONDS + self.seconds / self.workers) / 60,
            self.job_bytes * self.workers / GIGABYTE,
        )
        time = f"{minutes:,.0f} minutes" if minutes >= 1.5 else f"{round(minutes * 60, -1):.0f} seconds"
        workers = f"{self.workers} worker{'s' * (self.workers > 1)}"
        return [f"Roughly {time} and {memory:,.1f} GB with {workers}, for agents of the default size."]


def _seconds(job: Job) -> float:
    scenario, size = job.trial.scenario, job.trial.scenario.world.listeners / WorldConfig().listeners
    budget = max(scenario.service.pipeline(member.pipeline).budget for member in job.members.values())
    daily, offline = job.daily_cost * job.days, job.daily_cost * scenario.offline_days * (job.kind == "arm")
    training = budget * (job.cost - daily + TRAINING_PART * daily * (job.daily_cost > 1))
    return COST_SECONDS * (training + size * ((1 - TRAINING_PART) * daily + offline + job.days))


def _history(member: Learner) -> int:
    lengths = (member.settings.get(name) for name in ("history", "feature_history"))
    return max(find_agent(member.agent).history, *(it if isinstance(it, int) else 0 for it in lengths))


def _days_kept(scenario: Scenario, member: Learner) -> float:
    pipeline = scenario.service.pipeline(member.pipeline)
    old = needs_replay(find_agent(member.agent), member.remedies)
    return min((pipeline.replay if old else pipeline.train_every) / DAY, scenario.warmup_days + scenario.days)


def job_bytes(scenario: Scenario) -> float:
    days, world = scenario.warmup_days + scenario.days, scenario.world
    largest = 0.0
    for name in (None, *scenario.arms):
        members = scenario.arm(name).members.values()
        plays = PLAYS_PER_DAY * days
        pages = min(1 + DISTINCT * plays / PAGE_SIZE, PAGES)
        # A log has room to double.
        logged = sum(2 * _days_kept(scenario, it) for it in members) + scenario.warmup_days
        events = EVENT.itemsize * (max(map(_history, members)) + PLAYS_PER_DAY * logged)
        today = DAY_COPIES * PLAYS_PER_DAY * (EVENT.itemsize + FELT.itemsize)
        listener = LISTENER.itemsize + PAGE.itemsize * pages + 4 * scenario.service.no_repeat + events + today
        # Offline scoring plays on in a copy of the world, in which even unused pages take room.
        listener += bool(scenario.offline_days) * (LISTENER.itemsize + PAGE.itemsize * PAGES)
        track = TRACK_BYTES + BYTES_PER_COST * sum(find_agent(it.agent).cost - 1 for it in members)
        tracks = most_tracks(world, days) + sum(it.flood for it in scenario.timeline_of(name))
        largest = max(largest, listener * most_listeners(world, days) + track * tracks)
    return PROCESS_BYTES + largest


def estimate(trials: Sequence[Trial], workers: int | None) -> Needs:
    """Unless told otherwise, it takes a worker for each core, or as many as fit in memory."""
    by_point = {trial.point: trial for trial in reversed(trials)}
    scenario = max((trial.scenario for trial in by_point.values()), key=job_bytes)
    need, memory = job_bytes(scenario), psutil.virtual_memory().total
    sizes = f"about {need / GIGABYTE:,.1f} GB, and this machine has {memory / GIGABYTE:,.1f} GB"
    if need > memory:
        part = 0.9 * max(memory - PROCESS_BYTES, 0) / (need - PROCESS_BYTES)
        world = scenario.world
        fitting = f"{int(part * world.listeners):,} listeners, {int(part * world.tracks):,} tracks"
        fitting += f" and {part * world.releases_per_day:,.0f} releases a day"
        raise InputError(f"One arm would need {sizes}. About {fitting} would fit.")
    fit, arms = int(memory // need), len(trials) * len(scenario.arms)
    if workers and min(workers, arms) > fit:
        raise InputError(f"Each worker would need {sizes}. --workers {fit} would fit.")
    jobs = [job for trial in by_point.values() for job in trial.jobs]
    count = min(workers or max(min(loky.cpu_count() // scenario.threads, fit), 1), arms)
    return Needs(sum(map(_seconds, jobs)) * scenario.seeds, need, count)
