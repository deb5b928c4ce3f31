"""The decoder, which writes a semantic ID one code at a time, and its beam search."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from simrec import Array, Events

from ..shared.compiled import compiled
from ..shared.context import CONTEXT, first_real
from ..shared.layers import table
from ..shared.tracks import Tracks
from ..shared.windows import Windows
from .attention import Encoding, Reader
from .semantic_ids import LEVELS
from .trie import Trie

MAX_PREFIXES = 1 << 18  # rows of a prefix table; larger codebooks share rows
PICKED, ENJOYED, SKIPPED, RECENT, KINDS = range(5)
LOGS = np.log1p(np.arange(1 << 15, dtype=np.float32))  # of every count that a window can hold


@compiled
def _plays_under(
    events: Events,
    good: Array,
    no_repeat: int,
    parents: Array,
    level: tuple[Array, Array],
    counts: Array,
    out: Array,
) -> None:
    """For each child of a query's `parents`, the log of one plus the earlier plays under it, by kind.

    `out` starts as zeros, and so do `counts`, whose last column adds up the kinds.
    """
    first, (node_of, children) = events.shape[1] - parents.shape[1], level
    for b, row in enumerate(events):
        begin = first_real(row)
        for at in range(begin, len(row)):
            for n in range(parents.shape[2] if at >= first else 0):
                for place, child in enumerate(children[parents[b, at - first, n]]):
                    if child < 0:
                        break
                    for kind in range(KINDS if counts[child, KINDS] else 0):
                        out[kind, b, at - first, n, place] = LOGS[counts[child, kind]]
            if row[at].track < 0:
                continue
            counts[node_of[row[at].track], RECENT] += 1
            counts[node_of[row[at].track], KINDS] += 1
            past = at - no_repeat
            if past >= begin:
                kind = PICKED if row[past].organic else ENJOYED if good[b, past] else SKIPPED
                counts[node_of[row[past].track], RECENT] -= 1
                counts[node_of[row[past].track], kind] += 1
        for event in row[begin:]:
            for kind in range(KINDS + 1):
                counts[node_of[event.track], kind] = 0


class PrefixEmbedding(nn.Module):
    """Each code of a prefix has a vector, and so has each whole prefix."""

    def __init__(self, tracks: Tracks, codes: int, width: int, levels: int) -> None:
        super().__init__()
        self.tracks, self.codes, self.pairs = tracks, codes, min(codes**2, MAX_PREFIXES)
        self.table = table(self.pairs + levels * codes, width)

    def forward(self, prefix: Array) -> Tensor:
        rows = [self.pairs + level * self.codes + prefix[..., level] for level in range(prefix.shape[-1])]
        if len(rows) > 1:
            rows.append((prefix[..., 0] * self.codes + prefix[..., 1]) % self.pairs)
        bags = self.tracks.tensor(np.stack(rows, -1).reshape(-1, len(rows)))
        return embedding_bag(bags, self.table.weight, mode="sum", sparse=True).unflatten(0, prefix.shape[:-1])


class Decoder(nn.Module):
    """A token stands for a whole prefix, so tokens need no attention to each other and beams no cache."""

    def __init__(self, tracks: Tracks, codes: int, width: int, layers: int, copying: bool) -> None:
        super().__init__()
        self.tracks, self.copying = tracks, copying
        self.start, self.prefix = (
            nn.Linear(width + CONTEXT - 1, width),
            PrefixEmbedding(tracks, codes, width, LEVELS - 1),
        )
        self.reader = Reader(width, layers)
        self.heads = nn.ModuleList(nn.Linear(width, codes + KINDS) for _ in range(LEVELS))

    def likelihood(self, windows: Windows, encoding: Encoding, trie: Trie, tracks: Array) -> Tensor:
        """Log-likelihood [batch, queries, n] of the IDs of `tracks` [batch, queries, n]."""
        path = trie.nodes[:, tracks]  # [LEVELS, batch, queries, n]
        parents, start = [np.zeros_like(path[0]), *path[:-1]], self._start(windows, encoding)
        tokens = [self._token(start, trie, level, parents[level]) for level in range(LEVELS)]
        total = start.new_zeros(())
        for level, state in enumerate(self.reader(torch.cat(tokens, 2), encoding).chunk(LEVELS, 2)):
            log_chance = self._choose(windows, state, trie, level, parents[level])
            place = path[level] - trie.children[level][parents[level], 0]
            total = total + log_chance.gather(-1, self.tracks.tensor(place[..., None]))[..., 0]
        return total

    def search(self, windows: Windows, encoding: Encoding, trie: Trie, beam: int) -> tuple[Array, Array]:
        """The likeliest IDs [batch, n <= beam] as last-level nodes in no order, and their log-likelihoods.

        A beam with no real ID left to take is -1, with -inf.
        """
        start, rows = self._start(windows, encoding), np.arange(len(windows.events))[:, None]
        nodes: Array = np.zeros((len(start), 1), np.int64)
        totals: Array = np.zeros(nodes.shape, np.float32)
        for level in range(LEVELS):
            state = self.reader(self._token(start, trie, level, nodes[:, None]), encoding)
            log_chance = self._choose(windows, state, trie, level, nodes[:, None])[:, 0].cpu().numpy()
            totals = (totals[..., None] + log_chance).reshape(len(rows), -1)
            kept = np.argpartition(totals, -min(beam, totals.shape[1]))[:, -beam:]
            parent, place = np.divmod(kept, log_chance.shape[2])
            nodes, totals = trie.children[level][nodes[rows, parent], place], totals[rows, kept]
        return nodes, np.where(nodes < 0, -np.inf, totals)

    def _start(self, windows: Windows, encoding: Encoding) -> Tensor:
        context = self.tracks.tensor(windows.behaviour.context)[..., 1:]
        return self.start(torch.cat([encoding.summary, context], -1))[:, :, None]

    def _token(self, start: Tensor, trie: Trie, level: int, parents: Array) -> Tensor:
        if level == 0:
            return start.expand(*parents.shape, -1)
        return start + self.prefix(trie.prefixes[level - 1].take(parents, 0))

    def _choose(self, windows: Windows, state: Tensor, trie: Trie, level: int, parents: Array) -> Tensor:
        """The log-chances [batch, queries, n, m] of the children of `parents` [batch, queries, n]."""
        tensor, parents = self.tracks.tensor, np.ascontiguousarray(parents)
        by_code, copy_weights = self.heads[level](state).tensor_split([-KINDS], -1)
        logits = by_code.gather(-1, tensor(trie.next_codes[level].take(parents, 0)))
        logits += tensor(trie.padding[level].take(parents, 0))
        if self.copying:
            plays = np.zeros((KINDS, *logits.shape), np.float32)
            counts = np.zeros((len(trie.prefixes[level]), KINDS + 1), np.uint16)
            past = windows.events, windows.enjoyed, self.tracks.setup.no_repeat
            _plays_under(*past, parents, (trie.nodes[level], trie.children[level]), counts, plays)
            for count, weight in zip(tensor(plays), copy_weights.split(1, -1), strict=True):
                logits.addcmul_(count, weight)
        return logits.log_softmax(-1)
