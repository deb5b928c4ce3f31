"""Two towers of three vectors each. Their three inner products feed one softmax: click, unclick, bad."""

import math

import torch
from torch import Tensor, nn

from simrec import Array

from ..shared.context import CONTEXT
from ..shared.features import OWN_PAST, pair_features
from ..shared.layers import MLP, QueryTower, TrackEmbedding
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
        self.track_tower, self.shortcut = MLP(config.width, config.hidden, out), nn.Linear(config.width, out)
        self.habit = MLP(CONTEXT, WIDTH, 1)
        self.own_past = MLP(OWN_PAST.stop - OWN_PAST.start, WIDTH, self.classes)

    def habits(self, windows: Windows) -> Tensor:
        """Logits [batch, queries, classes] for skipping that is no track's fault.

        People skip in runs, and skip their own picks more. Left to the towers, that would count against hits.
        """
        context = self.embedding.tracks.tensor(windows.behaviour.context)
        return nn.functional.pad(self.habit(context), (UNCLICK, self.classes - UNCLICK - 1))

    def repeats(self, windows: Windows, candidates: Array) -> Tensor:
        """Logits [batch, queries, n, classes] from the listener's past with each track. Zero if unheard.

        It is a sparse part of the inner product: 32 dense numbers can't say which tracks someone knows.
        """
        tracks = self.embedding.tracks
        if not self.config.repeats:
            return tracks.facts.new_zeros(*candidates.shape, self.classes)
        past = tracks.tensor(pair_features(windows, candidates, tracks, likenesses=False)[..., OWN_PAST])
        return self.own_past(past) * past[..., :1]

    def queries(self, windows: Windows) -> Tensor:
        """[batch, queries, classes, WIDTH]"""
        return self.query_tower(windows, organic=self.config.organic).unflatten(-1, (-1, WIDTH)) / math.sqrt(
            WIDTH
        )

    def tracks(self, ids: Array, fold: int) -> Tensor:
        """[..., classes, WIDTH]"""
        embedded = self.embedding(ids, fold)
        return (self.track_tower(embedded) + self.shortcut(embedded)).unflatten(-1, (-1, WIDTH))


def cross_logits(queries: Tensor, tracks: Tensor, habits: Tensor) -> Tensor:
    """[classes, queries, tracks] for every pair of `queries` and `tracks`, both [n, classes, WIDTH]."""
    return torch.baddbmm(habits.T[..., None], queries.transpose(0, 1), tracks.permute(1, 2, 0))


def log_click(logits: Tensor) -> Tensor:
    """Log of the predicted click rate, from logits whose first dimension is the class."""
    return logits.log_softmax(0)[CLICK]
