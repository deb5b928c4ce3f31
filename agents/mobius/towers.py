"""Two towers of three vectors each. Their three inner products feed one softmax: click, unclick, bad."""

import math

import torch
from torch import Tensor, nn

from simrec import Array

from ..shared.layers import QueryTower, TrackEmbedding, mlp
from ..shared.tracks import Tracks
from ..shared.windows import Windows
from .config import MobiusConfig

CLICK, UNCLICK, BAD = CLASSES = range(3)
WIDTH = 32


class Towers(nn.Module):
    def __init__(self, config: MobiusConfig, tracks: Tracks) -> None:
        super().__init__()
        self.config, self.classes = config, 2 if config.bad_cases == "none" else len(CLASSES)
        self.embedding, out = TrackEmbedding(tracks, config.width), self.classes * WIDTH
        self.query_tower = QueryTower(self.embedding, config.history, config.hidden, out)
        self.track_tower, self.shortcut = mlp(config.width, config.hidden, out), nn.Linear(config.width, out)

    def queries(self, windows: Windows) -> Tensor:
        """[batch, queries, classes, WIDTH]"""
        return self.query_tower(windows, organic=self.config.organic).unflatten(-1, (-1, WIDTH)) / math.sqrt(
            WIDTH
        )

    def tracks(self, ids: Array, fold: int) -> Tensor:
        """[..., classes, WIDTH]"""
        embedded = self.embedding(ids, fold)
        return (self.track_tower(embedded) + self.shortcut(embedded)).unflatten(-1, (-1, WIDTH))


def cross_logits(queries: Tensor, tracks: Tensor) -> Tensor:
    """[classes, queries, tracks] for every pair of `queries` and `tracks`, both [n, classes, WIDTH]."""
    return torch.bmm(queries.transpose(0, 1), tracks.permute(1, 2, 0))


def log_click(logits: Tensor) -> Tensor:
    """Log of the predicted click rate, from logits whose first dimension is the class."""
    return logits[CLICK] - logits.logsumexp(0)
