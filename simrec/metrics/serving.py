"""What happens between a request and its queue, held against the hidden truth on a sample of requests."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from simrec.agent import Requests
from simrec.events import Array, join
from simrec.kernels.ranking import best
from simrec.metrics.tally import Tally, mean, ratio
from simrec.service.loop import Seat
from simrec.streams import Stream, generator
from simrec.world.base import BaseWorld

SAMPLED = 16  # one request in this many is checked, or fewer in a large world
PAIRS_PER_SAMPLE = 20_000_000  # of a listener and a track
PROBES = 10  # served tracks, and unserved ones, that a checked request is scored on
MAX_PROBED = 256  # requests a day


def _pair_orders(values: Array) -> Array:
    return np.sign(values[:, :, None] - values[:, None, :])


def misordered(scores: Array, truth: Array) -> float:
    """Return the share of the pairs within rows that `scores` orders against `truth`. A tie counts half."""
    real = _pair_orders(truth)
    wrong = (1 - _pair_orders(scores) * real) / 2
    return ratio(wrong.sum(where=real != 0), np.count_nonzero(real))


def _mean_utility(utility: Array, queues: Array) -> Array:
    """Return the mean utility of each queue, in which an empty place counts as silence."""
    worth = np.take_along_axis(utility, queues, axis=1)
    return (worth * (queues >= 0)).mean(1)


class Serving:
    """Follows one of an arm's agents."""

    kept = ("served", "rng")

    def __init__(self, seat: Seat, world: BaseWorld) -> None:
        self.agent = seat.agent
        self.world = world
        capacity = world.capacity
        self.one_in = max(SAMPLED, capacity.listeners * capacity.tracks // PAIRS_PER_SAMPLE)
        self.served = np.zeros(capacity.tracks + 1, bool)  # since the fork; the last place takes -1
        self.rng = generator(world.seed, Stream.PROBES)
        self.losses: dict[str, list[Array]] = defaultdict(list)
        self.probed: list[tuple[Requests, Array, Array]] = []

    def observe(self, requests: Requests, queues: Array, tallies: dict[str, Tally]) -> None:
        """Take in one batch, and add to the listeners' `empty_share` and `regret`."""
        _add(tallies["empty_share"], requests.listener, (queues < 0).mean(1))
        self.served[queues] = True
        rows = requests.sample(self.one_in)
        if not len(rows) or not self.world.has_utility:
            return
        sample = requests.take(rows)
        utility = self.world.utility(sample.listener)
        ideal = best(utility, None, sample.recent, len(sample.catalogue), sample.slate)
        regret = _mean_utility(utility, ideal) - _mean_utility(utility, queues[rows])
        _add(tallies["regret"], sample.listener, regret)
        self._probe(sample, utility)
        self._follow_stages(ideal, queues, rows)

    def measure_day(self) -> dict[str, float]:
        """Return the day's losses by stage and the model's errors, and start the next day's."""
        losses = {name: mean(np.concatenate(parts)) for name, parts in self.losses.items()}
        self.losses.clear()
        return losses | self._errors()

    def _follow_stages(self, ideal: Array, queues: Array, rows: Array) -> None:
        """Note the stage at which each of the oracle's tracks was lost."""
        stages = self.agent.stages()
        if not stages:
            return
        is_track = ideal >= 0
        alive = is_track
        for name, passed in (stages | {"ranker": queues}).items():
            survives = (ideal[:, :, None] == passed[rows, None, :]).any(2)
            lost = alive & ~survives
            self.losses[f"lost_at_{name}"].append(lost[is_track])
            alive = alive & survives

    def _probe(self, requests: Requests, utility: Array) -> None:
        """Note the truth now. Scoring waits for the end of the day, when one batch does for all."""
        served = self.served[: utility.shape[1]]
        kinds = [np.flatnonzero(served), np.flatnonzero(~served)]
        so_far = sum(len(batch) for batch, _, _ in self.probed)
        if min(map(len, kinds)) > 1 and so_far < MAX_PROBED:
            tracks = np.hstack([self.rng.choice(kind, (len(requests), PROBES)) for kind in kinds])
            self.probed.append((requests, tracks, np.take_along_axis(utility, tracks, axis=1)))

    def _errors(self) -> dict[str, float]:
        if not self.probed:
            return {}
        batches, tracks, truths = zip(*self.probed, strict=True)
        self.probed = []
        columns = {name: join([getattr(batch, name) for batch in batches]) for name in Requests.ROWS}
        scores = self.agent.score(replace(batches[0], **columns), np.vstack(tracks))
        if scores is None:
            return {}
        truth = np.vstack(truths)
        return {
            "error_served": misordered(scores[:, :PROBES], truth[:, :PROBES]),
            "error_unserved": misordered(scores[:, PROBES:], truth[:, PROBES:]),
        }


def _add(tally: Tally, who: Array, values: Array) -> None:
    assert tally.base is not None
    tally.total[who] += values
    tally.base[who] += 1
