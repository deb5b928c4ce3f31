"""What `als` and `itemknn` share: the listener-by-track matrix, and serving from a listener's last plays."""

import math

import numpy as np
from pydantic import Field
from scipy import sparse

from simrec import DAY, HOUR, Agent, Array, Count, Duration, Events, Requests, Settings, Setup, Training

from ..shared.compiled import compiled, was_enjoyed
from ..shared.records import grouped
from ..shared.signals import Popularity

FADED = 30  # half-lives, after which the boost of a play is lost in rounding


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


@compiled
def _sum_by_track(
    events: Events,
    starts: Array,
    now: Array,
    rules: tuple[float, ...],
    place_of: Array,
    out: tuple[Array, ...],
) -> int:
    """Fill the three arrays of a sparse matrix, and return its size. `place_of` starts as -1."""
    (recommended, like, skip, boost, half_life), (weights, tracks, ends), size = rules, out, 0
    for row in range(len(now)):
        for at in range(starts[row], starts[row + 1]):
            event = events[at]
            if event.track < 0:
                continue
            if place_of[event.track] < ends[row]:
                place_of[event.track], tracks[size], weights[size] = size, event.track, 0
                size += 1
            weight = (
                (1 if event.organic else recommended) + like * event.like if was_enjoyed(event) else -skip
            )
            if now[row] - event.time < FADED * half_life:
                weight *= 1 + boost * math.exp2((event.time - now[row]) / half_life)
            weights[place_of[event.track]] += weight
        ends[row + 1] = size
    return size


class MatrixAgent(Agent):
    """Subclasses fit a model to `matrix(training)` and define `affinity`."""

    config: MatrixConfig
    KEPT = ("rng", "popularity", "tie_breaks", "recommended_weight")

    def __init__(self, config: MatrixConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.history = config.history
        self.popularity = Popularity(setup.capacity.tracks, 7 * DAY)
        self.recommended_weight = 1.0
        self.tie_breaks: Array = np.zeros(setup.capacity.tracks, np.float32)

    def affinity(self, tastes: sparse.csr_matrix) -> Array:
        """Scores [rows, capacity] for rows like those of `matrix`."""
        raise NotImplementedError

    def matrix(self, training: Training) -> sparse.csr_matrix:
        listeners = self.setup.capacity.listeners
        order, starts = grouped(training.events["listener"], listeners)
        return self._summed(training.events.take(order), starts, np.full(listeners, np.inf))

    def learn(self, training: Training) -> None:
        self.popularity.update(training)
        self.tie_breaks = 1e-6 * np.log1p(self.popularity.counts, dtype=np.float32)
        if training.new_events["organic"].any():
            self.recommended_weight = self.config.recommended_weight

    def serve(self, requests: Requests) -> Array:
        return np.vstack([part.best(self._scores(part)) for _, part in requests.batches()])

    def score(self, requests: Requests, candidates: Array) -> Array:
        return np.vstack(
            [np.take_along_axis(self._scores(part), candidates[rows], 1) for rows, part in requests.batches()]
        )

    def _scores(self, requests: Requests) -> Array:
        starts = np.arange(len(requests) + 1) * requests.history.shape[1]
        scores = self.affinity(self._summed(requests.history.ravel(), starts, requests.time))
        # Popularity breaks ties, which is all there is to go on for a listener without history.
        return (scores + self.tie_breaks)[:, : len(requests.catalogue)]

    def _summed(self, events: Events, starts: Array, now: Array) -> sparse.csr_matrix:
        """A row for each stretch of `events` between two of `starts`, as it weighs at that row's `now`."""
        config, tracks = self.config, self.setup.capacity.tracks
        weights = self.recommended_weight, config.like_weight, config.skip_weight
        rules = tuple(map(float, (*weights, config.session_boost, config.session_half_life)))
        out = np.empty(len(events)), np.empty(len(events), np.int32), np.zeros(len(starts), np.int32)
        size = _sum_by_track(events, starts.astype(int), now, rules, np.full(tracks, -1, np.int32), out)
        sums = out[0][:size].clip(0) ** config.damping
        matrix = sparse.csr_matrix((sums, out[1][:size], out[2]), (len(now), tracks))
        matrix.eliminate_zeros()
        return matrix
