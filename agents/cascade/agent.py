"""The cascade: several sources propose, a pre-ranker narrows and a ranker orders. What one drops is gone."""

import numpy as np
import torch
from torch import Tensor, nn

from simrec import FRESH_AGE, Array, Requests, Setup, Training

from ..shared import sources
from ..shared.compiled import compiled
from ..shared.counters import COUNTERS
from ..shared.features import candidate_features
from ..shared.neural import Neural
from ..shared.windows import FOLDS, Timelines, Windows
from ..sona.teacher import Teacher
from .candidate_network import CandidateNetwork
from .config import CascadeConfig, Sources
from .preranker import PreRanker, imitation_loss
from .ranker import Ranker

QUERIES = 64  # examples per window
IMITATED = 2  # requests per step on which the pre-ranker imitates the ranker
INDEX_EVERY = 8  # steps of a training job, between which those requests' candidates come from the same index


@compiled
def _standing(proposed: Array, candidates: Array, by_track: Array, out: Array) -> None:
    """Each candidate's place in its row of `proposed`, from 1 for the first to a half for the last, or 0."""
    for row in range(len(proposed)):
        for place, track in enumerate(proposed[row]):
            by_track[track] = 1 - 0.5 * place / max(proposed.shape[1] - 1, 1)
        for place, track in enumerate(candidates[row]):
            out[row, place] = by_track[track]
        for track in proposed[row]:
            by_track[track] = 0


class Cascade(Neural):
    Config = CascadeConfig
    config: CascadeConfig
    kept = (*Neural.KEPT, "normalised")
    cost = 30

    def __init__(self, config: CascadeConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.history = max(self.history, config.history)
        with self.seeded():
            self.network = CandidateNetwork(config, self.tracks)
            self.preranker = PreRanker(config.width, config.width + COUNTERS, len(Sources.model_fields))
            self.ranker = Ranker(config)
            self.teacher = (
                Teacher(config.teacher, self, config.pair_features) if config.ranker == "teacher" else None
            )
        stack = nn.ModuleList([self.network, self.preranker, self.ranker])
        self.stack, self.normalised = self.learner(stack, config.training, QUERIES), False

    @classmethod
    def has_teacher(cls, config: CascadeConfig) -> bool:
        return config.ranker == "teacher"

    @classmethod
    def sees_truth(cls, config: CascadeConfig) -> bool:
        return cls.has_teacher(config) and config.teacher.perfect

    def fit(self, training: Training, timelines: Timelines) -> None:
        if not self.normalised:
            self._fit_quantiles(timelines)
        if self.teacher:
            self.teacher.fit(training, timelines)
        self._step = 0
        self.stack.train(training, timelines, self.loss)

    def index(self) -> None:
        self.vectors = self.network.embedding.whole()[:-1]
        self.lengths = self.vectors.norm(dim=-1).clamp(min=1e-6)

    def loss(self, windows: Windows) -> Tensor:
        queries = self.network(windows)
        loss = self.network.loss(queries, windows, self.rng)
        if not self.teacher:
            features = self._features(windows, queries.detach(), windows.impressions["track"][..., None])[
                :, :, 0
            ]
            loss = loss + self.ranker.loss(features, windows.impressions)

        few, query = windows.last(slice(IMITATED)), queries.detach()[:IMITATED, -1]
        with torch.no_grad():
            if self._step % INDEX_EVERY == 0:
                self.index()
            self._step += 1
            candidates, origin = self._gather(few.requests(self.tracks.catalogue, self.setup), query)
            wanted = self._rank(few, query, candidates)
        cheap = self._prerank(query, candidates, origin)
        return loss + imitation_loss(cheap, wanted, self.tracks.tensor(candidates >= 0))

    def rank(self, requests: Requests, windows: Windows) -> dict[str, Array]:
        query = self.network(windows)[:, 0]
        candidates, origin = self._gather(requests, query)
        cheap = self._prerank(query, candidates, origin).cpu().numpy()
        shortlist = requests.best(cheap, candidates, max(self.config.shortlist, requests.slate))
        queues = requests.best(self._rank(windows, query, shortlist).cpu().numpy(), shortlist)
        return {"sources": candidates, "preranker": shortlist, "ranker": queues}

    def scores(self, windows: Windows, candidates: Array) -> Tensor:
        return self._rank(windows, self.network(windows)[:, 0], candidates)

    def _gather(self, requests: Requests, query: Tensor) -> tuple[Array, Tensor]:
        """Every source's candidates [batch, n], each once, and where each came from."""
        seeds = self.tracks.tensor(sources.last_enjoyed(requests, 3))
        heading = (self.vectors[seeds] * ((seeds >= 0) / self.lengths[seeds])[..., None]).sum(1)
        products = torch.stack([query, heading]) @ self.vectors.T  # one pass over a large table
        products[1] /= self.lengths
        scores, nearness = products.cpu().numpy()
        propose = {
            "network": lambda count: requests.best(scores, count=count),
            "neighbours": lambda count: requests.best(nearness, count=count),
            "favourites": lambda count: sources.favourites(requests, count),
            "trending": lambda count: sources.trending(requests, self.tracks, count),
            "fresh": lambda count: sources.fresh_tracks(requests, self.tracks, FRESH_AGE, count),
        }
        nothing = np.full((len(requests), 1), -1)
        lists = [propose[name](count) if count else nothing for name, count in self.config.sources]
        proposed = np.hstack(lists)
        candidates = requests.first(proposed, proposed.shape[1])
        origin = np.zeros((*candidates.shape, len(lists) + 1), np.float32)
        for source, tracks in enumerate(lists):
            _standing(tracks, candidates, np.zeros(len(self.tracks) + 1, np.float32), origin[..., source])
        origin[..., -1] = np.take_along_axis(scores, candidates, 1) / 4
        return candidates, self.tracks.tensor(origin)

    def _prerank(self, query: Tensor, candidates: Array, origin: Tensor) -> Tensor:
        described = torch.cat(self.tracks.look_up(candidates, self.vectors, self.tracks.counters(FOLDS)), -1)
        return self.preranker(query, self.preranker.track(described), origin)

    def _rank(self, windows: Windows, query: Tensor, candidates: Array) -> Tensor:
        if self.teacher:
            return self.teacher.scores(windows, candidates, self.teacher.describe(windows, candidates))
        return self.ranker(self._features(windows, query[:, None], candidates[:, None]))[:, 0]

    @torch.no_grad()
    def _features(self, windows: Windows, queries: Tensor, candidates: Array) -> Tensor:
        retrieval = self.network.embedding(candidates, windows.fold) @ queries[..., None]
        features = candidate_features(windows, candidates, self.tracks, self.config.pair_features)
        return torch.cat([features, retrieval / 4], -1)

    def _fit_quantiles(self, timelines: Timelines) -> None:
        windows = timelines.sample(self.rng, 128, self.history, QUERIES, np.zeros(0, int))
        tracks = windows.targets["track"]
        features = candidate_features(windows, tracks[..., None], self.tracks, self.config.pair_features)
        self.ranker.quantiles.fit(self.tracks.where(tracks >= 0, features[:, :, 0]))
        self.normalised = True
