"""The decoder, which writes a semantic ID one code at a time, and its beam search."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from simrec import Array

from ..argus.attention import Encoding, Reader
from ..shared.context import SERVING_CONTEXT_WIDTH
from ..shared.layers import zero_table
from ..shared.tracks import Tracks
from ..shared.windows import Windows
from .copying import KINDS, plays_under
from .semantic_ids import LEVELS
from .trie import Trie

MAX_PAIRS = 1 << 18  # rows for pairs of first and second codes; larger codebooks share rows


class PrefixEmbedding(nn.Module):
    """Each code of a prefix has a vector, and so has the pair of its first two. These are summed."""

    def __init__(self, tracks: Tracks, codes: int, width: int, levels: int) -> None:
        super().__init__()
        self.tracks = tracks
        self.codes = codes
        self.pairs = min(codes**2, MAX_PAIRS)
        self.table = zero_table(self.pairs + levels * codes, width)

    def forward(self, prefixes: Array) -> Tensor:
        """Return vectors [..., width] for `prefixes` [..., length]."""
        length = prefixes.shape[-1]
        rows = []
        for level in range(length):
            rows.append(self.pairs + level * self.codes + prefixes[..., level])
        if length > 1:
            pair = prefixes[..., 0] * self.codes + prefixes[..., 1]
            rows.append(pair % self.pairs)
        bags = self.tracks.tensor(np.stack(rows, -1).reshape(-1, len(rows)))
        vectors = embedding_bag(bags, self.table.weight, mode="sum", sparse=True)
        return vectors.unflatten(0, prefixes.shape[:-1])


class Decoder(nn.Module):
    """A token stands for a whole prefix, so tokens need no attention to each other and beams no cache."""

    def __init__(self, tracks: Tracks, codes: int, width: int, layers: int, copying: bool) -> None:
        super().__init__()
        self.tracks = tracks
        self.copying = copying
        self.start = nn.Linear(width + SERVING_CONTEXT_WIDTH, width)
        self.prefix = PrefixEmbedding(tracks, codes, width, LEVELS - 1)
        self.reader = Reader(width, layers)
        # Each head gives a logit for each code, and a weight for each kind of earlier play.
        self.heads = nn.ModuleList(nn.Linear(width, codes + KINDS) for _ in range(LEVELS))

    def likelihood(self, windows: Windows, encoding: Encoding, trie: Trie, tracks: Array) -> Tensor:
        """Return the log-likelihood [batch, queries, n] of the IDs of `tracks` [batch, queries, n]."""
        path = trie.nodes[:, tracks]  # [LEVELS, batch, queries, n]
        parents = [np.zeros_like(path[0]), *path[:-1]]
        start = self._start(windows, encoding)
        tokens = [self._token(start, trie, level, parents[level]) for level in range(LEVELS)]
        states = self.reader(torch.cat(tokens, 2), encoding).chunk(LEVELS, 2)
        total = start.new_zeros(())
        for level, parent in enumerate(parents):
            log_chances = self._log_chances(windows, states[level], trie, level, parent)
            first_child = trie.children[level][parent, 0]
            place = self.tracks.tensor(path[level] - first_child)
            total = total + log_chances.gather(-1, place[..., None])[..., 0]
        return total

    def search(self, windows: Windows, encoding: Encoding, trie: Trie, beam: int) -> tuple[Array, Array]:
        """Return the likeliest IDs [batch, n <= beam], as last-level nodes, and their log-likelihoods.

        They are in no order. A beam with no real ID left to take is -1, with -inf.
        """
        start = self._start(windows, encoding)
        batch = len(start)
        rows = np.arange(batch)[:, None]
        nodes: Array = np.zeros((batch, 1), np.int64)
        totals: Array = np.zeros((batch, 1), np.float32)
        for level in range(LEVELS):
            parents = nodes[:, None]
            state = self.reader(self._token(start, trie, level, parents), encoding)
            log_chances = self._log_chances(windows, state, trie, level, parents)[:, 0].cpu().numpy()
            totals = (totals[..., None] + log_chances).reshape(batch, -1)
            width = min(beam, totals.shape[1])
            best = np.argpartition(totals, -width)[:, -width:]
            parent, place = np.divmod(best, log_chances.shape[2])
            nodes = trie.children[level][nodes[rows, parent], place]
            totals = totals[rows, best]
        return nodes, np.where(nodes < 0, -np.inf, totals)

    def _start(self, windows: Windows, encoding: Encoding) -> Tensor:
        """Return the token [batch, queries, 1, width] of the empty prefix."""
        context = self.tracks.tensor(windows.behaviour.context_when_serving)
        inputs = torch.cat([encoding.summary, context], -1)
        return self.start(inputs)[:, :, None]

    def _token(self, start: Tensor, trie: Trie, level: int, parents: Array) -> Tensor:
        if level == 0:
            return start.expand(*parents.shape, -1)
        prefixes = trie.prefixes[level - 1].take(parents, 0)
        return start + self.prefix(prefixes)

    def _log_chances(self, windows: Windows, state: Tensor, trie: Trie, level: int, parents: Array) -> Tensor:
        """Return the log-chances [batch, queries, n, children] under `parents` [batch, queries, n]."""
        tensor = self.tracks.tensor
        by_code, copy_weights = self.heads[level](state).tensor_split([-KINDS], -1)
        next_codes = trie.next_codes[level].take(parents, 0)
        logits = by_code.gather(-1, tensor(next_codes))
        logits += tensor(trie.padding[level].take(parents, 0))
        if self.copying:
            plays = plays_under(windows, trie, level, parents, self.tracks.setup.no_repeat)
            for of_kind, weight in zip(tensor(plays), copy_weights.split(1, -1), strict=True):
                logits.addcmul_(of_kind, weight)
        return logits.log_softmax(-1)
