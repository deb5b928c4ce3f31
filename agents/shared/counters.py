"""How each track has been received, counted apart for each fold of listeners."""

import math
from functools import cached_property

import numpy as np

from simrec import DAY, Array, Catalogue, Events

from .compiled import compiled, inlined
from .context import was_finished
from .windows import FOLDS, Timelines

PLAYS, ORGANIC, FINDERS, TRENDING, SURPRISE, LIKES, DISLIKES, RETURNS, SUMS = range(9)
COUNTERS = 14
TREND_HALF_LIFE = 2 * DAY
# What the counters need of an event. A log of these is small enough to reorder within the cache.
PLAY = np.dtype([("track", "i4"), *((name, "?") for name in ("organic", "good", "like", "dislike"))])


@compiled
def _shorten(events: Events, now: float, plays: Array, ages: Array) -> None:
    for row, event in enumerate(events):
        play, ages[row] = plays[row], (now - event.time) / TREND_HALF_LIFE
        play.track, play.organic, play.good = event.track, event.organic, was_finished(event)
        play.like, play.dislike = event.like, event.dislike


@compiled
def _tally(plays: Array, lately: Array, starts: Array, seen: Array, sums: Array) -> None:
    """Add up one fold's plays by track. A listener's n-th play of a track counts 1/n, so none dominates."""
    heard, picked = seen[0], seen[1]
    for listener in range(len(starts) - 1):
        first, own = starts[listener], plays[starts[listener] : starts[listener + 1]]
        picks = picked_well = served_well = 0
        for play in own:
            picks += play.organic
            picked_well += play.good & play.organic
            served_well += play.good & ~play.organic
        habits = (served_well + 2) / (len(own) - picks + 3), (picked_well + 2) / (picks + 3)
        for at, play in enumerate(own):
            heard[play.track] += 1
            picked[play.track] += play.organic
            weight, into = 1 / heard[play.track], sums[play.track]
            into[PLAYS] += weight
            into[TRENDING] += weight * play.good * lately[first + at]
            into[SURPRISE] += weight * (play.good - (habits[1] if play.organic else habits[0]))
            into[LIKES] += play.like
            into[DISLIKES] += play.dislike
            into[ORGANIC] += play.organic / max(picked[play.track], 1)
            into[FINDERS] += play.organic & (heard[play.track] == 1)
            into[RETURNS] += weight * (play.organic & (heard[play.track] > 1))
        for play in own:
            heard[play.track] = picked[play.track] = 0


def add_up(timelines: Timelines, now: float, sums: Array) -> None:
    """Fill `sums` [FOLDS, tracks, SUMS]."""
    order, listeners = timelines.order, len(timelines.starts) // FOLDS
    plays, ages = np.empty(len(order), PLAY), np.empty(len(order), np.float32)
    _shorten(timelines.events, now, plays, ages)
    plays, lately, sums[:] = plays.take(order), np.exp2(-ages).take(order), 0
    seen = np.zeros((2, sums.shape[1]), np.int32)
    for fold in range(FOLDS):
        _tally(plays, lately, timelines.starts[fold * listeners :][: listeners + 1], seen, sums[fold])


@inlined
def _log_count(count: float) -> float:
    return math.log1p(count) / 3 if count else 0.0


@inlined
def _reception(sums: Array, out: Array) -> None:
    plays = sums[PLAYS] + 10
    out[0], out[1] = _log_count(sums[ORGANIC]), _log_count(sums[FINDERS])
    out[2], out[3] = 10 * sums[SURPRISE] / plays, 10 * (sums[LIKES] - sums[DISLIKES]) / plays
    out[4] = 3 * sums[RETURNS] / plays


@compiled
def _counters(sums: Array, heard: Array, artist: Array, youth: Array, by_artist: Array, out: Array) -> None:
    """Each track's reception, its artist's, its plays and its youth. `by_artist` and `out` start as zeros."""
    for row, track in enumerate(heard):
        own = sums[row]
        _reception(own, out[track])
        out[track, 10], out[track, 11] = _log_count(own[PLAYS]), _log_count(own[TRENDING])
        for counter in range(SUMS):
            by_artist[0, artist[track], counter] += own[counter]
    for maker in range(by_artist.shape[1]):
        _reception(by_artist[0, maker], by_artist[1, maker])
    for track, maker in enumerate(artist):
        for place in range(5):
            out[track, 5 + place] = by_artist[1, maker, place]
        out[track, 12], out[track, 13] = youth[0, track], youth[1, track]


class Counts:
    """What follows from `sums` at one time. Each part waits until it is needed, since most jobs need few."""

    def __init__(self, sums: Array, catalogue: Catalogue, now: float) -> None:
        self.sums, self.catalogue, self.now = sums, catalogue, now
        self.totals = sums[:, : len(catalogue)].sum(0)

    def counters(self, fold: int) -> Array:
        """[tracks + 1, COUNTERS] without the listeners of `fold`, or with every listener if that is FOLDS."""
        artist, heard = self.catalogue.artist, np.flatnonzero(self.totals[:, PLAYS])
        totals, out = self.totals[heard], np.zeros((len(artist) + 1, COUNTERS), np.float32)
        sums = totals - self.sums[fold, heard] if fold < FOLDS else totals * ((FOLDS - 1) / FOLDS)
        _counters(sums, heard, artist, self._youth, np.zeros((2, artist.max() + 1, SUMS), np.float32), out)
        return out

    @cached_property
    def hottest(self) -> Array:
        return np.argsort(-self.totals[:, TRENDING], kind="stable")

    @cached_property
    def chances(self) -> tuple[Array, Array]:
        """Of each track being drawn, half by popularity and half uniform; then their running total."""
        plays = self.totals[:, PLAYS].astype(float) + 1e-9
        chance = 0.5 * plays / plays.sum() + 0.5 / len(plays)
        return chance, chance.cumsum()

    @cached_property
    def _youth(self) -> Array:
        age = (self.now - self.catalogue.released).clip(0) / DAY
        return np.exp2(age.astype(np.float32) / np.array([[-3], [-20]], np.float32))
