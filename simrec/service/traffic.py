"""Which of an arm's agents serves each listener, and which tracks it may serve."""

import numpy as np

from simrec.events import DAY, Array, Events
from simrec.scenario.arms import Solo, Split
from simrec.streams import Stream, generator
from simrec.world.world import World


def deal(lots: Array, shares: Array) -> Array:
    """The number of the share into which each lot, from 0 to 1, falls."""
    return np.searchsorted(np.cumsum(shares)[:-1] / shares.sum(), lots, "right")


class Traffic:
    """Each listener and track draws one lot for good. Shares move at midnight."""

    def __init__(self, arm: Solo | Split, world: World) -> None:
        self.split = arm if isinstance(arm, Split) else None
        self.listeners = generator(world.seed, Stream.LISTENER_TRAFFIC).random(world.capacity.listeners)
        self.tracks = generator(world.seed, Stream.TRACK_TRAFFIC).random(world.capacity.tracks)

    def assigned(self, day: int, who: Array | slice = slice(None)) -> Array:
        """The number of each listener's agent."""
        return deal(self.listeners[who], self.split.shares(day) if self.split else np.ones(1))

    def withheld(self, agent: int, day: int, tracks: int) -> Array | None:
        if not self.split or self.split.data != "catalogue":
            return None
        return deal(self.tracks[:tracks], self.split.shares(day)) != agent

    def visible(self, agent: int, events: Events) -> Events:
        """Those of the arm's own events that an agent may train on."""
        if not self.split or self.split.data == "shared":
            return events
        days, own = (events["time"] // DAY).astype(int), np.zeros(len(events), bool)
        for day in np.unique(days):
            own[days == day] = self.assigned(day, events["listener"][days == day]) == agent
        return events[own]
