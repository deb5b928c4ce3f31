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

AGENT = 0xA6E7  # keeps an agent's random numbers apart from the world's


@dataclass(frozen=True)
class Day:
    """One finished day, as it is handed to whoever measures or stores it."""

    number: int  # from 0 at the fork; negative during the warm-up
    events: Events
    felt: Array  # the hidden side of each event
    world: World
    delays: Array  # seconds from event to served weights, for the weights published today


def check_queues(queues: Array, requests: Requests) -> Array:
    queues, shape, released = np.asarray(queues), (len(requests), requests.slate), len(requests.catalogue)
    if queues.shape != shape or queues.dtype.kind not in "iu":
        raise AgentError(f"it served {queues.dtype} of shape {queues.shape}, not integers of shape {shape}")
    wrong = queues[(queues < -1) | (queues >= released)]
    if len(wrong):
        raise AgentError(f"it served track {wrong[0]}, but only 0 to {released - 1} are released")
    return queues


class Loop:
    """Runs `world` under a policy from the start of its present day.

    Building it gives the agent its warm start on `past`, the events so far.
    """

    def __init__(
        self, scenario: Scenario, policy: Policy, pipeline: Pipeline, world: World, past: Events, device: str
    ) -> None:
        self.scenario, self.world, service = scenario, world, scenario.service
        # Queues that the incumbent handed out before the fork play on, so the log tells the two apart.
        self._number = 0 if policy is scenario.incumbent else 1
        kind = find_agent(policy.agent)
        # The seed does not depend on the arm, so that arms with one agent start from the same weights.
        seed = int(np.random.SeedSequence([world.seed, AGENT]).generate_state(1)[0])
        rules = service.slate, service.no_repeat
        truth = world.utility if kind.sees_truth else None
        setup = Setup(
            world.capacity, world.catalogue, *rules, seed, device, scenario.threads, pipeline.budget, truth
        )
        self.agent: Agent = kind(kind.Config.model_validate(policy.settings), setup)

        self.histories = Histories(world.capacity.listeners, max(self.agent.history, service.no_repeat))
        self.histories.add(past)
        self.clock = simpy.Environment(world.day * DAY)
        self.log, self.felt = Log(past), Log(np.zeros(0, FELT))
        self.trainer = Trainer(self.agent, pipeline, self.clock, self.log, world)

    def run(
        self,
        end: int,
        on_day: Callable[[Day], None],
        on_serve: Callable[[Requests, Array], None] | None = None,
    ) -> None:
        """Run up to the start of day `end`. Calls `on_day` each midnight and `on_serve` for each batch."""
        self.clock.process(self._days(on_day))
        env = ServiceEnv(scenario=self.scenario)
        options = {"world": self.world, "clock": self.clock, "log": self.log, "felt": self.felt, "end": end}
        observation = env.reset(options=options)[0]
        while count := int(observation["mask"].sum()):
            self.histories.add(env.events)
            waiting = (observation[name][:count] for name in ("listener", "time", "surface"))
            requests = self._requests(*waiting)
            queues = check_queues(self.agent.serve(requests), requests)
            if on_serve:
                on_serve(requests, queues)
            env.sign(self._number, self.trainer.version, self.agent.propensity(requests))
            observation = env.step(queues)[0]

    def _requests(self, who: Array, time: Array, surface: Array) -> Requests:
        service = self.scenario.service
        history = self.histories.last(who, self.agent.history)
        recent = self.histories.last(who, service.no_repeat)["track"].copy()
        return Requests(who, time, surface, history, recent, self.world.catalogue, service.slate)

    def _days(self, on_day: Callable[[Day], None]) -> Process:
        """Started before the environment's process, so a day is closed before the next one's releases."""
        while True:
            start = self.clock.now
            yield self.clock.timeout(DAY)
            delays = np.concatenate([np.zeros(0), *self.trainer.delays])
            on_day(Day(self.world.day, self.log.between(start), self.felt.between(), self.world, delays))
            self.trainer.delays.clear()
            self.felt.forget(self.clock.now)
            self.log.forget(self.trainer.needs_from)


def simulate(
    scenario: Scenario, world: World, end: int, on_day: Callable[[Day], None], device: str = "cpu"
) -> None:
    """Run a new world under the scenario's incumbent, up to the start of day `end`."""
    Loop(scenario, scenario.incumbent, scenario.service, world, np.zeros(0, EVENT), device).run(end, on_day)
