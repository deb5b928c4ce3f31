"""The pre-ranker: two small towers that imitate the ranker, cheaply enough to score every candidate."""

import torch
from torch import Tensor, nn

from ..shared.layers import MLP, weighted_mean

WIDTH = 16


class PreRanker(nn.Module):
    def __init__(self, width: int, track_inputs: int, sources: int) -> None:
        super().__init__()
        self.query, self.track = MLP(width, 2 * WIDTH, WIDTH), MLP(track_inputs, 2 * WIDTH, WIDTH)
        self.origin = nn.Linear(sources + 1, 1)

    def forward(self, query: Tensor, tracks: Tensor, origin: Tensor) -> Tensor:
        """Scores [batch, n] from `query` [batch, width] and `track`'s outputs [batch, n, WIDTH].

        `origin` holds each candidate's standing in each source, and the network's score.
        """
        return (torch.bmm(tracks, self.query(query)[..., None]) + self.origin(origin))[..., 0]


def imitation_loss(scores: Tensor, wanted: Tensor, real: Tensor) -> Tensor:
    """Squared error after taking out each request's mean, since only the order within a request matters."""
    miss = (scores - wanted) * real
    return weighted_mean(
        (miss - miss.sum(1, keepdim=True) / real.sum(1, keepdim=True).clamp(min=1)).square(), real
    )
