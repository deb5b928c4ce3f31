"""The trie of the semantic IDs that real tracks have."""

import numpy as np

from simrec import Array

from .semantic_ids import LEVELS

NEVER = np.float32(-1e4)  # log-odds of padding; any lower would round to ties, which slow a partition


def _grouped(owner: Array) -> Array:
    """Row i lists the indices whose owner is i, padded with -1. A last row of -1 serves dead beams."""
    order = np.argsort(owner, kind="stable")
    place = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    rows = np.full((owner.max() + 2, place.max() + 1), -1)
    rows[owner[order], place] = order
    return rows


class Trie:
    """Nodes are numbered within their level. Level 0's are the first codes, and the last level's whole IDs.

    `nodes[level, track]` is a track's node; `prefixes[level][node]` the codes that lead to a node;
    `children[level][parent]` the nodes under one of the level before, or under the root, 0, which have
    consecutive numbers; `next_codes[level][parent]` their codes; `padding[level][parent]` log-odds that rule
    out the rest of those rows;
    `members[node]` the tracks that share a whole ID.
    """

    kept = ("codes",)

    def __init__(self, codes: Array) -> None:
        self.codes = codes
        self.restored()

    def restored(self) -> None:
        codes, self.nodes = self.codes, np.empty(self.codes.T.shape, np.int64)
        self.prefixes: list[Array] = []
        self.children: list[Array] = []
        self.next_codes: list[Array] = []
        parent = np.zeros(len(codes), np.int64)
        for level in range(LEVELS):
            keys = parent * (codes.max() + 1) + codes[:, level]
            _, example, self.nodes[level] = np.unique(keys, return_index=True, return_inverse=True)
            self.prefixes.append(codes[example, : level + 1])
            self.children.append(_grouped(parent[example]))
            self.next_codes.append(codes[example, level][self.children[level]])
            parent = self.nodes[level]
        self.padding = [(children < 0) * NEVER for children in self.children]
        self.members = _grouped(parent)

    def collisions(self) -> float:
        """Share of tracks whose ID is not theirs alone."""
        return float((np.bincount(self.nodes[-1])[self.nodes[-1]] > 1).mean())

    def code_use(self, codes: int) -> float:
        return sum(len(np.unique(column)) for column in self.codes.T) / (LEVELS * codes)
