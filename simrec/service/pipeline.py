"""The training pipeline as SimPy processes: attribution, a queue of jobs, publishing, teacher refresh.

A job's result depends only on what it was given at its start. So the agent learns at the moment of
publishing, from that job's events, and one copy of the model does the work of a trainer and a server.
"""

import math
from dataclasses import replace

import numpy as np
import simpy

from simrec.agent import Agent, Training
from simrec.envs.service import Process
from simrec.events import DAY, Array, Log
from simrec.scenario import Pipeline
from simrec.world.world import World

JITTER = 0x71A1  # keeps these random numbers apart from the world's


class Trainer:
    """Keeps `agent` trained on `log`, from a warm start that takes no simulated time."""

    def __init__(
        self, agent: Agent, config: Pipeline, clock: simpy.Environment, log: Log, world: World
    ) -> None:
        self.agent, self.config, self.clock, self.log, self.world = agent, config, clock, log, world
        self.version = 0
        self.delays: list[Array] = []  # from each event to the first weights trained on it, in seconds
        self._jobs = simpy.Store(clock)
        self._seen_until = -math.inf
        self._teacher_due = True
        self._publish(replace(self._close_window(), days=None))
        for process in (self._refresh_teacher(), self._attribute(), self._train()):
            self.clock.process(process)

    @property
    def needs_from(self) -> float:
        """The time of the oldest event that a later job will be given."""
        return self.clock.now - self.config.attribution - self.config.replay

    def _close_window(self) -> Training:
        until = self.clock.now - self.config.attribution
        events = self.log.between(self.needs_from, until)
        new = len(self.log.between(max(self._seen_until, self.needs_from), until))
        days = (until - self._seen_until) / DAY
        training = Training(events, new, self.world.catalogue, until, days, self._teacher_due)
        self._seen_until, self._teacher_due = until, False
        return training

    def _refresh_teacher(self) -> Process:
        while True:
            yield self.clock.timeout(self.config.teacher_every)
            self._teacher_due = True

    def _attribute(self) -> Process:
        rng = np.random.default_rng([self.world.seed, JITTER])
        while True:
            yield self.clock.timeout(self.config.train_every)
            # Lets a teacher refresh that falls on the same moment go first.
            yield self.clock.timeout(0)
            latency = self.config.training_time * math.exp(
                self.config.training_jitter * rng.standard_normal()
            )
            self._jobs.put((self._close_window(), self.clock.now + round(latency)))

    def _train(self) -> Process:
        """Jobs overlap like stages of a pipeline, but are published in order."""
        while True:
            training, ready = yield self._jobs.get()
            yield self.clock.timeout(max(ready - self.clock.now, 0))
            if self.clock.now < self.world.last_day * DAY:
                self._publish(training)
                self.delays.append(self.clock.now - training.new_events["time"])

    def _publish(self, training: Training) -> None:
        self.agent.learn(training)
        self.version += 1
