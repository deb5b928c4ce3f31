"""Listeners who share a fixed catalogue and nothing else, each on their own clock."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from simrec.envs.observation import HISTORY, Observation, set_context, sum_up, unfilled
from simrec.errors import InputError, nearest
from simrec.events import DAY, MINUTE, Array, blank, join
from simrec.kernels.compiled import Record, entry, in_parts, inlined
from simrec.kernels.histories import Rings, copy_last
from simrec.kernels.processor import fetch
from simrec.scenario.model import Scenario
from simrec.world.kernel import can_play, look_ahead, play_next, take_queue
from simrec.world.population import draw_listeners
from simrec.world.state import AWAY, FELT, GONE, PAGES, WAITING, State
from simrec.world.world import World

Reward = Literal["minutes", "likes", "return"]
MINUTES, LIKES, RETURN = range(3)
POOL = 256  # listeners drawn at a time, at least
MOST_TRIES = 1000  # for a listener who asks for a queue before the horizon

OUTCOME = np.dtype(
    [
        ("reward", "f8"),
        ("terminated", "?"),  # they have left for good
        ("truncated", "?"),  # they have reached the horizon instead
        ("plays", "i8"),
        ("passed_over", "i8"),
        ("hidden", FELT),  # of the last play
    ],
    align=True,
)


class Places(NamedTuple):
    """What the environment keeps beside the world, with a row for each listener's place."""

    events: Array  # rings
    counts: Array  # of the events that went into them
    outcomes: Array  # of the last step
    content: Array
    unknown: Array  # the propensities of a queue
    horizon: float
    reward: int


@inlined
def _listen(me: Record, world: State, places: Places, outcome: Record) -> None:
    p, ring = world.parameters[0], places.events[me.id]
    at = places.counts[me.id] % len(ring)
    while can_play(p, me, world, places.horizon):
        event, at = ring[at], at + 1 if at + 1 < len(ring) else 0
        play_next(p, me, world, event, outcome.hidden)
        places.counts[me.id] += 1
        fetch(places.content[event.track], 128)
        if not event.organic:
            outcome.plays += 1
            outcome.reward += event.like if places.reward == LIKES else event.played * event.duration / MINUTE


@entry
def _step(world: State, places: Places, rows: Array, queues: Array, out: tuple[Array, ...]) -> None:
    """Give those of `rows` who wait their queue, let all listen until they need another, and observe."""
    taste, reactions, context, recent = out
    for at, row in enumerate(rows):
        following = rows[min(at + 1, len(rows) - 1)]
        fetch(places.events[following], min(places.counts[following] + 8, HISTORY) * places.events.itemsize)
        me, outcome = world.listeners[row], places.outcomes[row]
        served, session = me.status == WAITING, me.session
        outcome.reward = outcome.plays = outcome.passed_over = 0
        if served:
            offer = queues[row], places.unknown, len(places.content)
            outcome.passed_over = take_queue(world.parameters[0], me, world, *offer)
        look_ahead(world, rows, at)
        for event in places.events[row, : min(places.counts[row], HISTORY)]:
            fetch(places.content[event.track], 128)
        _listen(me, world, places, outcome)
        if places.reward == RETURN:
            # A session's number goes up as it ends, so for one who is not back it is one too high.
            outcome.reward = served * (me.session - session - (me.status == AWAY or me.status == GONE))
        outcome.terminated = me.status == GONE
        outcome.truncated = me.status != GONE and me.status != WAITING
        sum_up(places.events[row], places.counts[row], places.content, taste[row], reactions[row])
        set_context(min(me.clock, places.horizon), me.surface, context[row])
        copy_last(places.events[row].track, places.counts[row], -1, recent[row])


@entry
def _seat(people: Array, counts: Array, rows: Array, newcomers: Array) -> None:
    """Each newcomer takes over the place of the one who left, and their pages of memory."""
    for at, row in enumerate(rows):
        newcomers[at].id, counts[row] = row, 0
        for page in range(PAGES):
            newcomers[at].pages[page] = people[row].pages[page]
        people[row] = newcomers[at]


class Audience:
    def __init__(
        self, scenario: Scenario, size: int, reward: Reward, catalogue_seed: int, threads: int
    ) -> None:
        if reward not in get_args(Reward):
            raise InputError(f"There is no reward '{reward}'. {nearest(str(reward), get_args(Reward))}")
        alone = {"listeners": size, "newcomers_per_day": 0, "friends_mean": 0, "friend_share": 0}
        self.world = world = World(scenario.world.model_copy(update=alone), catalogue_seed, 0, 0)
        self.service, self.horizon, self.threads = scenario.service, scenario.days * DAY, threads
        world.make_room(self.service.slate)
        self.histories = Rings(size, max(HISTORY, self.service.no_repeat), blank(1))
        self.everybody, self.pool, self.state = np.arange(size), world.listeners[:0], world.state
        self.outcomes, self.no_queues = np.zeros(size, OUTCOME), np.zeros((0, self.service.slate), np.int64)
        self.outcomes["truncated"] = True  # until the first listeners come
        rings, unknown = self.histories, np.full(self.service.slate, np.nan, np.float32)
        rules = self.horizon, get_args(Reward).index(reward)
        self.places = Places(rings.items, rings.counts, self.outcomes, world.music.content, unknown, *rules)

    def forget_pool(self) -> None:
        self.pool = self.pool[:0]

    def step(self, queues: Array, leaving: Array, rng: np.random.Generator) -> tuple[Observation, Array]:
        """Serve everybody, but put new listeners in the places `leaving`, up to their first request.

        Returns what is observed and the recent tracks. The rest is in `outcomes`.
        """
        rows, observation = self.everybody, unfilled(len(self.everybody))
        recent = np.empty((len(rows), self.service.no_repeat), np.int32)
        people, out = self.world.listeners, (*observation.values(), recent)
        for _ in range(MOST_TRIES):
            if len(leaving):
                _seat(people, self.histories.counts, leaving, self._newcomers(len(leaving), rng))
            in_parts(lambda part: _step(self.state, self.places, part, queues, out), rows, self.threads)
            if len(leaving):
                rows = leaving = leaving[people["status"][leaving] != WAITING]
            if not len(leaving):
                return observation, recent
        raise InputError("No listener in this world asks for recommendations. Lower its organic_share.")

    def outcome(self) -> Any:
        """That of the only listener, as plain numbers."""
        return self.outcomes.item()[:-1]

    def recent(self) -> Array:
        return self.histories.last(self.everybody, self.service.no_repeat)["track"].copy()

    def _newcomers(self, count: int, rng: np.random.Generator) -> Array:
        if (lacking := count - len(self.pool)) > 0:
            world, size = self.world, max(lacking + count // 2, POOL)
            config = world.config.model_copy(update={"listeners": size})
            drawn = draw_listeners(config, int(rng.integers(2**31)), world.music, 0, 0, world.observed)
            drawn["key"], drawn["clock"] = rng.integers(2**31, size=size), rng.uniform(0, DAY, size)
            self.pool = join([self.pool, drawn])
        taken, self.pool = self.pool[:count], self.pool[count:]
        return taken
