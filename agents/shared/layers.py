"""Layers that more than one agent uses."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from simrec import Array

from .counters import COUNTER_NAMES
from .tracks import Tracks
from .windows import FOLDS

EMBEDDED_AT_ONCE = 2048  # tracks, which keeps the work within the processor's cache


class MLP(nn.ModuleList):
    """Linear layers of these sizes, with ReLU between them."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [..., first size] to [..., last size]."""
        # With more dimensions a layer gives a view, and autograd copies a view that is changed in place.
        rows = inputs.flatten(0, -2)
        *hidden, last = self
        for layer in hidden:
            rows = layer(rows).relu_()
        return last(rows).unflatten(0, inputs.shape[:-1])


def zero_table(rows: int, width: int) -> nn.Embedding:
    """Return an embedding that starts at zero, so that an id never trained on adds nothing."""
    return nn.Embedding.from_pretrained(torch.zeros(rows, width), freeze=False, sparse=True)


class TrackEmbedding(nn.Module):
    """A track's own vector and its artist's, plus a map of its content and counters for new ones."""

    transient = ("frozen",)

    def __init__(self, tracks: Tracks, width: int) -> None:
        super().__init__()
        self.tracks = tracks
        self.width = width
        capacity = tracks.setup.capacity
        # Row 0 of each table is for the padding.
        self.own = zero_table(capacity.tracks + 1, width)
        self.artist = zero_table(capacity.artists + 1, width)
        self.known = nn.Linear(tracks.facts.shape[1] + len(COUNTER_NAMES), width)
        self.frozen: Tensor | None = None  # each track's vector and the padding's, while the agent serves

    def forward(self, ids: Array, fold: int) -> Tensor:
        """Return vectors [..., width] for track ids [...], where -1 is padding. Pass `windows.fold`."""
        tracks = self.tracks
        if self.frozen is not None:
            rows = np.where(ids < 0, len(tracks), ids)
            return embedding(tracks.tensor(rows), self.frozen)
        # Windows repeat tracks a great deal, so each distinct one is embedded once.
        present = np.zeros(len(tracks) + 1, bool)
        present[ids] = True
        distinct = np.flatnonzero(present)
        row_of = np.empty(len(tracks) + 1, np.int64)
        row_of[distinct] = np.arange(len(distinct))
        return embedding(tracks.tensor(row_of[ids]), self._embed(distinct, fold))

    def catalogue(self) -> Tensor:
        """Return every released track's vector [tracks, width], as it is served."""
        vectors = self._embed_all() if self.frozen is None else self.frozen
        return vectors[:-1]

    def freeze(self) -> None:
        """Work out every track's vector now, and look them up until `thaw`."""
        self.thaw()  # frees the old table first
        self.frozen = self._embed_all()

    def thaw(self) -> None:
        """Go back to working vectors out from the weights."""
        self.frozen = None

    def _embed_all(self) -> Tensor:
        ids = np.arange(len(self.tracks) + 1)
        parts = np.split(ids, range(EMBEDDED_AT_ONCE, len(ids), EMBEDDED_AT_ONCE))
        return torch.cat([self._embed(part, FOLDS) for part in parts])

    def _embed(self, ids: Array, fold: int) -> Tensor:
        """The id after the last track's stands for padding."""
        tracks = self.tracks
        rows = tracks.tensor(ids)
        facts = tracks.facts.index_select(0, rows)
        counters = tracks.counters(fold).index_select(0, rows)
        artists = tracks.artist_ids.index_select(0, rows)
        vectors = self.known(torch.cat([facts, counters], -1))
        vectors.add_(self.own((rows + 1) % (len(tracks) + 1)))
        return vectors.add_(self.artist(artists + 1))
