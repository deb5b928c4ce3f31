"""Layers that more than one agent uses."""

import numpy as np
import torch
from torch import Tensor, nn

from simrec import Array

from .features import CONTEXT, SESSION_GAP, context_features
from .tracks import COUNTERS, PLAYS, Tracks
from .windows import Windows


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers of these sizes, with ReLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in zip(sizes, sizes[1:], strict=False):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def table(rows: int, width: int) -> nn.Embedding:
    """An embedding that starts at zero, so that an id never trained on adds nothing."""
    return nn.Embedding(rows, width, _weight=torch.zeros(rows, width))


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


class TrackEmbedding(nn.Module):
    """A track's own vector and its artist's, plus a map of its content and counters for when those are new."""

    def __init__(self, tracks: Tracks, width: int) -> None:
        super().__init__()
        self.tracks, capacity = tracks, tracks.setup.capacity
        self.own, self.artist = table(capacity.tracks + 1, width), table(capacity.artists + 1, width)
        self.known = nn.Linear(tracks.facts.shape[1] + COUNTERS, width)

    def forward(self, ids: Array, fold: int) -> Tensor:
        """Windows repeat tracks a great deal, so each distinct one is embedded once."""
        tracks, present = self.tracks, np.zeros(len(self.tracks) + 1, bool)
        present[ids] = True
        distinct, places = np.flatnonzero(present), (np.cumsum(present) - 1)[ids]
        rows = tracks.tensor(np.where(distinct < len(tracks), distinct, -1))
        known = self.known(torch.cat([tracks.facts[rows], tracks.counters[fold, rows]], -1))
        vectors = known + self.own(rows + 1) + self.artist(tracks.artist_ids[rows] + 1)
        return nn.functional.embedding(tracks.tensor(places), vectors)


class QueryTower(nn.Module):
    """Means of the embeddings of past plays, and the context, through a ReLU tower.

    The means are of enjoyed plays, of organic picks, of skips, and of this session's plays.
    """

    POOLS = 4

    def __init__(
        self, embedding: TrackEmbedding, history: int, hidden: int, out: int, extra: int = 0
    ) -> None:
        super().__init__()
        self.embedding, self.history = embedding, history
        inputs = self.POOLS * embedding.known.out_features + CONTEXT - 1 + extra
        self.tower, self.shortcut = mlp(inputs, hidden, out), nn.Linear(inputs, out)

    def forward(self, windows: Windows, *extra: Tensor, organic: bool = True) -> Tensor:
        tracks, length = self.embedding.tracks, min(self.history + windows.queries, windows.events.shape[1])
        events, good = windows.events[:, -length:], windows.enjoyed[:, -length:]
        real = (events["track"] >= 0) & (organic | ~events["organic"])
        picked = real & events["organic"]
        session = np.cumsum(~(np.diff(events["time"], prepend=np.nan) <= SESSION_GAP), axis=1)
        before = np.arange(length) < np.arange(length - windows.queries, length)[:, None]  # [queries, length]
        weights = np.empty((len(events), windows.queries, self.POOLS, length), np.float32)
        for pool, chosen in enumerate((real & good, picked, real & ~good)):
            weights[:, :, pool] = chosen[:, None] & before
        same_session = before & (session[:, -windows.queries :, None] == session[:, None])
        weights[:, :, 3] = same_session * (real * (picked + 0.5 * good)).astype(np.float32)[:, None]

        summing = tracks.tensor(weights).flatten(1, 2)
        pooled = summing @ self.embedding(events["track"], windows.fold) / (summing.sum(-1, keepdim=True) + 2)
        context = context_features(windows, tracks)[..., 1:]
        inputs = torch.cat([pooled.view(len(events), windows.queries, -1), context, *extra], -1)
        return self.tower(inputs) + self.shortcut(inputs)  # [batch, queries, out]


def sampled_softmax(positive: Tensor, negative: Tensor, log_expected: Tensor | float, hit: Tensor) -> Tensor:
    """Cross-entropy [...] of `positive` [...] against `negative` [..., n], the scores of sampled tracks.

    Taking off the log of each track's expected number of draws (logQ) makes the sum of the negatives an
    unbiased estimate of the sum over the catalogue. `hit` marks draws of the positive itself.
    """
    others = (negative - log_expected).masked_fill(hit, -1e9).logsumexp(-1)
    return nn.functional.softplus(others - positive)


def next_track_loss(
    queries: Tensor,
    embedding: TrackEmbedding,
    windows: Windows,
    weights: Array,
    rng: np.random.Generator,
    negatives: int,
    log_q: bool = True,
) -> Tensor:
    """Sampled softmax of each weighted target, against negatives half by popularity and half uniform."""
    tracks, chosen = embedding.tracks, weights > 0
    plays = tracks.total(PLAYS).astype(float) + 1e-9
    chance = 0.5 * plays / plays.sum() + 0.5 / len(plays)
    drawn, targets = rng.choice(len(chance), negatives, p=chance), windows.targets["track"][chosen]
    vectors, queries = (
        embedding(np.concatenate([targets, drawn]), windows.fold),
        queries[tracks.tensor(chosen)],
    )
    losses = sampled_softmax(
        (queries * vectors[: len(targets)]).sum(-1),
        queries @ vectors[len(targets) :].T,
        tracks.tensor(np.log(negatives * chance[drawn], dtype=np.float32)) if log_q else 0.0,
        tracks.tensor(targets[:, None] == drawn),
    )
    return weighted_mean(losses, tracks.tensor(weights[chosen].astype(np.float32)))
