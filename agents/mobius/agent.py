"""Mobius: one model retrieves by predicted response times a business weight, above a floor on relevance."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from simrec import FRESH_AGE, Array, Requests, Setup, Training

from ..shared.context import finished
from ..shared.neural import Neural
from ..shared.sources import favourites
from ..shared.windows import FOLDS, Timelines, Windows
from .config import MobiusConfig
from .judge import relevance
from .towers import BAD, CLICK, UNCLICK, Towers, cross_logits, log_click

if TYPE_CHECKING:
    from .index import Index

QUERIES = 64  # examples per window
EXACT_UP_TO = 50_000  # tracks
SPARES = 5  # candidates per place, among which the floor is met
PRICES = (0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
AUDITED = 16  # one request in this many is also searched exactly, to measure an index's recall


def above_floor(requests: Requests, candidates: Array, scores: Array, relevant: Array, floor: float) -> Array:
    """Queues by score plus a price on relevance: for each, the lowest price at which it meets the floor."""
    queues, short = np.empty((len(requests), requests.slate), int), np.arange(len(requests))
    for price in PRICES:
        queues[short] = requests.take(short).best((scores + price * relevant)[short], candidates[short])
        chosen = (queues[short, :, None] == candidates[short, None]).any(1) & (candidates[short] >= 0)
        short = short[((relevant[short] - floor) * chosen).sum(1) < 0]
        if not len(short):
            break
    return queues


class Mobius(Neural):
    Config = MobiusConfig
    config: MobiusConfig
    kept = (*Neural.KEPT, "quantised")
    cost = 20

    def __init__(self, config: MobiusConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.history = config.history
        with self.seeded():
            self.towers = Towers(config, self.tracks)
        self.training = self.learner(self.towers, config.training, QUERIES)
        self.retrieval = config.retrieval
        if self.retrieval == "auto":
            self.retrieval = "exact" if len(setup.catalogue) <= EXACT_UP_TO else "opq"
        self.search: Index | None = None
        self.quantised: tuple[Array, Array] | None = None  # what the index was fitted to
        self.audited: int | None = AUDITED

    def fit(self, training: Training, timelines: Timelines) -> None:
        self.training.train(training, timelines, self.loss)
        if training.refresh_teacher:
            # The quantiser is refitted at the slower cadence, and only refilled between.
            self.search = self.quantised = None

    def loss(self, windows: Windows) -> Tensor:
        targets, tensor = windows.impressions, self.tracks.tensor
        used = (targets["track"] >= 0) & (self.config.organic | ~targets["organic"])
        queries = self.tracks.where(used, self.towers.queries(windows))  # [examples, classes, width]
        habits = self.tracks.where(used, self.towers.habits(windows))
        repeats = self.tracks.where(used, self.towers.repeats(windows, targets["track"][..., None]))[:, 0]
        logits = (queries * self.towers.tracks(targets["track"][used], windows.fold)).sum(-1)
        logits = logits + habits + repeats
        labels = np.where(finished(targets), CLICK, UNCLICK)[used]
        total = torch.nn.functional.cross_entropy(logits, tensor(labels), reduction="sum")
        if self.config.bad_cases != "none" and used.any():
            total = total + self._bad_case_loss(windows, used, queries, habits)
        return total / max(len(labels), 1)

    def _bad_case_loss(self, windows: Windows, used: Array, queries: Tensor, habits: Tensor) -> Tensor:
        """Pair every query with tracks from the batch and the catalogue, and draw among the irrelevant."""
        config, tensor = self.config, self.tracks.tensor
        joined = self.rng.choice(windows.targets["track"][used], config.cross_join)
        unplayed = round(config.cross_join * config.catalogue_share)
        joined[:unplayed] = self.rng.integers(len(self.tracks), size=unplayed)
        vectors = self.towers.tracks(joined, windows.fold)
        with torch.no_grad():
            judged = self.tracks.where(used, relevance(windows, joined[None], self.tracks))
            chances = (judged < config.irrelevant_below).float()
            if config.bad_cases == "active":
                chances *= log_click(cross_logits(queries, vectors, habits)).exp() + 1e-9
            cumulative = chances.cumsum(1)
            draws = tensor(self.rng.random((len(queries), config.bad_per_example), np.float32))
            drawn = torch.searchsorted(cumulative, draws * cumulative[:, -1:], right=True).clamp(
                max=len(joined) - 1
            )
        chosen = torch.nn.functional.embedding(drawn, vectors.flatten(1)).unflatten(-1, vectors.shape[1:])
        losses = -((queries[:, None] * chosen).sum(-1) + habits[:, None]).log_softmax(-1)[..., BAD]
        return (losses * (cumulative[:, -1:] > 0)).sum()

    def index(self) -> None:
        catalogue = self.tracks.catalogue
        self.vectors = self.towers.tracks(np.arange(len(catalogue)), FOLDS)
        fresh = catalogue.released > self.tracks.time - FRESH_AGE
        length = np.nan_to_num(np.log(catalogue.duration.clip(1)))
        log_weight = self.config.minutes_power * length + np.log1p(self.config.fresh_boost * fresh)
        self.log_weight = self.tracks.tensor(log_weight.astype(np.float32))
        if self.retrieval != "exact":
            from .index import Index

            vectors = self.vectors.cpu().numpy()
            self.quantised = self.quantised or (vectors, log_weight)
            self.search = self.search or Index(self.retrieval, *self.quantised, self.setup.threads)
            self.search.fill(vectors, log_weight)

    def rank(self, requests: Requests, windows: Windows) -> dict[str, Array]:
        queries, habits = self.towers.queries(windows)[:, 0], self.towers.habits(windows)[:, 0]
        count = SPARES * requests.slate
        if self.search is None:
            found = self._exact(requests, queries, habits, count)
        else:
            found = self.search.search(
                queries.cpu().numpy(), self.config.retrieved + requests.recent.shape[1]
            )
            self._audit(requests, queries, habits, found)
        if self.config.repeats:
            found = np.hstack([found, favourites(requests, self.config.repeats)])
        candidates = requests.first(found, found.shape[1])
        weights = self.log_weight[self.tracks.tensor(candidates)]
        scores = (self._log_click(windows, queries, candidates) + weights).cpu().numpy()
        relevant = relevance(windows, candidates, self.tracks)[:, 0].cpu().numpy()
        queues = above_floor(requests, candidates, scores, relevant, self.config.relevance_floor)
        return {"sources": candidates, "ranker": queues}

    def scores(self, windows: Windows, candidates: Array) -> Tensor:
        """The predicted click rate alone, which is what the paper's AUC is of."""
        return self._log_click(windows, self.towers.queries(windows)[:, 0], candidates)

    def diagnostics(self) -> dict[str, float]:
        return super().diagnostics() | ({"index_bytes": self.search.bytes()} if self.search else {})

    def _log_click(self, windows: Windows, queries: Tensor, candidates: Array) -> Tensor:
        logits = (queries[:, None] * self.vectors[self.tracks.tensor(candidates)]).sum(-1)
        logits = (
            logits + self.towers.habits(windows) + self.towers.repeats(windows, candidates[:, None])[:, 0]
        )
        return log_click(logits.movedim(-1, 0))

    def _exact(self, requests: Requests, queries: Tensor, habits: Tensor, count: int) -> Array:
        scores = log_click(cross_logits(queries, self.vectors, habits)) + self.log_weight
        return requests.best(scores.cpu().numpy(), count=count)

    def _audit(self, requests: Requests, queries: Tensor, habits: Tensor, candidates: Array) -> None:
        if self.audited and len(rows := requests.sample(self.audited)):
            some = self.tracks.tensor(rows)
            best = self._exact(requests.take(rows), queries[some], habits[some], requests.slate)
            self.note("index_recall", (best[:, :, None] == candidates[rows, None]).any(2)[best >= 0])
