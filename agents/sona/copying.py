"""How often the listener has played tracks under each code that the decoder could write next."""

import numpy as np

from simrec import Array, Events
from simrec.kernels.compiled import entry, inlined

from ..shared.config import MAX_HISTORY
from ..shared.context import first_real
from ..shared.windows import Windows
from .trie import Trie

# Kinds of play. A recent one is still barred by the repeat filter, and then turns into one of the others.
PICKED, ENJOYED, SKIPPED, RECENT, KINDS = range(5)
ANY_KIND = KINDS  # the column of `counts` that adds the kinds up
LOGS = np.log1p(np.arange(2 * MAX_HISTORY, dtype=np.float32))  # of every count that a window can hold


@inlined(reorder_sums=True)
def _report(counts: Array, children: Array, row: int, query: int, beam: int, logs: Array) -> None:
    for place, child in enumerate(children):
        if child < 0:
            break
        if counts[child, ANY_KIND]:
            for kind in range(KINDS):
                logs[kind, row, query, beam, place] = LOGS[counts[child, kind]]


@entry(reorder_sums=True)
def _count_plays(
    events: Events,
    enjoyed: Array,
    no_repeat: int,
    parents: Array,
    node_of: Array,
    children: Array,
    counts: Array,
    logs: Array,
) -> None:
    """Fill `logs`, which starts as zeros. `counts` [nodes, KINDS + 1] starts and ends as zeros."""
    first_query = events.shape[1] - parents.shape[1]
    for row, plays in enumerate(events):
        begin = first_real(plays)
        for at in range(begin, len(plays)):
            query = at - first_query
            if query >= 0:
                for beam, parent in enumerate(parents[row, query]):
                    _report(counts, children[parent], row, query, beam, logs)
            if plays[at].track < 0:
                continue
            node = node_of[plays[at].track]
            counts[node, RECENT] += 1
            counts[node, ANY_KIND] += 1

            freed = at - no_repeat
            if freed >= begin:
                kind = ENJOYED if enjoyed[row, freed] else SKIPPED
                if plays[freed].organic:
                    kind = PICKED
                node = node_of[plays[freed].track]
                counts[node, RECENT] -= 1
                counts[node, kind] += 1
        for play in plays[begin:]:
            for column in range(KINDS + 1):
                counts[node_of[play.track], column] = 0


def plays_under(windows: Windows, trie: Trie, level: int, parents: Array, no_repeat: int) -> Array:
    """Return the log of one plus the earlier plays under each child of `parents` [batch, queries, n].

    The result is [KINDS, batch, queries, n, children].
    """
    children = trie.children[level]
    logs = np.zeros((KINDS, *parents.shape, children.shape[1]), np.float32)
    _count_plays(
        events=windows.events,
        enjoyed=windows.enjoyed,
        no_repeat=no_repeat,
        parents=np.ascontiguousarray(parents),
        node_of=trie.nodes[level],
        children=children,
        counts=np.zeros((len(trie.prefixes[level]), KINDS + 1), np.uint16),
        logs=logs,
    )
    return logs
