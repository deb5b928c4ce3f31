"""The friendship graph: heavy-tailed and homophilous, built by NetworkX and run as arrays."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
from scipy import sparse

from simrec.events import Array
from simrec.streams import Stream, generator
from simrec.world.config import WorldConfig
from simrec.world.observed import Observed


def draw_friends(
    config: WorldConfig, seed: int, main_genre: Array, observed: Observed | None
) -> sparse.csr_array:
    """Return the adjacency matrix: of the friendships in the data if it has any, and else of drawn ones."""
    if observed and len(observed.friends):
        pairs = observed.friends[observed.friends.max(1) < config.listeners]
    else:
        pairs = _pairs(config, seed, main_genre)
    one, other = pairs.T
    links = sparse.csr_array((np.ones(len(one), bool), (one, other)), shape=(len(main_genre),) * 2)
    return links + links.T


@contextmanager
def _no_collection() -> Iterator[None]:
    """A graph is millions of dicts, which the garbage collector would walk again and again as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _pairs(config: WorldConfig, seed: int, main_genre: Array) -> Array:
    """One Chung-Lu graph within each genre's listeners, and one across everybody."""
    if not config.friends_mean:
        return np.zeros((0, 2), np.int32)
    import networkx as nx

    rng = generator(seed, Stream.FRIENDS)
    count = len(main_genre)
    sociability = rng.lognormal(0, config.friends_spread, count)
    degree = config.friends_mean * sociability / sociability.mean()
    circles = [(np.flatnonzero(main_genre == genre), config.homophily) for genre in np.unique(main_genre)]
    pairs = []
    for members, share in [*circles, (np.arange(count), 1 - config.homophily)]:
        expected = (share * degree[members]).round(6).tolist()  # NetworkX fails on tiny degrees
        with _no_collection():
            graph = nx.expected_degree_graph(expected, seed=int(rng.integers(2**32)), selfloops=False)
            ends = np.fromiter(chain.from_iterable(graph.edges), int)
            pairs.append(members[ends.reshape(-1, 2)])
            graph.clear()
    return np.concatenate(pairs).astype(np.int32)
