from dataclasses import dataclass

import numpy as np
import pytest

from simrec import DAY, Catalogue, Events, Requests, Setup, Training
from simrec.agent import find_agent
from simrec.service.histories import Histories
from simrec.world.world import World


@dataclass
class Bench:
    """A week of listening to train on, and a catalogue with tracks released after it."""

    events: Events
    known: Catalogue
    world: World

    def build(self, name, budget=0.01, learn=True, slate=10, **settings):
        kind, truth = find_agent(name), self.world.utility
        setup = Setup(
            self.world.capacity,
            self.known,
            slate,
            40,
            0,
            budget=budget,
            truth=truth if kind.sees_truth else None,
        )
        agent, events = kind(kind.Config.model_validate(settings), setup), self.events[: None if learn else 0]
        agent.learn(Training(events, len(events), self.known, 7 * DAY, None, True))
        return agent

    def requests(self, agent, count=24, history=True, catalogue=None):
        who, histories = np.arange(count), Histories(self.world.capacity.listeners, max(agent.history, 40))
        histories.add(self.events[: None if history else 0])
        past = histories.last(who, agent.history), histories.last(who, 40)["track"].copy()
        return Requests(
            who,
            np.full(count, 8 * DAY),
            np.zeros(count, np.int8),
            *past,
            catalogue or self.known,
            agent.setup.slate,
        )


@pytest.fixture(scope="session")
def bench(listen):
    events, _, world = listen(days=9, releases_per_day=20)
    events = np.sort(events[events["time"] < 7 * DAY], order="time")
    released = (world.catalogue.released < 7 * DAY).sum()
    return Bench(events, Catalogue(*(column[:released] for column in vars(world.catalogue).values())), world)
