"""The training pipeline as SimPy processes: attribution, a queue of jobs, publishing, teacher refresh.

A job's result depends only on what it was given at its start. So the agent learns at the moment of
publishing, from that job's events, and one copy of the model does the work of a trainer and a server.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import simpy

from simrec.agent import Training
from simrec.envs.service import Process
from simrec.events import DAY, MINUTE, Array
from simrec.scenario.arms import Happening
from simrec.scenario.service import Pipeline
from simrec.service.feed import Feed
from simrec.service.remedies import Remedied
from simrec.streams import Stream, generator
from simrec.world.world import World

Window = dict[str, Any]


class Trainer:
    """Keeps `agent` trained on the first of `feeds`, and its teacher on the second if there is one.

    All of its state is data and due times, from which `start` builds the processes on any clock.
    """

    kept = (
        "feeds",
        "rng",
        "version",
        "delays",
        "jobs",
        "seen_until",
        "next_job",
        "next_teacher",
        "teacher_due",
    )

    def __init__(
        self,
        agent: Remedied,
        config: Pipeline,
        feeds: list[Feed],
        world: World,
        timeline: Sequence[Happening],
    ) -> None:
        self.agent, self.config, self.feeds, self.world = agent, config, feeds, world
        self.outages = [(it.day * DAY, it.day * DAY + it.outage) for it in timeline]
        self.rng, now = generator(world.seed, Stream.TRAINING_JITTER), world.day * DAY
        self.next_job, self.next_teacher = now + config.train_every, now + config.teacher_every
        self.version, self.seen_until, self.teacher_due = 1, -math.inf, True
        self.delays: list[Array] = []  # from each event to the first weights trained on it, in seconds
        self.jobs: list[Window] = []
        self.warm_start = replace(self._training(self._close_window(now)), days=None)

    def start(self, clock: simpy.Environment) -> None:
        for job in self.jobs:
            clock.process(self._train(clock, job))
        clock.process(self._refresh_teacher(clock))
        clock.process(self._attribute(clock))

    def diagnostics(self) -> dict[str, float]:
        """The day's delays and amounts of training data."""
        delays = np.concatenate([np.zeros(0, np.float32), *self.delays])
        plays, positives = self.feeds[0].counts
        median, p99 = np.quantile(delays, [0.5, 0.99]) / MINUTE if len(delays) else (math.nan, math.nan)
        self.delays, self.feeds[0].counts = [], [0, 0]
        return {
            "delay_median": median,
            "delay_p99": p99,
            "trained_plays": plays,
            "trained_positives": positives,
        }

    def _close_window(self, now: float) -> Window:
        until = now - self.config.attribution
        job = {"since": self.seen_until, "until": until, "tracks": len(self.world.catalogue)}
        job["refresh"], self.seen_until, self.teacher_due = self.teacher_due, until, False
        for feed in self.feeds:
            feed.read(until)
        return job

    def _training(self, job: Window) -> Training:
        since, until, catalogue = job["since"], job["until"], self.world.catalogue.first(job["tracks"])
        oldest = max(until - self.config.replay, -math.inf if self.agent.needs_replay else since)
        training = None
        for feed in reversed(self.feeds):
            events, new = feed.log.between(oldest, until), len(feed.log.between(max(since, oldest), until))
            training = Training(
                events, new, catalogue, until, (until - since) / DAY, job["refresh"], training
            )
            feed.log.forget(oldest if self.agent.needs_replay else until)
        assert training is not None
        return training

    def _refresh_teacher(self, clock: simpy.Environment) -> Process:
        while True:
            yield clock.timeout(self.next_teacher - clock.now)
            self.teacher_due, self.next_teacher = True, clock.now + self.config.teacher_every

    def _attribute(self, clock: simpy.Environment) -> Process:
        while True:
            yield clock.timeout(self.next_job - clock.now)
            # Lets releases and a teacher refresh that fall on the same moment go first.
            yield clock.timeout(0)
            self.next_job += self.config.train_every
            spread = math.exp(self.config.training_jitter * self.rng.standard_normal())
            if not any(start <= clock.now < end for start, end in self.outages):
                # Jobs overlap like stages of a pipeline, but are published in order.
                ready = max(
                    [clock.now + round(self.config.training_time * spread), *(j["ready"] for j in self.jobs)]
                )
                self.jobs.append(self._close_window(clock.now) | {"ready": ready})
                clock.process(self._train(clock, self.jobs[-1]))

    def _train(self, clock: simpy.Environment, job: Window) -> Process:
        yield clock.timeout(job["ready"] - clock.now)
        self.jobs.remove(job)
        if clock.now < self.world.last_day * DAY:
            training = self._training(job)
            self.agent.learn(training)
            self.version += 1
            self.delays.append((clock.now - training.new_events["time"]).astype(np.float32))
