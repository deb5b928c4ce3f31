"""What happens between a request and its queue: places left empty, and good tracks lost on the way."""

from collections import defaultdict

import numpy as np

from simrec.agent import Agent, Requests
from simrec.events import Array
from simrec.metrics.listening import mean
from simrec.ranking import best
from simrec.world.world import World

SAMPLED = 16  # one request in this many is checked against the oracle


class Serving:
    def __init__(self, agent: Agent, world: World) -> None:
        self.agent, self.world = agent, world
        self.values: dict[str, list[Array]] = defaultdict(list)

    def observe(self, requests: Requests, queues: Array) -> None:
        self.values["empty_share"].append((queues < 0).mean(1))
        rows = requests.sample(SAMPLED)
        stages = self.agent.stages()
        if not stages or not len(rows):
            return
        utility = self.world.utility(requests.listener[rows])
        ideal = best(utility, None, requests.recent[rows], len(requests.catalogue), requests.slate)
        real = alive = ideal >= 0
        for name, kept in (stages | {"ranker": queues}).items():
            survives = (ideal[:, :, None] == kept[rows, None, :]).any(2)
            self.values[f"lost_at_{name}"].append((alive & ~survives)[real])
            alive = alive & survives

    def measure_day(self) -> dict[str, float]:
        values, self.values = self.values, defaultdict(list)
        return {name: mean(np.concatenate(parts)) for name, parts in values.items()}
