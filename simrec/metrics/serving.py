"""What happens between a request and its queue, held against the hidden truth on a sample of requests."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from simrec.agent import Requests
from simrec.events import Array, join
from simrec.kernels.ranking import best
from simrec.metrics.tally import Tally, mean, ratio
from simrec.service.loop import Seat
from simrec.streams import Stream, generator
from simrec.world.world import World

SAMPLED = 16  # one request in this many is checked, or fewer in a large world
PAIRS_PER_SAMPLE = 20_000_000  # of a listener and a track
PROBES = 10  # served tracks, and unserved ones, that a checked request is scored on
MAX_PROBED = 256  # requests a day


def misordered(scores: Array, truth: Array) -> float:
    """Share of the pairs within rows that `scores` orders against `truth`. A tie counts half."""
    model, real = (np.sign(values[:, :, None] - values[:, None, :]) for values in (scores, truth))
    return ratio(((1 - model * real) / 2).sum(where=real != 0), (real != 0).sum())


class Serving:
    """Follows one of an arm's agents."""

    kept = ("served", "rng")

    def __init__(self, seat: Seat, world: World) -> None:
        self.agent, self.world, capacity = seat.agent, world, world.capacity
        self.one_in = max(SAMPLED, capacity.listeners * capacity.tracks // PAIRS_PER_SAMPLE)
        self.served = np.zeros(capacity.tracks + 1, bool)  # since the fork; the last place takes -1
        self.rng = generator(world.seed, Stream.PROBES)
        self.losses: dict[str, list[Array]] = defaultdict(list)
        self.probed: list[tuple[Requests, Array, Array]] = []

    def observe(self, requests: Requests, queues: Array, tallies: dict[str, Tally]) -> None:
        """Take in one batch, and add to the listeners' `empty_share` and `regret`."""
        _add(tallies["empty_share"], requests.listener, (queues < 0).mean(1))
        self.served[queues] = True
        if not len(rows := requests.sample(self.one_in)):
            return
        some, utility = requests.take(rows), self.world.utility(requests.listener[rows])
        ideal = best(utility, None, some.recent, len(some.catalogue), some.slate)
        worth = [(np.take_along_axis(utility, it, 1) * (it >= 0)).mean(1) for it in (ideal, queues[rows])]
        _add(tallies["regret"], some.listener, worth[0] - worth[1])
        self._probe(some, utility)
        real = alive = ideal >= 0
        stages = self.agent.stages()
        for name, kept in (stages | {"ranker": queues}).items() if stages else ():
            survives = (ideal[:, :, None] == kept[rows, None, :]).any(2)
            self.losses[f"lost_at_{name}"].append((alive & ~survives)[real])
            alive = alive & survives

    def measure_day(self) -> dict[str, float]:
        losses, self.losses = self.losses, defaultdict(list)
        return {name: mean(np.concatenate(parts)) for name, parts in losses.items()} | self._errors()

    def _probe(self, requests: Requests, utility: Array) -> None:
        """Note the truth now. Scoring waits for the end of the day, when one batch does for all."""
        served = self.served[: utility.shape[1]]
        kinds = np.flatnonzero(served), np.flatnonzero(~served)
        if min(map(len, kinds)) > 1 and sum(len(it[0]) for it in self.probed) < MAX_PROBED:
            tracks = np.hstack([self.rng.choice(kind, (len(requests), PROBES)) for kind in kinds])
            self.probed.append((requests, tracks, np.take_along_axis(utility, tracks, 1)))

    def _errors(self) -> dict[str, float]:
        probed, self.probed = self.probed, []
        if not probed:
            return {}
        batches, tracks, truths = zip(*probed, strict=True)
        columns = {name: join([getattr(it, name) for it in batches]) for name in Requests.ROWS}
        scores, truth = self.agent.score(replace(batches[0], **columns), np.vstack(tracks)), np.vstack(truths)
        halves = {"error_served": slice(PROBES), "error_unserved": slice(PROBES, None)}
        return {
            name: math.nan if scores is None else misordered(scores[:, half], truth[:, half])
            for name, half in halves.items()
        }


def _add(tally: Tally, who: Array, values: Array) -> None:
    assert tally.base is not None
    tally.total[who] += values
    tally.base[who] += 1
