"""A whole listener model, after the users of Chaney, Stewart and Engelhardt (arXiv 1710.11214).

    simrec run examples/chaney.yaml --plugin examples/chaney.py

Tastes are fixed. Once a day each listener sees the recommendations interleaved with the day's new tracks,
and plays exactly one that they have never played: the one whose worth, discounted by its rank, seems highest.
"""

import numpy as np
from pydantic import Field

import simrec

CERTAINTY = 1e5  # of the Beta distributions, which lie very close to their means


def beta_around(rng, mean):
    mean = mean.clip(1e-6, 1 - 1e-6)
    return rng.beta(mean * CERTAINTY, (1 - mean) * CERTAINTY)


class Chaney(simrec.ListenerModel):
    class Config(simrec.Settings):
        dimensions: int = Field(20, ge=2, le=1000)
        """Length of a taste or a style."""
        known_share: float = Field(0.98, gt=0, lt=1)
        """Mean share of a track's worth that a listener can tell beforehand."""
        rank_power: float = Field(0.8, ge=0)
        """How fast attention falls down the list."""

    @classmethod
    def estimate_bytes(cls, config, listeners, tracks):
        return 40 * listeners * tracks  # five tables of float64, while they are drawn

    def __init__(self, config, setup):
        super().__init__(config, setup)
        days = np.arange(setup.first_day, setup.last_day)
        releases = np.repeat(days, round(setup.releases_per_day))
        self.release_days = np.concatenate([np.full(setup.tracks, setup.first_day - 1), releases])
        common_taste = self.rng.dirichlet(np.ones(config.dimensions))
        common_style = self.rng.dirichlet(np.full(config.dimensions, 100))
        self.tastes = self.rng.dirichlet(10 * common_taste, setup.listeners)
        self.styles = self.rng.dirichlet(0.1 * common_style, len(self.release_days))
        self.worth = beta_around(self.rng, self.tastes @ self.styles.T)  # [listeners, tracks]
        self.known = self.worth * beta_around(self.rng, np.full(self.worth.shape, config.known_share))
        self.played = np.zeros(self.worth.shape, bool)
        self.today = setup.first_day

    def make_catalogue(self):
        count = len(self.release_days)
        return simrec.Catalogue(
            artist=np.arange(count),
            genre=self.styles.argmax(1),
            duration=np.full(count, 200.0),
            released=self.release_days * simrec.DAY,
            content=self.styles / np.linalg.norm(self.styles, axis=1, keepdims=True),
        )

    def midnight(self, day):
        self.today = day

    def utility(self, listeners):
        return np.where(self.played[listeners], 0, self.worth[listeners])

    def respond(self, listeners, queues, catalogue):
        # Recommendations take the odd ranks, and the new tracks the even ones in a random order.
        new = np.flatnonzero(self.release_days == self.today)
        shuffled = new[self.uniform(listeners, "order", columns=len(new)).argsort(axis=1)]
        shown = np.hstack([queues, shuffled])
        ranks = np.concatenate([2 * np.arange(queues.shape[1]) + 1, 2 * np.arange(len(new)) + 2])

        rows = listeners[:, None]
        appeal = self.known[rows, shown] * ranks**-self.config.rank_power
        appeal[(shown < 0) | self.played[rows, shown]] = -1
        has_a_choice = appeal.max(axis=1) >= 0
        tracks = shown[has_a_choice, appeal[has_a_choice].argmax(axis=1)]
        listeners = listeners[has_a_choice]
        self.played[listeners, tracks] = True
        return simrec.Plays(listener=listeners, track=tracks, utility=self.worth[listeners, tracks])
