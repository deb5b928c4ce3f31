"""The `explore` remedy: random tracks in a queue, with exact propensities and no track twice.

Think of a request's allowed tracks as a line, with the queue at its front. Each track joins a shuffle with
the chance `share`, and those that join are dealt back to their places in random order. A shuffle repeats
nothing and treats all tracks alike, so every track but the agent's own has the same chance in a place.
Only the queue's part of the shuffle is drawn, so the number of draws does not grow with the catalogue.
"""

from collections.abc import Callable

import numpy as np

from simrec.agent import Requests
from simrec.events import Array


def explore(queues: Array, requests: Requests, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the queues after the shuffle and their tracks' propensities, both [batch, slate]."""
    choices = requests.choices()
    filled = queues >= 0
    joins = filled & (rng.random(queues.shape) < share)
    insiders = joins.sum(axis=1)
    outsiders = rng.binomial(choices - filled.sum(axis=1), share)

    # The tracks that join are numbered, those from the queue first, and each place draws a number.
    numbers = _draw_distinct(
        wanted=joins,
        draw=lambda rows: rng.integers(insiders[rows] + outsiders[rows]),
        barred=np.zeros((len(queues), 0), int),
    )
    takes_insider = joins & (numbers < insiders[:, None])
    takes_outsider = joins & ~takes_insider

    explored = queues.astype(np.int64)
    joining_places = np.argsort(~joins, axis=1, kind="stable")
    rows = np.nonzero(takes_insider)[0]
    source_places = joining_places[rows, numbers[takes_insider]]
    explored[takes_insider] = queues[rows, source_places]

    offered = requests.offered()
    drawn = _draw_distinct(
        wanted=takes_outsider,
        draw=lambda rows: rng.choice(offered, len(rows)),
        barred=np.hstack([requests.recent, queues]),
    )
    explored[takes_outsider] = drawn[takes_outsider]
    return explored, _propensities(unchanged=explored == queues, choices=choices, share=share)


def _draw_distinct(wanted: Array, draw: Callable[[Array], Array], barred: Array) -> Array:
    """Fill the `wanted` places [batch, slate] with values that differ within a row, and the rest with -1.

    `draw` gives a value for each of some rows. One that is taken, or in `barred` [batch, n], is drawn again.
    """
    values = np.full(wanted.shape, -1)
    for place in range(wanted.shape[1]):
        rows = np.flatnonzero(wanted[:, place])
        while len(rows):
            drawn = draw(rows)
            values[rows, place] = drawn
            taken = np.hstack([barred[rows], values[rows, :place]])
            clashes = (taken == drawn[:, None]).any(axis=1)
            rows = rows[clashes]
    return values


def _propensities(unchanged: Array, choices: Array, share: float) -> Array:
    """Return the chance of each track being in its place, given the number of allowed tracks [batch]."""
    tracks = np.maximum(choices, 1)[:, None]
    # Unless nothing joins it, a shuffle deals one track back to its own place on average.
    any_joins = 1 - (1 - share) ** tracks
    moves = share - any_joins / tracks
    each_other = moves / np.maximum(tracks - 1, 1)
    return np.where(unchanged, np.minimum(1 - moves, 1), each_other)
