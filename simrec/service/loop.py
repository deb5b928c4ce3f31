"""The closed loop: an agent serves the Gymnasium environment and retrains on what comes back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import simpy

from simrec.agent import Agent, Requests, Setup, find_agent
from simrec.envs.service import Process, ServiceEnv
from simrec.errors import AgentError
from simrec.events import DAY, EVENT, Array, Events, Log
from simrec.scenario import Pipeline, Policy, Scenario
from simrec.service.histories import Histories
from simrec.service.pipeline import Trainer
from simrec.world.state import FELT
from simrec.world.world import World


@dataclass(frozen=True)
class Day:
    """One finished day, as it is handed to whoever measures or stores it."""

    number: int  # from 0 at the fork; negative during the warm-up
    events: Events
    felt: Array  # the hidden side of each event
    world: World
    delays: Array  # seconds from event to served weights, for the weights published today
    places: int  # in the queues served
    empty_places: int  # that the agent left empty
    diagnostics: dict[str, float]


def build_agent(policy: Policy, world: World, slate: int, device: str) -> Agent:
    kind = find_agent(policy.agent)
    # The seed does not depend on the arm, so that arms with the same agent start from the same weights.
    seed = int(np.random.SeedSequence([world.seed, 0xA6E7]).generate_state(1)[0])
    truth = world.utility if kind.sees_truth else None
    setup = Setup(world.capacity, world.catalogue, slate, seed, device, truth)
    return kind(kind.Config.model_validate(policy.settings), setup)


def check_queues(queues: Array, requests: Requests) -> Array:
    queues, shape = np.asarray(queues), (len(requests), requests.slate)
    if queues.shape != shape or queues.dtype.kind not in "iu":
        raise AgentError(f"it served {queues.dtype} of shape {queues.shape}, not integers of shape {shape}")
    wrong = queues[(queues < -1) | (queues >= len(requests.catalogue))]
    if len(wrong):
        raise AgentError(
            f"it served track {wrong[0]}, but only 0 to {len(requests.catalogue) - 1} are released"
        )
    return queues


class Loop:
    """Runs `world` under `agent` from the start of its present day. `past` holds the events so far."""

    def __init__(
        self, scenario: Scenario, pipeline: Pipeline, world: World, agent: Agent, past: Events
    ) -> None:
        self.scenario, self.world, self.agent = scenario, world, agent
        self.clock = simpy.Environment(world.day * DAY)
        self.log, self.felt = Log(past), Log(np.zeros(0, FELT))
        self.trainer = Trainer(agent, pipeline, self.clock, self.log, world)
        self.histories = Histories(world.capacity.listeners, max(agent.history, scenario.service.no_repeat))
        self.histories.add(past)
        self._places = self._empty_places = 0

    def run(self, end: int, on_day: Callable[[Day], None]) -> None:
        """Run up to the start of day `end`, and call `on_day` at each midnight."""
        self.clock.process(self._days(on_day))
        self.trainer.start()
        env = ServiceEnv(scenario=self.scenario)
        options = {"world": self.world, "clock": self.clock, "log": self.log, "felt": self.felt, "end": end}
        observation, info = env.reset(options=options)
        while count := int(observation["mask"].sum()):
            self.histories.add(info["events"])
            requests = self._requests(
                *(observation[name][:count] for name in ("listener", "time", "surface"))
            )
            queues = check_queues(self.agent.serve(requests), requests)
            env.sign(version=self.trainer.version, propensity=self.agent.propensity(requests))
            self._places += queues.size
            self._empty_places += int((queues < 0).sum())
            observation, _, _, _, info = env.step(queues)

    def _requests(self, who: Array, time: Array, surface: Array) -> Requests:
        service = self.scenario.service
        history = self.histories.last(who, self.agent.history)
        recent = self.histories.last(who, service.no_repeat)["track"].copy()
        return Requests(who, time, surface, history, recent, self.world.catalogue, service.slate)

    def _days(self, on_day: Callable[[Day], None]) -> Process:
        """Started before the environment's own process, so a day is closed before the next one's releases."""
        while True:
            start = self.clock.now
            yield self.clock.timeout(DAY)
            delays = np.concatenate([np.zeros(0), *self.trainer.delays])
            events, felt, diagnostics = self.log.between(start), self.felt.between(), self.agent.diagnostics()
            counts = self._places, self._empty_places
            on_day(Day(self.world.day, events, felt, self.world, delays, *counts, diagnostics))
            self.trainer.delays.clear()
            self._places = self._empty_places = 0
            self.felt.forget(self.clock.now)
            self.log.forget(self.trainer.needs_from)


def simulate(
    scenario: Scenario, world: World, end: int, on_day: Callable[[Day], None], device: str = "cpu"
) -> None:
    """Run a new world under the scenario's incumbent, up to the start of day `end`."""
    agent = build_agent(scenario.incumbent, world, scenario.service.slate, device)
    Loop(scenario, scenario.service, world, agent, np.zeros(0, EVENT)).run(end, on_day)
