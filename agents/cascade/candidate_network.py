"""The candidate network, and the two sources that search its track vectors.

It passes mean embeddings of past plays through a ReLU tower, and is trained by sampled softmax.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from simrec import DAY, Array

from ..shared.layers import TrackEmbedding
from ..shared.losses import next_track_loss
from ..shared.parts import Batch, Source
from ..shared.query_tower import QueryTower
from ..shared.sources import last_enjoyed
from ..shared.tracks import Tracks
from ..shared.windows import FOLDS, Windows

if TYPE_CHECKING:
    from .config import CascadeConfig

NEIGHBOUR_SEEDS = 3  # enjoyed plays whose neighbours are proposed
SCORE_SCALE = 4  # divides the network's score where a later stage takes it as a feature


class Search(NamedTuple):
    """Each track's nearness [batch, tracks] to a request, in two senses."""

    to_listener: Array  # the network's own score
    to_last_plays: Array


class CandidateNetwork(nn.Module):
    """Gives listeners and tracks vectors whose inner product predicts the next enjoyed play."""

    transient = ("track_vectors", "track_lengths")

    def __init__(self, config: "CascadeConfig", tracks: Tracks) -> None:
        super().__init__()
        self.config = config
        self.tracks = tracks
        width = config.width
        self.embedding = TrackEmbedding(tracks, width)
        self.tower = QueryTower(self.embedding, config.history, 2 * width, outputs=width, extra_inputs=1)
        self.track_vectors = torch.zeros(0, width)
        self.track_lengths = torch.zeros(0)

    def forward(self, windows: Windows) -> Tensor:
        """Return the listener's vector at each query, [batch, queries, width]."""
        age = np.zeros((*windows.targets.shape, 1), np.float32)
        is_training = windows.fold < FOLDS
        if self.config.example_age and is_training:
            days = np.nan_to_num(self.tracks.time - windows.targets["time"]) / DAY
            age[..., 0] = np.log1p(days) / 3
        return self.tower(windows, self.tracks.tensor(age), organic=self.config.organic)

    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """Return the loss of predicting the enjoyed plays that could have been served."""
        config = self.config
        windows = batch.windows
        weights = windows.servable(self.tracks.setup.no_repeat)
        if not config.organic:
            weights &= ~windows.targets["organic"]
        if config.listener_cap and windows.listener_events is not None:
            shares = np.minimum(config.listener_cap / windows.listener_events, 1)
            weights = weights * shares[:, None]
        return next_track_loss(
            batch.listener_vectors,
            self.embedding,
            windows,
            weights=weights,
            rng=rng,
            negatives=config.negatives,
            log_q=config.log_q,
        )

    def index(self) -> None:
        """Work out every track's vector, for `search`."""
        self.track_vectors = self.embedding.catalogue()
        self.track_lengths = self.track_vectors.norm(dim=-1).clamp(min=1e-6)

    def search(self, batch: Batch) -> Search:
        """Score every track for each request. One pass over the large table serves both sources."""
        seeds = self.tracks.tensor(last_enjoyed(batch.requests, NEIGHBOUR_SEEDS))
        seed_weights = (seeds >= 0) / self.track_lengths[seeds]
        heading = (self.track_vectors[seeds] * seed_weights[..., None]).sum(1)
        listeners = batch.listener_vectors[:, -1].detach()
        products = torch.stack([listeners, heading]) @ self.track_vectors.T
        products[1] /= self.track_lengths
        return Search(*products.cpu().numpy())


@dataclass(frozen=True)
class CascadeBatch(Batch):
    """A batch whose `listener_vectors` are the candidate network's."""

    network: CandidateNetwork

    @cached_property
    def search(self) -> Search:
        """Every track's nearness to each request."""
        return self.network.search(self)


class Network(Source):
    """The tracks that the candidate network scores highest."""

    def propose(self, batch: Any, count: int) -> Array:
        return batch.requests.best(batch.search.to_listener, count=count)


class Neighbours(Source):
    """The tracks nearest to the listener's last enjoyed plays, in the network's embedding."""

    def propose(self, batch: Any, count: int) -> Array:
        return batch.requests.best(batch.search.to_last_plays, count=count)
