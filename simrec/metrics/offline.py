"""Scoring an agent on a log that it has not trained on, whether simulated or real."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from simrec.agent import Agent, Catalogue, Requests
from simrec.events import Array, Events, blank, enjoyed, grade, join
from simrec.kernels.ranking import allowed
from simrec.metrics.tally import mean
from simrec.service.rules import check_queues
from simrec.workload import SCORES_AT_ONCE

TOP = 10  # the cut-off of recall and NDCG, and the number of later plays that are the targets
MAX_REQUESTS = 20_000
LARGEST_BATCH = 256
RELEVANT_PLAYS = 20  # a listener's last enjoyed plays, against which relevance is measured
RELEVANCE_HISTORY = 4 * RELEVANT_PLAYS  # the events among which those are looked for


def auc(scores: Array, positive: Array) -> float:
    """Return the chance that a positive case scores above a negative one, or NaN if either kind is absent."""
    positives = int(positive.sum())
    negatives = len(positive) - positives
    if not positives or not negatives:
        return math.nan
    rank_sum = rankdata(scores)[positive].sum()
    wins = rank_sum - positives * (positives + 1) / 2
    return float(wins / (positives * negatives))


def pair_accuracy(scores: Array, grades: Array, valid: Array) -> float:
    """Return the share of adjacent pairs in each row that are in the right order, weighted by gap in grade.

    All three arrays are [queues, places]. A tie in score counts half.
    """
    both_valid = valid[:, 1:] & valid[:, :-1]
    gap = np.diff(grades) * both_valid
    if not gap.any():
        return math.nan
    agreement = np.sign(np.diff(scores)) * np.sign(gap)
    credit = (agreement + 1) / 2
    weight = abs(gap)
    return float((weight * credit).sum() / weight.sum())


def ranking_quality(queues: Array, targets: Array, is_target: Array) -> tuple[Array, Array]:
    """Return the recall and the NDCG of each row that has a target. All three arrays are [requests, TOP]."""
    matches = queues[:, :, None] == targets[:, None, :]
    hits = (matches & is_target[:, None, :]).any(axis=2)
    has_target = is_target.any(axis=1)
    hits = hits[has_target]
    target_count = is_target[has_target].sum(axis=1)
    discount = 1 / np.log2(np.arange(TOP) + 2)
    best_gain = np.cumsum(discount)[target_count - 1]
    recall = hits.sum(axis=1) / target_count
    ndcg = hits @ discount / best_gain
    return recall, ndcg


def relevance(queues: Array, history: Events, content: Array) -> Array:
    """Return each served track's similarity in content to the nearest of the last plays that were enjoyed.

    `queues` is [requests, TOP] and `history` [requests, events]. The result is flat, and lacks the requests
    whose history has no enjoyed play.
    """
    was_enjoyed = enjoyed(history)
    enjoyed_since = np.cumsum(was_enjoyed[:, ::-1], axis=1)[:, ::-1]
    counts = was_enjoyed & (enjoyed_since <= RELEVANT_PLAYS)
    similarity = content[queues] @ content[history["track"]].swapaxes(1, 2)
    nearest = similarity.max(axis=2, where=counts[:, None, :], initial=-1)
    return nearest[(queues >= 0) & counts.any(axis=1, keepdims=True)]


def in_queue(later: Events) -> Array:
    """Mark which of the events [requests, TOP] after a logged request were played from its queue."""
    return np.logical_and.accumulate(later["position"] == np.arange(TOP), axis=1)


class Replay:
    """Requests made at chosen events of a log, each with what came before and after it.

    `events` holds the log by listener and then by time, with a blank at the end that stands for padding.
    A *point* is the index there of an event just before which a request is made.
    """

    def __init__(self, past: Events, future: Events, catalogue: Catalogue, no_repeat: int) -> None:
        events = join([past, future, blank(1)])
        order = np.argsort(events["listener"][:-1], kind="stable")
        self.events = events.take(np.append(order, -1))
        self.catalogue = catalogue
        self.no_repeat = no_repeat
        self.future = np.flatnonzero(order >= len(past))
        # Tracks that the agent can't know of are left out of histories, though as targets they still count.
        self.known = np.flatnonzero(self.events["track"][:-1] < len(catalogue))

    def every(self, step: int) -> Array:
        """Return the points at each listener's first future event, and at every `step`-th after it."""
        listener = self.events["listener"][self.future]
        listener_start = np.searchsorted(listener, listener)
        place = np.arange(len(listener)) - listener_start
        return self.future[place % step == 0]

    def queue_starts(self) -> Array:
        """Return the points at which the logged policy was asked for a queue."""
        return self.future[self.events["position"][self.future] == 0]

    def before(self, points: Array, length: int) -> Events:
        """Return the listener's events before each point, as [points, length], padded in front."""
        places = np.searchsorted(self.known, points)[:, None] + np.arange(-length, 0)
        rows = np.full(places.shape, -1)
        exists = places >= 0
        rows[exists] = self.known[places[exists]]
        return self._same_listener(points, rows)

    def after(self, points: Array) -> Events:
        """Return the listener's events from each point on, as [points, TOP], padded at the end."""
        rows = np.minimum(points[:, None] + np.arange(TOP), len(self.events) - 1)
        return self._same_listener(points, rows)

    def batches(self, points: Array, history: int) -> Iterator[tuple[Array, Requests]]:
        """Yield at most `MAX_REQUESTS` evenly spaced points in batches, each with its requests.

        A batch is small enough for an agent to score the whole catalogue for every request at once.
        """
        stride = max(math.ceil(len(points) / MAX_REQUESTS), 1)
        points = points[::stride]
        size = int(np.clip(SCORES_AT_ONCE // len(self.catalogue), 1, LARGEST_BATCH))
        for start in range(0, len(points), size):
            batch = points[start : start + size]
            yield batch, self._requests(batch, history)

    def _requests(self, points: Array, history: int) -> Requests:
        now = self.events.take(points)
        return Requests(
            listener=now["listener"].astype(np.int64),
            time=now["time"].copy(),
            surface=now["surface"].clip(0),
            history=self.before(points, history),
            recent=self.before(points, self.no_repeat)["track"].copy(),
            catalogue=self.catalogue,
            slate=TOP,
        )

    def _same_listener(self, points: Array, rows: Array) -> Events:
        """Take the events at `rows` [points, n], with a blank in place of another listener's."""
        listener = self.events["listener"]
        is_own = listener[rows] == listener[points, None]
        return self.events.take(np.where(is_own, rows, -1))


class Retrieval(NamedTuple):
    """How well an agent found what listeners went on to enjoy."""

    metrics: dict[str, float]  # recall, ndcg, relevance and coverage
    requests: int
    scored_requests: int  # those that had a track to find, over which recall and NDCG are means


def score_retrieval(agent: Agent, replay: Replay) -> Retrieval:
    """Ask for a top ten at every tenth play, and look for the tracks enjoyed in the ten plays from there."""
    recalls: list[float] = []
    ndcgs: list[float] = []
    relevances = [np.zeros(0)]
    request_count = 0
    was_served = np.zeros(len(replay.catalogue), bool)
    tracks_in_log = int(replay.events["track"].max()) + 1
    for points, requests in replay.batches(replay.every(TOP), agent.history):
        queues = check_queues(agent.serve(requests), requests)
        later = replay.after(points)
        targets = np.where(enjoyed(later), later["track"], -1).astype(np.int64)
        is_target = allowed(targets, requests.recent, tracks_in_log)
        recall, ndcg = ranking_quality(queues, targets, is_target)
        recalls.extend(recall)
        ndcgs.extend(ndcg)
        history = replay.before(points, RELEVANCE_HISTORY)
        relevances.append(relevance(queues, history, replay.catalogue.content))
        was_served[queues[queues >= 0]] = True
        request_count += len(requests)
    metrics = {
        "recall": mean(np.array(recalls)),
        "ndcg": mean(np.array(ndcgs)),
        "relevance": mean(np.concatenate(relevances)),
        "coverage": mean(was_served),
    }
    return Retrieval(metrics=metrics, requests=request_count, scored_requests=len(recalls))


def ranking_metrics(agent: Agent, replay: Replay) -> dict[str, float]:
    """Score each logged queue from the moment it was requested. An agent without scores gives nothing."""
    tracks = len(replay.catalogue)
    score_batches = []
    event_batches = []
    for points, requests in replay.batches(replay.queue_starts(), agent.history):
        later = replay.after(points)
        candidates = later["track"].clip(0, tracks - 1).astype(np.int64)
        scored = agent.score(requests, candidates)
        if scored is not None:
            score_batches.append(scored)
            event_batches.append(later)
    if not score_batches:
        return {}
    scores = np.concatenate(score_batches)
    events = join(event_batches)
    valid = in_queue(events) & (events["track"] < tracks)
    return {
        "auc": auc(scores[valid], enjoyed(events)[valid]),
        "pair_accuracy": pair_accuracy(scores, grade(events), valid),
    }
