"""Scoring an agent on a log that it has not trained on, whether simulated or real."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from simrec.agent import Agent, Catalogue, Requests
from simrec.events import Array, Events, blank, enjoyed, grade, join
from simrec.kernels.ranking import allowed
from simrec.metrics.tally import mean
from simrec.service.rules import check_queues

TOP = 10  # the cut-off of recall and NDCG, and the number of later plays that are the targets
MAX_REQUESTS = 20_000
BATCH = 256
RELEVANT_PLAYS = 20


def auc(scores: Array, positive: Array) -> float:
    ups, downs = int(positive.sum()), int((~positive).sum())
    if not ups or not downs:
        return math.nan
    return float((rankdata(scores)[positive].sum() - ups * (ups + 1) / 2) / (ups * downs))


def pair_accuracy(scores: Array, grades: Array, valid: Array) -> float:
    """Adjacent pairs in each row put in the right order, weighted by their gap in grade. Ties count half."""
    gap = np.diff(grades) * (valid[:, 1:] & valid[:, :-1])
    right = (np.sign(np.diff(scores)) * np.sign(gap) + 1) / 2
    return float((abs(gap) * right).sum() / abs(gap).sum()) if gap.any() else math.nan


def ranking_quality(queues: Array, targets: Array, is_target: Array) -> tuple[Array, Array]:
    """Recall and NDCG of each row that has a target."""
    hits = ((queues[:, :, None] == targets[:, None, :]) & is_target[:, None, :]).any(2)
    count, discount = is_target.sum(1), 1 / np.log2(np.arange(TOP) + 2)
    has = count > 0
    return hits.sum(1)[has] / count[has], (hits @ discount)[has] / np.cumsum(discount)[count[has] - 1]


def relevance(queues: Array, history: Events, content: Array) -> Array:
    good = enjoyed(history)
    good &= np.cumsum(good[:, ::-1], axis=1)[:, ::-1] <= RELEVANT_PLAYS
    similarity = content[queues] @ content[history["track"]].swapaxes(1, 2)
    nearest = similarity.max(2, where=good[:, None, :], initial=-1)
    return nearest[(queues >= 0) & good.any(1, keepdims=True)]


def in_queue(later: Events) -> Array:
    """Which of the events after a logged request were played from its queue."""
    return np.logical_and.accumulate(later["position"] == np.arange(TOP), axis=1)


class Replay:
    """Requests made at chosen events of a log, each with what came before and after it."""

    def __init__(self, past: Events, future: Events, catalogue: Catalogue, no_repeat: int) -> None:
        events = join([past, future])
        order = np.argsort(events["listener"], kind="stable")
        self.events, self.catalogue, self.no_repeat = (
            join([events.take(order), blank(1)]),
            catalogue,
            no_repeat,
        )
        self.future = np.flatnonzero(order >= len(past))
        # Tracks that the agent can't know of are left out of histories, though as targets they still count.
        self.known = np.flatnonzero(self.events["track"][:-1] < len(catalogue))

    def every(self, step: int) -> Array:
        """Each listener's first future event, and every `step`-th after it."""
        listener = self.events["listener"][self.future]
        return self.future[(np.arange(len(listener)) - np.searchsorted(listener, listener)) % step == 0]

    def queue_starts(self) -> Array:
        return self.future[self.events["position"][self.future] == 0]

    def before(self, points: Array, length: int) -> Events:
        places = np.searchsorted(self.known, points)[:, None] + np.arange(-length, 0)
        return self._own(points, np.append(self.known, -1)[np.maximum(places, -1)])

    def after(self, points: Array) -> Events:
        return self._own(points, np.minimum(points[:, None] + np.arange(TOP), len(self.events) - 1))

    def batches(self, points: Array, history: int) -> Iterator[tuple[Array, Requests]]:
        points = points[:: max(1, math.ceil(len(points) / MAX_REQUESTS))]
        for start in range(0, len(points), BATCH):
            here = points[start : start + BATCH]
            now, recent = self.events.take(here), self.before(here, self.no_repeat)["track"].copy()
            context = now["listener"].astype(np.int64), now["time"].copy(), now["surface"].clip(0)
            yield here, Requests(*context, self.before(here, history), recent, self.catalogue, TOP)

    def _own(self, points: Array, rows: Array) -> Events:
        listener = self.events["listener"]
        return self.events.take(np.where(listener[rows] == listener[points, None], rows, -1))


def retrieval_metrics(agent: Agent, replay: Replay) -> dict[str, float]:
    """Ask for a top ten at every tenth play, and look for the tracks enjoyed in the ten plays from there."""
    found: dict[str, list[Array]] = {name: [np.zeros(0)] for name in ("recall", "ndcg", "relevance")}
    shown, size = np.zeros(len(replay.catalogue), bool), int(replay.events["track"].max()) + 1
    for points, requests in replay.batches(replay.every(TOP), agent.history):
        queues, later = check_queues(agent.serve(requests), requests), replay.after(points)
        targets = np.where(enjoyed(later), later["track"], -1).astype(np.int64)
        recall, ndcg = ranking_quality(queues, targets, allowed(targets, requests.recent, size))
        nearness = relevance(queues, replay.before(points, 4 * RELEVANT_PLAYS), replay.catalogue.content)
        for name, values in zip(found, (recall, ndcg, nearness), strict=True):
            found[name].append(values)
        shown[queues[queues >= 0]] = True
    return {name: mean(np.concatenate(parts)) for name, parts in found.items()} | {"coverage": mean(shown)}


def ranking_metrics(agent: Agent, replay: Replay) -> dict[str, float]:
    """Score each logged queue from the moment it was requested. Empty for an agent without scores."""
    scores, queues = [], []
    for points, requests in replay.batches(replay.queue_starts(), agent.history):
        later = replay.after(points)
        scored = agent.score(requests, later["track"].clip(0, len(replay.catalogue) - 1).astype(np.int64))
        if scored is not None:
            scores.append(scored)
            queues.append(later)
    if not scores:
        return {}
    score, events = np.concatenate(scores), join(queues)
    valid = in_queue(events) & (events["track"] < len(replay.catalogue))
    return {
        "auc": auc(score[valid], enjoyed(events)[valid]),
        "pair_accuracy": pair_accuracy(score, grade(events), valid),
    }
