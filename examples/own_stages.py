"""Parts of your own: simrec run examples/own_stages.yaml --plugin examples/own_stages.py"""

import numpy as np
from pydantic import Field
from torch import Tensor

import simrec
from simrec_agents import Batch, FeedForwardRanker, LossTerm, Source


class SameArtist(Source):  # `same_artist` in a scenario
    """Proposes the most played tracks of the artists whom the listener has lately enjoyed."""

    class Config(simrec.Settings):
        span: int = Field(200, ge=1, le=2048)
        """The listener's last plays that count."""

    kept = ("plays",)  # what a checkpoint must hold

    def build(self) -> None:
        self.plays = np.zeros(self.setup.capacity.tracks)

    def learn(self, training: simrec.Training) -> None:
        np.add.at(self.plays, training.new_events["track"], 1)

    def propose(self, batch: Batch, count: int) -> simrec.Array:
        artist = batch.requests.catalogue.artist
        history = batch.requests.history[:, -self.config.span :]
        rows, places = np.nonzero(simrec.enjoyed(history))
        enjoyed = np.zeros((len(history), self.setup.capacity.artists), bool)
        enjoyed[rows, artist[history["track"][rows, places]]] = True
        scores = np.where(enjoyed[:, artist], self.plays[: len(artist)], -np.inf)
        return batch.requests.best(scores, count=count)


class ShortFirst(FeedForwardRanker):
    """The cascade's own ranker, which trains as usual, with a penalty on long tracks."""

    class Config(simrec.Settings):
        penalty: float = Field(0.5, ge=0)
        """Score that a track loses for each minute of its length."""

    def score(self, batch: Batch, candidates: simrec.Array) -> Tensor:
        minutes = batch.requests.catalogue.duration[candidates] / simrec.MINUTE
        return super().score(batch, candidates) - self.config.penalty * self.tracks.tensor(minutes)


class FreshPrior(LossTerm):
    """Trains Sona's decoder on random fresh tracks too, so that it proposes more of them."""

    def loss(self, batch: Batch) -> Tensor | None:
        released = batch.requests.catalogue.released
        fresh = np.flatnonzero(released > batch.requests.time.max() - simrec.FRESH_AGE)
        if not len(fresh):
            return None
        sona = self.agent
        tracks = sona.rng.choice(fresh, size=(*batch.windows.targets.shape, 1))
        return -sona.decoder.likelihood(batch.windows, batch.encoding, sona.trie, tracks).mean()
