"""Candidate sources that need no model of their own. Each gives ids [batch, count], padded with -1."""

import numpy as np

from simrec import Array, Events, Requests

from .compiled import compiled, was_enjoyed
from .tracks import Tracks

SEEDS = 12  # enjoyed plays that stand for what a listener is into now


@compiled
def _enjoyed_first(history: Events, kinds: int, out: Array) -> int:
    """Newest first within a kind; 4 are liked picks, likes, picks and the rest. Returns the most found."""
    most = 0
    for row in range(len(history)):
        found = 0
        for kind in range(kinds - 1, -1, -1):
            for at in range(history.shape[1] - 1, -1, -1):
                event = history[row, at]
                if event.track < 0 or found == out.shape[1]:
                    break
                out[row, found] = event.track
                found += was_enjoyed(event) & ((2 * event.like + event.organic) & (kinds - 1) == kind)
        out[row, found:], most = -1, max(most, found)
    return most


def last_enjoyed(requests: Requests, count: int) -> Array:
    """The listener's latest enjoyed tracks, newest first, whether or not they may be served again."""
    tracks = np.empty((len(requests), count), np.int64)
    _enjoyed_first(requests.history, 1, tracks)
    return tracks


def nearness(requests: Requests, vectors: Array, candidates: Array) -> Array:
    """Highest inner product [batch, n] of each candidate's vector with one of the last enjoyed plays'."""
    return (vectors[last_enjoyed(requests, SEEDS)] @ vectors[candidates].swapaxes(-1, -2)).max(1)


def favourites(requests: Requests, count: int) -> Array:
    """Tracks that the listener has enjoyed: liked ones, then their own picks, then the rest, newest first."""
    tracks = np.empty(requests.history.shape, np.int64)
    return requests.first(tracks[:, : _enjoyed_first(requests.history, 4, tracks)], count)


def trending(requests: Requests, tracks: Tracks, count: int) -> Array:
    top = tracks.counts.hottest[: count + requests.recent.shape[1]]
    return requests.first(np.tile(top, (len(requests), 1)), count)


def fresh_tracks(requests: Requests, tracks: Tracks, age: float, count: int) -> Array:
    """Tracks younger than `age` whose content is nearest to the listener's last enjoyed plays."""
    released = requests.catalogue.released
    fresh = np.flatnonzero((released > requests.time.min() - age) & (released <= requests.time.max()))
    days_old = requests.time[:, None] - released[fresh]
    scores = np.where((days_old >= 0) & (days_old < age), nearness(requests, tracks.style, fresh), -np.inf)
    return requests.best(scores, fresh, count)
