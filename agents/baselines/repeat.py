"""`repeat`: the tracks that the listener has played most of late, and then what `popular` would serve."""

from typing import Literal

import numpy as np
from pydantic import Field

from simrec import Agent, Array, Count, Estimate, Requests, Settings, Setup, Training, Workload, enjoyed

from .own_plays import Decay, decayed_counts
from .popular import Popular, PopularConfig

LEAST_COUNT = np.finfo(np.float32).tiny  # so that a very old play is not rounded to none

# Measured for each event of a request's history, for `estimate_resources`.
EVENT_BYTES = 60
SECONDS_PER_EVENT = 1e-7


class RepeatConfig(Settings):
    decay: Decay = 0.9
    """A play counts this to the power of its age in days."""
    counts: Literal["all", "enjoyed"] = "all"
    """Whether `all` plays count, or only the `enjoyed` ones."""
    history: Count = Field(1024, ge=1, le=8192)
    """A listener's last events among which plays are counted."""


class Repeat(Agent):
    """Ranks a listener's own tracks by a decayed count of their plays, ahead of all others."""

    Config = RepeatConfig
    config: RepeatConfig
    kept = ("popular",)
    replays = False

    @classmethod
    def estimate_resources(cls, config: RepeatConfig, workload: Workload) -> Estimate:
        counting = Estimate(
            working_bytes=EVENT_BYTES * workload.batch * config.history,
            request_seconds=SECONDS_PER_EVENT * config.history,
            history=config.history,
        )
        return super().estimate_resources(config, workload) + counting

    def __init__(self, config: RepeatConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.history = config.history
        self.popular = Popular(PopularConfig(), setup)

    def learn(self, training: Training) -> None:
        self.popular.learn(training)

    def serve(self, requests: Requests) -> Array:
        candidates = np.hstack([requests.history["track"], self.popular.serve(requests)])
        # `best` drops the padding, whatever it scores.
        scores = self.score(requests, np.maximum(candidates, 0))
        return requests.best(scores, candidates)

    def score(self, requests: Requests, candidates: Array) -> Array:
        """Return the count of each of the listener's own tracks, and for others a popularity below 0."""
        counted = requests.history["track"] >= 0
        if self.config.counts == "enjoyed":
            counted = enjoyed(requests.history)
        counts = decayed_counts(requests, counted, self.config.decay, tracks=self.setup.capacity.tracks)
        counts.data = np.maximum(counts.data, LEAST_COUNT)
        rows = np.arange(len(requests))[:, None]
        own = counts[rows, candidates].toarray()
        popularity = self.popular.popularity.counts[candidates]
        return np.where(own > 0, own, -1 / (1 + popularity))
