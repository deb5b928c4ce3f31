"""The candidate network: mean embeddings of past plays through a ReLU tower, trained by sampled softmax."""

import numpy as np
from torch import Tensor, nn

from simrec import DAY

from ..shared.layers import QueryTower, TrackEmbedding, next_track_loss
from ..shared.tracks import Tracks
from ..shared.windows import FOLDS, Windows
from .config import CascadeConfig


class CandidateNetwork(nn.Module):
    def __init__(self, config: CascadeConfig, tracks: Tracks) -> None:
        super().__init__()
        self.config, self.tracks = config, tracks
        self.embedding = TrackEmbedding(tracks, config.width)
        self.tower = QueryTower(self.embedding, config.history, 2 * config.width, config.width, extra=1)

    def forward(self, windows: Windows) -> Tensor:
        """The listener's vector [batch, queries, width]."""
        age = np.zeros(windows.targets.shape, np.float32)
        if self.config.example_age and windows.fold < FOLDS:
            age[:] = np.log1p(np.nan_to_num(self.tracks.time - windows.targets["time"]) / DAY) / 3
        return self.tower(windows, self.tracks.tensor(age[..., None]), organic=self.config.organic)

    def loss(self, queries: Tensor, windows: Windows, rng: np.random.Generator) -> Tensor:
        config = self.config
        weights = windows.servable(self.tracks.setup.no_repeat) & (
            config.organic | ~windows.targets["organic"]
        )
        if config.listener_cap and windows.listener_events is not None:
            weights = weights * np.minimum(config.listener_cap / windows.listener_events, 1)[:, None]
        return next_track_loss(queries, self.embedding, windows, weights, rng, config.negatives, config.log_q)
