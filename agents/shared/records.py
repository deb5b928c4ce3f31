"""Grouping events by a key."""

import numpy as np

from simrec import Array

from .compiled import compiled


@compiled
def _deal(key: Array, places: Array, order: Array) -> None:
    for row, it in enumerate(key):
        order[places[it]] = row
        places[it] += 1


def grouped(key: Array, keys: int) -> tuple[Array, Array]:
    """The rows in stable order of `key`, and where each key's start, then the end."""
    starts, order = np.r_[0, np.bincount(key, minlength=keys).cumsum()], np.empty(len(key), np.int64)
    _deal(key, starts.copy(), order)
    return order, starts
