"""The pre-ranker: two small towers that imitate the ranker, cheaply enough to score every candidate."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from simrec import Array, Training
from simrec.kernels.compiled import entry

from ..shared.counters import COUNTER_NAMES
from ..shared.layers import MLP
from ..shared.losses import weighted_mean
from ..shared.parts import Candidates, PreRanker, checked_scores
from ..shared.windows import FOLDS
from .candidate_network import SCORE_SCALE, CascadeBatch

WIDTH = 16
IMITATED = 2  # requests per training step on which it imitates the ranker
INDEX_EVERY = 8  # steps of a training job, between which those requests' candidates come from the same index


@entry(reorder_sums=True)
def _fill_standings(proposed: Array, candidates: Array, by_track: Array, standings: Array) -> None:
    """Give each candidate its place in its row of `proposed`: 1 for the first, a half for the last, or 0.

    `by_track` [tracks + 1] starts and ends as zeros.
    """
    last_place = max(proposed.shape[1] - 1, 1)
    for row in range(len(proposed)):
        for place, track in enumerate(proposed[row]):
            by_track[track] = place + 1
        for place, track in enumerate(candidates[row]):
            if by_track[track]:
                standings[row, place] = 1 - 0.5 * (by_track[track] - 1) / last_place
        for track in proposed[row]:
            by_track[track] = 0


def imitation_loss(scores: Tensor, wanted: Tensor, real: Tensor) -> Tensor:
    """Return the squared error of `scores` [batch, n] where `real`, after taking out each row's mean.

    Only the order within a request matters.
    """
    miss = (scores - wanted) * real
    mean_miss = miss.sum(1, keepdim=True) / real.sum(1, keepdim=True).clamp(min=1)
    return weighted_mean((miss - mean_miss).square(), real)


class TowerPreRanker(PreRanker):
    """Adds the towers' inner product to a linear map of where each candidate came from."""

    transient = ("_step",)

    def build(self) -> None:
        config = self.agent.config
        self.listener_tower = MLP(config.width, 2 * WIDTH, WIDTH)
        self.track_tower = MLP(config.width + len(COUNTER_NAMES), 2 * WIDTH, WIDTH)
        self.origin = nn.Linear(len(config.sources) + 1, 1)
        self._step = 0

    def learn(self, training: Training) -> None:
        self._step = 0

    def score(self, batch: Any, candidates: Candidates) -> Tensor:
        tracks = self.tracks
        with torch.no_grad():
            vectors = batch.network.embedding(candidates.tracks, FOLDS)
            retrieval = vectors @ batch.listener_vectors[:, -1, :, None]
        counters = tracks.counters(candidates.tracks, FOLDS)
        described = self.track_tower(torch.cat([vectors, counters], -1))  # [batch, n, WIDTH]
        listeners = self.listener_tower(batch.listener_vectors[:, -1])
        products = torch.bmm(described, listeners[..., None])
        origins = torch.cat([self._standings(candidates), retrieval / SCORE_SCALE], -1)
        return (products + self.origin(origins))[..., 0]

    def loss(self, batch: Any) -> Tensor:
        """Run the sources and the ranker for a few of the batch's queries, and match the ranker's scores."""
        agent = self.agent
        windows = batch.windows.last(slice(IMITATED))
        few = CascadeBatch(
            windows=windows,
            requests=windows.requests(self.tracks.catalogue, self.setup),
            listener_vectors=batch.listener_vectors.detach()[:IMITATED, -1:],
            network=batch.network,
        )
        with torch.no_grad(), agent.as_when_serving():
            if self._step % INDEX_EVERY == 0:
                agent.index()
            self._step += 1
            candidates = agent.gather(few)
            ranked = agent.ranker.score(few, candidates.tracks)
        wanted = checked_scores(agent.ranker, ranked, candidates.tracks)
        real = np.isfinite(wanted)
        wanted[~real] = 0
        tensor = self.tracks.tensor
        return imitation_loss(self.score(few, candidates), tensor(wanted), tensor(real))

    def _standings(self, candidates: Candidates) -> Tensor:
        """Return each candidate's standing in each source, [batch, n, sources]."""
        sources = self.agent.config.sources
        standings = np.zeros((*candidates.tracks.shape, len(sources)), np.float32)
        for column, name in enumerate(sources):
            if name in candidates.proposed:
                proposed = candidates.proposed[name]
                _fill_standings(proposed, candidates.tracks, self.tracks.scratch, standings[..., column])
        return self.tracks.tensor(standings)
