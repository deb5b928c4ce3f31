"""The remedies that a scenario may put around any agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from simrec.agent import Agent, Requests, Training
from simrec.errors import AgentError
from simrec.events import DAY, FRESH_AGE, Array, enjoyed
from simrec.scenario.arms import Remedies
from simrec.service.rules import check_notes, check_queues
from simrec.streams import Stream, generator

DEPTH = 4  # a reranker chooses among this many queues' worth of the agent's best tracks
MEMORY = 7 * DAY  # of what was served
TASTE_EVENTS = 50  # of a listener's history, from which the fresh slot judges what suits them
NOMINATED = 10  # fresh tracks nearest to that, among which Thompson sampling chooses


def needs_replay(agent: type[Agent], remedies: Remedies) -> bool:
    """An inherited `replays` does not count, since a subclass may read more than its base."""
    return vars(agent).get("replays", True) or remedies.counts_plays


def rerank(ranked: Array, slate: int, merit: Array, content: Array, diversity: float) -> Array:
    """Greedy maximal marginal relevance: `merit` [batch, n] against likeness to the tracks already chosen."""
    rows, picks = np.arange(len(ranked)), []
    merit = np.where(ranked >= 0, (1 - diversity) * merit, -np.inf)
    vectors, nearest = content[ranked], np.zeros(ranked.shape)
    for _ in range(slate):
        place = (merit - diversity * nearest).argmax(1)
        picks.append(np.where(merit[rows, place] > -np.inf, ranked[rows, place], -1))
        merit[rows, place] = -np.inf
        nearest = np.maximum(nearest, (vectors @ vectors[rows, place, :, None])[..., 0])
    return np.stack(picks, 1)


class Remedied(Agent):
    """Any agent with remedies around it. They need only its order of tracks, never its scores."""

    kept = ("inner", "rng", "plays", "successes")

    def __init__(self, name: str, inner: Agent, remedies: Remedies) -> None:
        self.name = name
        self.inner, self.config, self.setup = inner, remedies, inner.setup
        self.rng = generator(inner.setup.seed, Stream.REMEDIES)
        self.history = max(inner.history, TASTE_EVENTS if remedies.fresh_slot else 0)
        self.needs_replay = needs_replay(type(inner), remedies)
        self.plays: Array = np.zeros(inner.setup.capacity.tracks)
        self.successes: Array = self.plays
        self._propensity: Array | float = np.nan

    def learn(self, training: Training) -> None:
        with self._blamed():
            self.inner.learn(training)
        self.count(training)

    def count(self, training: Training) -> None:
        """Each track's recommended plays in the last week of the agent's own training data."""
        if self.config.counts_plays:
            events = training.events
            served = events[(events["time"] >= training.time - MEMORY) & ~events["organic"]]
            self.plays = np.bincount(served["track"], minlength=len(self.plays))
            self.successes = np.bincount(served["track"], enjoyed(served), len(self.plays))

    def serve(self, requests: Requests) -> Array:
        config, reranks = self.config, self.config.diversity or self.config.exposure_penalty
        asked = replace(self._own(requests), slate=requests.slate * (DEPTH if reranks else 1))
        with self._blamed():
            queues = check_queues(self.inner.serve(asked), asked)
            check_notes(propensity := self.inner.propensity(asked), self.inner.stages(), asked)
        self._propensity = np.nan if reranks or config.fresh_slot else propensity
        if reranks:
            queues = self._reranked(requests, queues)
        if config.fresh_slot:
            queues = self._with_fresh(requests, queues)
        return self._explored(requests, queues) if config.explore else queues

    def propensity(self, requests: Requests) -> Array | float:
        return self._propensity

    def score(self, requests: Requests, candidates: Array) -> Array | None:
        with self._blamed():
            scores = self.inner.score(self._own(requests), candidates)
            if scores is not None and (np.shape(scores) != candidates.shape or np.isnan(scores).any()):
                raise AgentError(
                    f"its `score` should give numbers of shape {candidates.shape}, none of them NaN"
                )
        return scores

    def stages(self) -> dict[str, Array]:
        return self.inner.stages()

    def diagnostics(self) -> dict[str, float]:
        return self.inner.diagnostics()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except AgentError as error:
            raise AgentError(f"agent {self.name}: {error}") from None

    def _own(self, requests: Requests) -> Requests:
        return replace(requests, history=requests.history[:, self.history - self.inner.history :])

    def _reranked(self, requests: Requests, ranked: Array) -> Array:
        exposure = np.log1p(self.plays[ranked]) / np.log1p(max(self.plays.max(), 1))
        weight = self.config.exposure_penalty
        merit = (1 - weight) * np.linspace(1, 0, ranked.shape[1]) - weight * exposure
        return rerank(ranked, requests.slate, merit, requests.catalogue.content, self.config.diversity)

    def _with_fresh(self, requests: Requests, queues: Array) -> Array:
        catalogue, history = requests.catalogue, requests.history[:, -TASTE_EVENTS:]
        fresh = np.flatnonzero(catalogue.released > requests.time.min() - FRESH_AGE)
        slots = self.rng.random(queues.shape) < self.config.fresh_slot
        cosines = catalogue.content[history["track"]] @ catalogue.content[fresh].T
        # The small random part orders them for a listener who has enjoyed nothing yet.
        fit = cosines.max(1, where=enjoyed(history)[..., None], initial=-1)
        fit = fit + 1e-4 * self.rng.random(fit.shape)
        unqueued = replace(requests, recent=np.hstack([requests.recent, queues]).astype(np.int32))
        nominated = unqueued.best(fit, np.broadcast_to(fresh, fit.shape), NOMINATED)
        successes = self.successes[nominated]
        chances = self.rng.beta(1 + successes, 1 + self.plays[nominated] - successes)
        chosen = np.take_along_axis(requests.best(chances, nominated), (slots.cumsum(1) - 1).clip(0), 1)
        return np.where(slots & (chosen >= 0), chosen, queues)

    def _explored(self, requests: Requests, queues: Array) -> Array:
        """Places are drawn independently, so every allowed track has a known chance in every place."""
        offered, choices, share = requests.offered(), requests.choices()[:, None], self.config.explore
        explored = queues.copy()
        rows, places = np.nonzero((self.rng.random(queues.shape) < share) & (queues >= 0) & (choices > 0))
        while len(rows):
            explored[rows, places] = drawn = self.rng.choice(offered, len(rows))
            again = (requests.recent[rows] == drawn[:, None]).any(1)
            rows, places = rows[again], places[again]
        self._propensity = (1 - share) * (explored == queues) + share / np.maximum(choices, 1)
        return explored
