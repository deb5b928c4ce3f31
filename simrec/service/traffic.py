"""Which of an arm's agents serves each listener, and which tracks it may serve."""

import numpy as np

from simrec.events import DAY, Array, Events
from simrec.scenario.arms import Solo, Split
from simrec.streams import Stream, generator
from simrec.world.base import BaseWorld


def deal(lots: Array, shares: Array) -> Array:
    """Return the number of the share into which each lot, a random number from 0 to 1, falls."""
    boundaries = np.cumsum(shares)[:-1] / shares.sum()
    return np.searchsorted(boundaries, lots, side="right")


class Traffic:
    """Assigns each listener and each track to one of an arm's agents, by a random number that it keeps.

    So when a share grows, listeners move over in a fixed order. Shares change at midnight.
    """

    def __init__(self, arm: Solo | Split, world: BaseWorld) -> None:
        self.split = arm if isinstance(arm, Split) else None
        self.listener_lots = generator(world.seed, Stream.LISTENER_TRAFFIC).random(world.capacity.listeners)
        self.track_lots = generator(world.seed, Stream.TRACK_TRAFFIC).random(world.capacity.tracks)

    def assigned(self, day: int, who: Array | slice = slice(None)) -> Array:
        """Return the number of the agent that serves each of `who` on a day: [len(who)]."""
        shares = np.ones(1)
        if self.split:
            shares = self.split.shares(day)
        return deal(self.listener_lots[who], shares)

    def withheld(self, agent: int, day: int, tracks: int) -> Array | None:
        """Return which tracks are left to the other agents, [tracks], or None if the catalogue is shared."""
        if not self.split or self.split.data != "catalogue":
            return None
        owners = deal(self.track_lots[:tracks], self.split.shares(day))
        return owners != agent

    def visible(self, agent: int, events: Events) -> Events:
        """Return those of the arm's own events that an agent may train on."""
        if not self.split or self.split.data == "shared":
            return events
        days = (events["time"] // DAY).astype(int)
        own = np.zeros(len(events), bool)
        for day in np.unique(days):
            that_day = days == day
            listeners = events["listener"][that_day]
            own[that_day] = self.assigned(day, listeners) == agent
        return events[own]
