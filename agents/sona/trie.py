"""The trie of the semantic IDs that real tracks have."""

import numpy as np

from simrec import Array

from ..shared.records import grouped
from .semantic_ids import LEVELS

NEVER = np.float32(-1e4)  # log-odds of padding; any lower would round to ties, which slow a partition


def _listed_by_owner(owner: Array) -> Array:
    """Return a table whose row i lists the indices whose owner is i, padded with -1.

    A last row of -1 serves dead beams.
    """
    owners = owner.max() + 1
    order, starts = grouped(owner, owners)
    rows = owner[order]
    places = np.arange(len(owner)) - starts[rows]
    table = np.full((owners + 1, places.max() + 1), -1)
    table[rows, places] = order
    return table


class Trie:
    """The prefixes of `codes` [tracks, LEVELS], as nodes that are numbered within their level.

    Level 0's nodes are the first codes, and the last level's are whole IDs. The root is parent 0 of level 0.

    `nodes[level, track]` is a track's node.
    `prefixes[level][node]` holds the codes that lead to a node.
    `children[level][parent]` lists the nodes under one of the level before. Their numbers are consecutive.
    `next_codes[level][parent]` holds the last code of each of those.
    `padding[level][parent]` holds log-odds that rule out the rest of those rows.
    `members[node]` lists the tracks that share a whole ID.
    """

    kept = ("codes",)

    def __init__(self, codes: Array) -> None:
        self.codes = codes
        self.restored()

    def restored(self) -> None:
        """Rebuild the tables from the codes."""
        codes = self.codes
        self.nodes = np.empty((LEVELS, len(codes)), np.int64)
        self.prefixes: list[Array] = []
        self.children: list[Array] = []
        self.next_codes: list[Array] = []
        self.padding: list[Array] = []
        base = codes.max() + 1
        parents = np.zeros(len(codes), np.int64)
        for level in range(LEVELS):
            keys = parents * base + codes[:, level]
            _, a_track, nodes = np.unique(keys, return_index=True, return_inverse=True)
            prefixes = codes[a_track, : level + 1]
            children = _listed_by_owner(parents[a_track])
            self.nodes[level] = nodes
            self.prefixes.append(prefixes)
            self.children.append(children)
            self.next_codes.append(prefixes[children, -1])
            self.padding.append((children < 0) * NEVER)
            parents = nodes
        self.members = _listed_by_owner(parents)

    def collisions(self) -> float:
        """Return the share of tracks whose ID is not theirs alone."""
        ids = self.nodes[-1]
        sharers = np.bincount(ids)[ids]
        return float((sharers > 1).mean())

    def code_use(self, codes: int) -> float:
        """Return the share of the `codes` codes at each level that some track has."""
        used = sum(len(np.unique(column)) for column in self.codes.T)
        return used / (LEVELS * codes)
