"""What `als` and `itemknn` share: the listener-by-track matrix, and serving from a listener's last plays."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse

from simrec import (
    HOUR,
    Agent,
    Array,
    Count,
    Duration,
    Estimate,
    Events,
    Requests,
    Settings,
    Setup,
    Training,
    Workload,
)
from simrec.kernels.compiled import entry, inlined

from ..shared.context import was_enjoyed
from ..shared.records import grouped
from ..shared.signals import Popularity
from .own_plays import RepeatTerms, add_repeat_terms
from .popular import HALF_LIFE

FADED = 30  # half-lives, after which the boost of a play is lost in rounding
TIE_BREAK = 1e-6  # weight of a track's log popularity

# Measured, for `estimate_resources`.
EVENT_BYTES = 100  # while the replay window is sorted and summed
SECONDS_PER_EVENT = 1e-7
SECONDS_PER_TRACK = 3e-8
SECONDS_PER_SCORE = 3e-9


class MatrixConfig(Settings):
    history: Count = Field(1024, ge=1, le=8192)
    """A listener's last events from which their scores are worked out, at the time of the request."""
    recommended_weight: float = Field(0.03, ge=0)
    """Weight of an enjoyed recommended play, where an organic one has 1. In a log with none, it is 1."""
    like_weight: float = Field(2.0, ge=0)
    """Weight added by a like."""
    skip_weight: float = Field(0.3, ge=0)
    """Weight taken off by a skip."""
    session_boost: float = Field(2.0, ge=0)
    """Extra weight, as a multiple, of a play just before the request."""
    session_half_life: Duration = Field(HOUR, gt=0)
    """Time in which that extra weight halves."""
    damping: float = Field(1.0, gt=0, le=1)
    """Power to which a listener's summed weight for a track is raised."""
    repeats: RepeatTerms = RepeatTerms()
    """Terms for the listener's own past with a track. Each weight multiplies log(1 + a decayed count of
    plays), in units of the highest score that the model gives the listener."""


class Weighting(NamedTuple):
    """The settings by which a play is weighed, in a form that compiled code can read."""

    recommended: float
    like: float
    skip: float
    boost: float
    half_life: float


@inlined(reorder_sums=True)
def _weight(event: Any, now: float, weighting: Weighting) -> float:
    """Return what one play adds to its listener's weight for its track."""
    if was_enjoyed(event):
        weight = 1.0 if event.organic else weighting.recommended
        if event.like:
            weight += weighting.like
    else:
        weight = -weighting.skip
    age = now - event.time
    if age < FADED * weighting.half_life:
        weight *= 1 + weighting.boost * math.exp2(-age / weighting.half_life)
    return weight


@entry(reorder_sums=True)
def _sum_by_track(
    events: Events,
    starts: Array,
    now: Array,
    weighting: Weighting,
    entry_of: Array,
    data: Array,
    indices: Array,
    indptr: Array,
) -> None:
    """Fill a CSR array's `data`, `indices` and `indptr` with each row's summed weight for each track.

    `entry_of` [tracks] starts as -1, and holds where each track's latest sum is.
    """
    size = 0
    for row in range(len(now)):
        for at in range(starts[row], starts[row + 1]):
            event = events[at]
            track = event.track
            if track < 0:
                continue
            is_new_in_row = entry_of[track] < indptr[row]
            if is_new_in_row:
                entry_of[track] = size
                indices[size] = track
                data[size] = 0
                size += 1
            data[entry_of[track]] += _weight(event, now[row], weighting)
        indptr[row + 1] = size


def tracks_with_weight(matrix: sparse.csr_array) -> Array:
    """Return the tracks, in order, for which any listener has a weight. In a large catalogue they are few."""
    return np.flatnonzero(np.bincount(matrix.indices))


class MatrixAgent(Agent):
    """Subclasses fit a model to `matrix(training)` and define `affinity`."""

    config: MatrixConfig
    KEPT = ("rng", "popularity", "tie_breaks", "recommended_weight")
    serving_only = ("repeats",)

    @classmethod
    def estimate_resources(cls, config: Any, workload: Workload) -> Estimate:
        """Return what the matrix and the scores take. A subclass adds its model's share."""
        job_seconds = SECONDS_PER_EVENT * workload.events + SECONDS_PER_TRACK * workload.tracks
        return Estimate(
            working_bytes=max(EVENT_BYTES * workload.events, workload.score_bytes),
            warm_start_seconds=job_seconds,
            daily_seconds=workload.jobs_per_day * job_seconds,
            request_seconds=SECONDS_PER_SCORE * workload.tracks,
            history=config.history,
        )

    def __init__(self, config: MatrixConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.history = config.history
        self.popularity = Popularity(setup.capacity.tracks, HALF_LIFE)
        self.recommended_weight = 1.0  # until an organic play is seen
        self.tie_breaks: Array = np.zeros(setup.capacity.tracks, np.float32)

    def affinity(self, tastes: sparse.csr_array) -> Array:
        """Return the model's scores [rows, capacity.tracks] for rows like those of `matrix`."""
        raise NotImplementedError

    def matrix(self, training: Training) -> sparse.csr_array:
        """Return each listener's summed weight for each track: [capacity.listeners, capacity.tracks]."""
        listeners = self.setup.capacity.listeners
        order, starts = grouped(training.events["listener"], listeners)
        # Seen from so far ahead, no play has a session boost.
        now = np.full(listeners, np.inf)
        return self._summed(training.events.take(order), starts, now)

    def learn(self, training: Training) -> None:
        self.popularity.update(training)
        self.tie_breaks = TIE_BREAK * np.log1p(self.popularity.counts, dtype=np.float32)
        if training.new_events["organic"].any():
            self.recommended_weight = self.config.recommended_weight

    def serve(self, requests: Requests) -> Array:
        queues = []
        for _, part in requests.batches():
            queues.append(part.best(self._scores(part)))
        return np.vstack(queues)

    def score(self, requests: Requests, candidates: Array) -> Array:
        parts = []
        for rows, part in requests.batches():
            scores = self._scores(part)
            parts.append(np.take_along_axis(scores, candidates[rows], axis=1))
        return np.vstack(parts)

    def _scores(self, requests: Requests) -> Array:
        """Return the score of every released track: [batch, tracks]."""
        starts = np.arange(len(requests) + 1) * requests.history.shape[1]
        tastes = self._summed(requests.history.ravel(), starts, requests.time)
        scores = self.affinity(tastes)
        add_repeat_terms(scores, requests, self.config.repeats)
        # Popularity breaks ties, which is all there is to go on for a listener without history.
        scores += self.tie_breaks
        return scores[:, : len(requests.catalogue)]

    def _summed(self, events: Events, starts: Array, now: Array) -> sparse.csr_array:
        """Return a row for each stretch of `events` between two of `starts`, weighed at that row's `now`."""
        config = self.config
        tracks = self.setup.capacity.tracks
        weighting = Weighting(
            recommended=float(self.recommended_weight),
            like=config.like_weight,
            skip=config.skip_weight,
            boost=config.session_boost,
            half_life=config.session_half_life,
        )
        entry_of = np.full(tracks, -1, np.int32)
        data = np.empty(len(events))
        indices = np.empty(len(events), np.int32)
        indptr = np.zeros(len(starts), np.int32)
        _sum_by_track(events, starts.astype(int), now, weighting, entry_of, data, indices, indptr)

        size = indptr[-1]
        sums = data[:size].clip(min=0) ** config.damping
        matrix = sparse.csr_array((sums, indices[:size], indptr), shape=(len(now), tracks))
        matrix.eliminate_zeros()
        return matrix
