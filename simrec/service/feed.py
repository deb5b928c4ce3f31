"""What an agent trains on: its arm's own log, other arms' logs or a mix, thinned as the scenario asks."""

from collections.abc import Callable, Mapping

import numpy as np

from simrec.events import DAY, Events, Log, enjoyed, join
from simrec.scenario.arms import Learner
from simrec.service.traffic import deal
from simrec.streams import Stream, generator
from simrec.world.world import World

Reader = Callable[[float, float], Events]  # an arm's events from one time to before another


class Feed:
    """A log that starts as the warm-up's and grows by one window for each training job."""

    kept = ("log", "until", "rng", "counts")

    def __init__(
        self,
        learner: Learner,
        shares: Mapping[str, float],
        logs: Mapping[str, Reader],
        past: Events,
        world: World,
    ) -> None:
        self.learner, self.logs, self.sources = learner, logs, list(shares)
        self.log, self.until = Log(past), world.day * DAY
        self.rng = generator(world.seed, Stream.LOG_THINNING)
        # A mix takes each listener from one log, since a listener has another timeline in each arm.
        lots = generator(world.seed, Stream.LOG_MIXING).random(world.capacity.listeners)
        self.source_of = deal(lots, np.array(list(shares.values())))
        self.counts = [0, 0]  # recommended plays taken in today, and the enjoyed ones among them

    def read(self, until: float) -> None:
        if until <= self.until:
            return
        events = self._matched(self._weighted(self._mixed(until)), until)
        self.counts = [old + new for old, new in zip(self.counts, _amounts(events).values(), strict=True)]
        self.log.extend(events)
        self.until = until

    def _mixed(self, until: float) -> Events:
        parts = [self.logs[arm](self.until, until) for arm in self.sources]
        if len(parts) == 1:
            return parts[0]
        events = join([part[self.source_of[part["listener"]] == number] for number, part in enumerate(parts)])
        return events.take(np.argsort(events["time"], kind="stable"))

    def _weighted(self, events: Events) -> Events:
        """Inverse-propensity weights as chances of being kept, so that any agent can train on them."""
        cap, propensity = self.learner.remedies.inverse_propensity, events["propensity"]
        if not cap or np.isnan(propensity).all():
            return events
        chance = np.minimum(np.nanmax(propensity) / propensity, cap) / cap
        return events[~(self.rng.random(len(events)) > chance)]

    def _matched(self, events: Events, until: float) -> Events:
        if not (match := self.learner.match):
            return events
        wanted, have = _amounts(self.logs[match.arm](self.until, until))[match.by], _amounts(events)[match.by]
        if have <= wanted:
            return events
        served = self.rng.permutation(np.flatnonzero(~events["organic"]))
        counted = np.ones(len(served)) if match.by == "size" else enjoyed(events)[served]
        return np.delete(events, served[np.cumsum(counted) > wanted])


def _amounts(events: Events) -> dict[str, int]:
    served = ~events["organic"]
    return {"size": int(served.sum()), "positives": int((served & enjoyed(events)).sum())}
