"""Layers that more than one agent uses."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from simrec import Array

from .context import CONTEXT
from .counters import COUNTERS
from .tracks import Tracks
from .windows import FOLDS, Windows

SESSION_SPAN = 32  # events of a session that a query looks back over
AT_ONCE = 2048  # tracks embedded, which keeps the work within the processor's cache


class MLP(nn.ModuleList):
    """Linear layers of these sizes, with ReLU between them."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))

    def forward(self, inputs: Tensor) -> Tensor:
        # With more dimensions a layer gives a view, and autograd copies a view that is changed in place.
        rows, (*hidden, last) = inputs.flatten(0, -2), self
        for layer in hidden:
            rows = layer(rows).relu_()
        return last(rows).unflatten(0, inputs.shape[:-1])


def table(rows: int, width: int) -> nn.Embedding:
    """An embedding that starts at zero, so that an id never trained on adds nothing."""
    return nn.Embedding(rows, width, sparse=True, _weight=torch.zeros(rows, width))


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


class TrackEmbedding(nn.Module):
    """A track's own vector and its artist's, plus a map of its content and counters for new ones."""

    def __init__(self, tracks: Tracks, width: int) -> None:
        super().__init__()
        self.tracks, capacity = tracks, tracks.setup.capacity
        self.own, self.artist = table(capacity.tracks + 1, width), table(capacity.artists + 1, width)
        self.known = nn.Linear(tracks.facts.shape[1] + COUNTERS, width)
        self.all: Tensor | None = None  # each track's vector, while the agent serves

    def forward(self, ids: Array, fold: int) -> Tensor:
        """Windows repeat tracks a great deal, so each distinct one is embedded once."""
        tracks = self.tracks
        if self.all is not None:
            return nn.functional.embedding(tracks.tensor(np.where(ids < 0, len(tracks), ids)), self.all)
        present, places = np.zeros(len(tracks) + 1, bool), np.empty(len(tracks) + 1, np.int64)
        present[ids] = True
        distinct = np.flatnonzero(present)
        places[distinct] = np.arange(len(distinct))
        return nn.functional.embedding(tracks.tensor(places[ids]), self._embed(distinct, fold))

    def freeze(self, frozen: bool) -> None:
        self.all = None
        self.all = self.whole() if frozen else None

    def whole(self) -> Tensor:
        """Each track's vector as it is served, then the padding's."""
        if self.all is not None:
            return self.all
        ids = np.arange(len(self.tracks) + 1)
        return torch.cat([self._embed(ids[at : at + AT_ONCE], FOLDS) for at in range(0, len(ids), AT_ONCE)])

    def _embed(self, distinct: Array, fold: int) -> Tensor:
        """The id after the last track's stands for padding."""
        tracks, rows = self.tracks, self.tracks.tensor(distinct)
        facts, counters, artists = (
            it.index_select(0, rows) for it in (tracks.facts, tracks.counters(fold), tracks.artist_ids)
        )
        known = self.known(torch.cat([facts, counters], -1))
        return known.add_(self.own((rows + 1) % (len(tracks) + 1))).add_(self.artist(artists + 1))


class QueryTower(nn.Module):
    """Means of the embeddings of past plays, and the context, through a ReLU tower.

    The means are of enjoyed plays, of organic picks and of surprises, then of the last two in this session.
    """

    POOLS = 5

    def __init__(
        self, embedding: TrackEmbedding, history: int, hidden: int, out: int, extra: int = 0
    ) -> None:
        super().__init__()
        self.embedding, self.history = embedding, history
        inputs = self.POOLS * embedding.known.out_features + CONTEXT - 1 + extra
        self.tower, self.shortcut = MLP(inputs, hidden, out), nn.Linear(inputs, out)

    def forward(self, windows: Windows, *extra: Tensor, organic: bool = True) -> Tensor:
        tracks, queries, span = (
            self.embedding.tracks,
            windows.queries,
            slice(-self.history - windows.queries, None),
        )
        events, behaviour = windows.events[:, span], windows.behaviour
        real = (events["track"] >= 0) & (organic | ~events["organic"])
        picks = (real & events["organic"]) * tracks.rarity[events["track"]]
        surprise, good = real * behaviour.surprise[:, span], real & windows.enjoyed[:, span]
        weights = tracks.tensor(np.stack([good, picks, surprise], 1, dtype=np.float32))  # [batch, 3, length]
        vectors = self.embedding(events["track"], windows.fold)
        session = tracks.tensor(np.cumsum(behaviour.opens[:, span], 1))
        pooled = self._means(weights, vectors, session[:, -SESSION_SPAN - queries :], queries)
        context = tracks.tensor(behaviour.context)[..., 1:]
        inputs = torch.cat([*pooled, context, *extra], -1)
        return self.tower(inputs) + self.shortcut(inputs)  # [batch, queries, out]

    def _means(self, weights: Tensor, vectors: Tensor, session: Tensor, queries: int) -> list[Tensor]:
        """The long pools, then the session's, [batch, queries, pools * width] each.

        Events before those of `session` weigh the same for every query.
        """
        late = session.shape[1]
        parts = [vectors.shape[1] - late, late]
        (old, new), (old_vectors, new_vectors) = weights.split(parts, 2), vectors.split(parts, 1)
        before = weights.new_ones(1, queries, late).tril(late - queries - 1)
        near = before.triu(late - queries - SESSION_SPAN) * (session[:, -queries:, None] == session[:, None])

        def mean(kinds: Tensor, seen: Tensor, sums: Tensor | float, sizes: Tensor | float) -> Tensor:
            each = (kinds[:, None] * seen[:, :, None]).flatten(1, 2)  # [batch, queries * pools, late]
            sums = (each @ new_vectors).unflatten(1, (queries, -1)) + sums
            return (sums * (2 / (seen @ kinds.abs().mT + sizes + 2))[..., None]).flatten(2)

        earlier = (old @ old_vectors)[:, None], old.abs().sum(-1)[:, None]
        return [mean(new, before, *earlier), mean(new[:, 1:], near, 0, 0)]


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
    (chance, running), targets = tracks.counts.chances, windows.targets["track"][chosen]
    drawn = running.searchsorted(rng.random(negatives) * running[-1])
    vectors, queries = (
        embedding(np.concatenate([targets, drawn]), windows.fold),
        tracks.where(chosen, queries),
    )
    losses = sampled_softmax(
        (queries * vectors[: len(targets)]).sum(-1),
        queries @ vectors[len(targets) :].T,
        tracks.tensor(np.log(negatives * chance[drawn], dtype=np.float32)) if log_q else 0.0,
        tracks.tensor(targets[:, None] == drawn),
    )
    return weighted_mean(losses, tracks.tensor(weights[chosen].astype(np.float32)))
