"""What an agent trains on: its arm's own log, other arms' logs or a mix, thinned as the scenario asks."""

from collections.abc import Callable, Mapping

import numpy as np

from simrec.events import DAY, Array, Events, Log, enjoyed, join
from simrec.scenario.arms import Learner
from simrec.service.traffic import deal
from simrec.streams import Stream, generator
from simrec.world.base import BaseWorld

Reader = Callable[[float, float], Events]  # an arm's events from one time to before another


class Feed:
    """A log that starts as the warm-up's and grows by one window for each training job.

    `shares` names the arms that it draws on, each with its share of the listeners, and `logs` reads them.
    """

    kept = ("log", "until", "rng", "counts")

    def __init__(
        self,
        learner: Learner,
        shares: Mapping[str, float],
        logs: Mapping[str, Reader],
        past: Events,
        world: BaseWorld,
    ) -> None:
        self.learner = learner
        self.logs = logs
        self.sources = list(shares)
        self.log = Log(past)
        self.until = world.day * DAY
        self.rng = generator(world.seed, Stream.LOG_THINNING)
        # A mix takes each listener from one log, since a listener has another timeline in each arm.
        lots = generator(world.seed, Stream.LOG_MIXING).random(world.capacity.listeners)
        self.source_of = deal(lots, np.array(list(shares.values())))
        self.counts = [0, 0]  # recommended plays taken in today, and the enjoyed ones among them

    def read(self, until: float) -> None:
        """Take in the events from the end of the last window to before `until`."""
        if until <= self.until:
            return
        events = self._mixed(until)
        events = self._weighted(events)
        events = self._matched(events, until)
        self.counts[0] += _amount(events, by="size")
        self.counts[1] += _amount(events, by="positives")
        self.log.extend(events)
        self.until = until

    def _mixed(self, until: float) -> Events:
        """Return the window's events in time order, each listener's from the log that is theirs."""
        windows = [self.logs[arm](self.until, until) for arm in self.sources]
        if len(windows) == 1:
            return windows[0]
        parts = []
        for number, window in enumerate(windows):
            belongs = self.source_of[window["listener"]] == number
            parts.append(window[belongs])
        events = join(parts)
        order = np.argsort(events["time"], kind="stable")
        return events.take(order)

    def _weighted(self, events: Events) -> Events:
        """Apply inverse-propensity weights as chances of being kept, so that any agent can train on them."""
        cap = self.learner.remedies.inverse_propensity
        propensity = events["propensity"]
        if not cap or np.isnan(propensity).all():
            return events
        weight = np.nanmax(propensity) / propensity
        chance = np.minimum(weight, cap) / cap
        # A play with no propensity has a chance of NaN, and so is never dropped.
        dropped = self.rng.random(len(events)) > chance
        return events[~dropped]

    def _matched(self, events: Events, until: float) -> Events:
        """Drop recommended plays at random, until no more are left than the matched arm logged."""
        match = self.learner.match
        if not match:
            return events
        theirs = self.logs[match.arm](self.until, until)
        wanted = _amount(theirs, by=match.by)
        if _amount(events, by=match.by) <= wanted:
            return events
        recommended = np.flatnonzero(~events["organic"])
        shuffled = self.rng.permutation(recommended)
        running_total = np.cumsum(_counted(events, by=match.by)[shuffled])
        return np.delete(events, shuffled[running_total > wanted])


def _counted(events: Events, by: str) -> Array:
    """Mark the recommended plays if `by` is "size", and only the enjoyed ones if it is "positives"."""
    recommended = ~events["organic"]
    if by == "size":
        return recommended
    return recommended & enjoyed(events)


def _amount(events: Events, by: str) -> int:
    return int(_counted(events, by).sum())
