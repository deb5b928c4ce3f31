"""The offline benchmark of Yambda (arXiv 2505.22238), run on any log with the shipped baselines.

It follows the benchmark's code. Only plays of at least half count, for training and as targets. A model
trains on all but the last day, less a gap, and gives each listener one list for that day, repeats allowed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simrec.agent import Capacity, Catalogue, Requests, Setup, Training
from simrec.events import DAY, HALF_PLAYED, HOUR, MINUTE, Array, Events
from simrec.kernels.histories import Histories
from simrec.metrics.offline import TOP
from simrec.metrics.tally import ratio
from simrec.plugins.registry import find_agent

GAP = 30 * MINUTE  # between the end of training and the day that is scored
LONGEST_HISTORY = 8192  # the most that the agents take
FOREVER = 1e6 * DAY


class Baseline(NamedTuple):
    """A shipped agent in the form of a published baseline."""

    agent: str
    ndcg: float  # on Yambda-50M
    candidates: list[dict[str, Any]]  # settings. Of several, the best on the day before the last is taken


def _half_life(hours: float) -> int:
    """Return in seconds the half-life of a weight that falls to 0.9 in `hours`, as the benchmark has it."""
    return round(hours * HOUR * math.log(0.5) / math.log(0.9))


# Every play weighs the same, however it came about, and a listener's own tracks get no extra term.
_PLAIN_COUNTS: dict[str, Any] = {
    "recommended_weight": 1,
    "like_weight": 0,
    "skip_weight": 0,
    "damping": 1,
    "repeats": {"plays": 0, "enjoyed": 0, "skips": 0, "recency": 0},
}
_ALS = _PLAIN_COUNTS | {
    "factors": 64,
    "regularization": 0.01,
    "warm_start": 15,
    "confidence": 1e-6,  # the benchmark is as sure of a track that was not played as of one that was
    "session_boost": 0,
}
_ITEM_KNN = _PLAIN_COUNTS | {
    "neighbours": 400,  # the benchmark keeps them all
    "shrinkage": 0,
    "activity_discount": 0,
    "session_boost": 1e9,  # so large that a listener's plays weigh by their age alone
}

# Part of the benchmark's grid for item-kNN, since each value costs a training, and all of it for popularity.
_KNN_HOURS = (0.008, 0.128, 2)
_POPULAR_HOURS = (0.5, 1, 2, 3, 6, 12, 24)
_KNN_GRID = [_ITEM_KNN | {"session_half_life": _half_life(hours)} for hours in _KNN_HOURS]
_POPULAR_GRID = [{"half_life": _half_life(hours)} for hours in _POPULAR_HOURS]

BASELINES = {
    "most popular": Baseline("popular", 0.019, [{"half_life": FOREVER}]),
    "decayed popular": Baseline("popular", 0.026, _POPULAR_GRID),
    "iALS": Baseline("als", 0.041, [_ALS]),
    "item-kNN": Baseline("itemknn", 0.078, _KNN_GRID),
    # This figure is not the paper's, but a third party's by the same protocol: N-Mehdi/next-track-rec.
    "own decayed plays": Baseline("repeat", 0.217, [{"decay": 0.9, "counts": "all"}]),
}


def pooled_ndcg(lists: Array, listeners: Array, targets: Events) -> float:
    """Return NDCG as in the paper's tables: the sum of DCG over listeners, over the sum of the ideal DCG.

    `lists` is [len(listeners), TOP]. As there, a track that is played twice is two targets but one hit.
    """
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    owners = targets["listener"].copy()  # contiguous, and so quick to search
    gained = 0.0
    ideal = 0.0
    for listener, ranked in zip(listeners, lists, strict=True):
        played = targets["track"][owners == listener]
        is_hit = np.isin(ranked, played)
        gained += discounts[is_hit].sum()
        ideal += discounts[: len(played)].sum()
    return ratio(gained, ideal)


class HeldOutDay:
    """The day of a log that begins at `start`, and the plays before it that models may learn from."""

    def __init__(self, events: Events, start: float, catalogue: Catalogue, capacity: Capacity) -> None:
        plays = events[events["played"] >= HALF_PLAYED]
        # The benchmark knows nothing of likes and dislikes here.
        plays["like"] = False
        plays["dislike"] = False
        self.end_of_training = start - GAP
        time = plays["time"]
        self.past = plays[time < self.end_of_training]
        is_that_day = (time >= start) & (time < start + DAY)
        self.targets = plays[is_that_day]
        known = np.intersect1d(self.past["listener"], self.targets["listener"])
        self.listeners = known.astype(np.int64)
        newest_track = self.past["track"].max(initial=0)
        self.catalogue = catalogue.first(newest_track + 1)
        self.capacity = capacity
        longest = np.bincount(self.past["listener"], minlength=1).max()
        self.history = int(np.clip(longest, 1, LONGEST_HISTORY))
        self.histories = Histories(capacity.listeners, self.history, no_repeat=0)
        self.histories.add(self.past)

    def ndcg(self, agent_name: str, settings: dict[str, Any], seed: int) -> float:
        """Train an agent and return its NDCG on the day, or NaN if no known listener played anything."""
        if not len(self.listeners):
            return math.nan
        agent_class = find_agent(agent_name)
        if "history" in agent_class.Config.model_fields:
            settings = settings | {"history": self.history}
        setup = Setup(capacity=self.capacity, catalogue=self.catalogue, slate=TOP, no_repeat=0, seed=seed)
        config = agent_class.Config.model_validate(settings)
        agent = agent_class(config, setup)
        training = Training(
            events=self.past,
            new=len(self.past),
            catalogue=self.catalogue,
            time=self.end_of_training,
            days=None,
        )
        agent.learn(training)
        requests = self._requests(agent.history)
        lists = agent.serve(requests)
        return pooled_ndcg(lists, self.listeners, self.targets)

    def best_settings(self, baseline: Baseline, seed: int) -> dict[str, Any]:
        """Return the candidate settings that score highest on the day, the first of them in a tie."""
        if len(baseline.candidates) == 1:
            return baseline.candidates[0]
        return max(baseline.candidates, key=lambda settings: self.ndcg(baseline.agent, settings, seed))

    def _requests(self, length: int) -> Requests:
        history, recent = self.histories.last(self.listeners, length)
        # The benchmark counts the age of a play from its listener's last one.
        latest, _ = self.histories.last(self.listeners, 1)
        last_play = latest[:, 0]
        return Requests(
            listener=self.listeners,
            time=last_play["time"].copy(),
            surface=last_play["surface"].clip(0),
            history=history,
            recent=recent,
            catalogue=self.catalogue,
            slate=TOP,
        )


def benchmark(
    events: Events, end: float, catalogue: Catalogue, capacity: Capacity, seed: int
) -> dict[str, float]:
    """Return each baseline's NDCG on the last day of a log, whose events are in order and stop at `end`."""
    test = HeldOutDay(events, end - DAY, catalogue, capacity)
    validation = HeldOutDay(events, test.end_of_training - DAY, catalogue, capacity)
    found = {}
    for name, baseline in BASELINES.items():
        settings = validation.best_settings(baseline, seed)
        found[name] = test.ndcg(baseline.agent, settings, seed)
    return found
