"""The closed loop: an arm's agents serve the Gymnasium environment and retrain on what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import simpy

from simrec.agent import Requests, Setup
from simrec.envs.service import Process, ServiceEnv
from simrec.events import DAY, EVENT, Array, Events, Log
from simrec.kernels.histories import Histories
from simrec.plugins.registry import find_agent
from simrec.scenario.arms import Learner
from simrec.scenario.model import Scenario
from simrec.service.feed import Feed, Reader
from simrec.service.pipeline import Trainer
from simrec.service.remedies import Remedied
from simrec.service.traffic import Traffic
from simrec.storage.state import load_state
from simrec.streams import Stream
from simrec.world.state import FELT
from simrec.world.world import World


@dataclass(frozen=True)
class Day:
    """One finished day, as it is handed to whoever measures or stores it."""

    number: int  # from 0 at the fork; negative during the warm-up
    events: Events
    felt: Array  # the hidden side of each event: `utility`, `attentive` and `unheard`
    world: World


@dataclass
class Seat:
    """One of an arm's agents, with its remedies and its training pipeline."""

    kept = ("agent", "trainer")

    name: str
    learner: Learner
    agent: Remedied
    trainer: Trainer

    def warm_start(self, teacher_only: bool = False) -> None:
        self.agent.learn(replace(self.trainer.warm_start, teacher_only=teacher_only))

    def take_start(self, saved: Path, teacher_only: bool = False) -> None:
        """Take the state that the same `warm_start` gave before, and do any training that it left."""
        load_state(self.agent.inner, saved)
        if teacher_only:
            self.agent.learn(replace(self.trainer.warm_start, days=0.0, refresh_teacher=False))
        else:
            self.agent.count(self.trainer.warm_start)


OnServe = Callable[[Seat, Requests, Array], None]


class Loop:
    """Runs `world` under one of the scenario's arms, or under the incumbent if `arm` is None.

    `past` holds the events so far, and `borrowed` the logs of the arms that this one learns from. Each of
    `seats` needs its warm start before the first day. To build one member for its warm start alone, name
    it in `only`.
    """

    kept = ("world", "log", "histories", "seats")

    def __init__(
        self,
        scenario: Scenario,
        arm: str | None,
        world: World,
        past: Events,
        device: str = "cpu",
        borrowed: Mapping[str, Reader] | None = None,
        only: str | None = None,
    ) -> None:
        self.scenario, self.arm, self.world, self.device = scenario, arm, world, device
        world.plan(scenario.timeline_of(arm))
        world.take_luck(scenario.arm(arm).luck)
        self.log, self.traffic = Log(np.zeros(0, EVENT)), Traffic(scenario.arm(arm), world)
        members = enumerate(scenario.arm(arm).members.items())
        self.seats = [
            self._seat(number, *member, past, borrowed or {})
            for number, member in members
            if only in (None, member[0])
        ]
        longest = max(seat.agent.history for seat in self.seats)
        self.histories = Histories(world.capacity.listeners, longest, scenario.service.no_repeat)
        self.histories.add(past)
        self.env = ServiceEnv(scenario=scenario, threads=scenario.threads)

    def _seat(
        self, number: int, name: str, learner: Learner, past: Events, borrowed: Mapping[str, Reader]
    ) -> Seat:
        scenario, world, kind, config = self.scenario, self.world, find_agent(learner.agent), learner.config
        # The seed does not depend on the arm, so that arms with one agent start from the same weights.
        seed = int(np.random.SeedSequence([world.seed, Stream.AGENT + learner.seed]).generate_state(1)[0])
        rules, pipeline = scenario.service, scenario.service.pipeline(learner.pipeline)
        resources = self.device, scenario.threads, pipeline.budget, world if kind.sees_truth(config) else None
        setup = Setup(world.capacity, world.catalogue, rules.slate, rules.no_repeat, seed, *resources)
        agent, own = Remedied(learner.agent, kind(config, setup), learner.remedies), self.arm or ""
        logs = {
            **borrowed,
            own: lambda start, end: self.traffic.visible(number, self.log.between(start, end)),
        }
        mixes = learner.learns_from or {own: 1}, learner.teacher_learns_from
        feeds = [Feed(learner, shares, logs, past, world) for shares in mixes if shares]
        return Seat(
            name, learner, agent, Trainer(agent, pipeline, feeds, world, scenario.timeline_of(self.arm))
        )

    def run_day(self, on_day: Callable[[Day], None], on_serve: OnServe | None = None) -> None:
        """Run the world's present day. Calls `on_serve` for each batch, and `on_day` at midnight."""
        world, felt = self.world, Log(np.zeros(0, FELT))
        clock, learning = simpy.Environment(world.day * DAY), [s for s in self.seats if not s.learner.frozen]

        def midnight(start: float) -> Process:
            yield clock.timeout(DAY)
            on_day(Day(world.day, self.log.between(start), felt.between(), world))

        for seat in learning:
            seat.trainer.start(clock)
        # Started before the environment's process, so a day is closed before the next one's releases.
        clock.process(midnight(clock.now))
        options = {"world": world, "clock": clock, "log": self.log, "felt": felt, "end": world.day + 1}
        observation = self.env.reset(options=options)[0]
        self.histories.add(self.env.events)
        while count := int(observation["mask"].sum()):
            who, time, surface = (observation[name][:count] for name in ("listener", "time", "surface"))
            observation = self.env.step(self._serve(who, time, surface, on_serve))[0]
            self.histories.add(self.env.events)
        self.log.forget(min([clock.now, *(seat.trainer.feeds[0].until for seat in learning)]))

    def _serve(self, who: Array, time: Array, surface: Array, on_serve: OnServe | None) -> Array:
        world, service, assigned = (
            self.world,
            self.scenario.service,
            self.traffic.assigned(self.world.day, who),
        )
        queues, propensities = np.empty((len(who), service.slate), int), np.empty((len(who), service.slate))
        for number, seat in enumerate(self.seats):
            if len(rows := np.flatnonzero(assigned == number)):
                history, recent = self.histories.last(who[rows], seat.agent.history)
                offer = (
                    world.catalogue,
                    service.slate,
                    self.traffic.withheld(number, world.day, len(world.catalogue)),
                )
                requests = Requests(who[rows], time[rows], surface[rows], history, recent, *offer)
                queues[rows] = seat.agent.serve(requests)
                propensities[rows] = seat.agent.propensity(requests)
                if on_serve:
                    on_serve(seat, requests, queues[rows])
        versions = np.array([seat.trainer.version for seat in self.seats])
        # Queues that the incumbent handed out before the fork play on, so in the log it is agent 0.
        self.env.sign(assigned + (self.arm is not None), versions[assigned], propensities)
        return queues


def simulate(
    scenario: Scenario,
    world: World,
    end: int,
    on_day: Callable[[Day], None],
    past: Events | None = None,
    device: str = "cpu",
) -> None:
    """Run a world under the scenario's incumbent, up to the start of day `end`."""
    loop = Loop(scenario, None, world, np.zeros(0, EVENT) if past is None else past, device)
    loop.seats[0].warm_start()
    while world.day < end:
        loop.run_day(on_day)
