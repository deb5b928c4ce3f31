"""How each track has been received, counted apart for each fold of listeners."""

import math
from functools import cached_property

import numpy as np

from simrec import DAY, Array, Catalogue, Events
from simrec.kernels.compiled import Record, entry, inlined

from .context import PRIOR_FINISHED, PRIOR_PLAYS, was_finished
from .records import as_floats, column_names, layout
from .windows import FOLDS, Timelines

# What is summed for each track. Finders are listeners whose first play of it was their own pick, and
# returns are later picks.
PLAYS, ORGANIC, FINDERS, TRENDING, SURPRISE, LIKES, DISLIKES, RETURNS, SUMS = range(9)
TREND_HALF_LIFE = 2 * DAY

# What models see of those sums.
RECEPTION = layout("picks", "finders", "surprise", "net_likes", "returns")
COUNTERS = layout(("track", RECEPTION), ("artist", RECEPTION), "plays", "trending", "days_new", "weeks_new")
COUNTER_NAMES = column_names(COUNTERS)
NEWNESS_HALF_LIVES = np.array([3, 20], np.float32)  # days, of `days_new` and `weeks_new`

# What the sums need of an event. A log of these is small enough to reorder within the processor's cache.
PLAY = np.dtype([("track", "i4"), ("organic", "?"), ("finished", "?"), ("like", "?"), ("dislike", "?")])


@entry(reorder_sums=True)
def _shorten(events: Events, now: float, plays: Array, half_lives: Array) -> None:
    for row, event in enumerate(events):
        play = plays[row]
        play.track = event.track
        play.organic = event.organic
        play.finished = was_finished(event)
        play.like = event.like
        play.dislike = event.dislike
        half_lives[row] = (now - event.time) / TREND_HALF_LIFE


@inlined(reorder_sums=True)
def _habits(plays: Array) -> tuple[float, float]:
    """Return the shares of their recommended plays, and of their own picks, that a listener finishes."""
    picks = picked_finished = served_finished = 0
    for play in plays:
        picks += play.organic
        picked_finished += play.finished & play.organic
        served_finished += play.finished & ~play.organic
    served_habit = (served_finished + PRIOR_FINISHED) / (len(plays) - picks + PRIOR_PLAYS)
    picked_habit = (picked_finished + PRIOR_FINISHED) / (picks + PRIOR_PLAYS)
    return served_habit, picked_habit


@entry(reorder_sums=True)
def _tally(plays: Array, recency: Array, starts: Array, heard: Array, picked: Array, sums: Array) -> None:
    """Add up one fold's plays by track. A listener's n-th play of a track counts 1/n, so none dominates.

    `heard` and `picked` [tracks] count one listener's plays. They start and end as zeros.
    """
    for listener in range(len(starts) - 1):
        first = starts[listener]
        own = plays[first : starts[listener + 1]]
        served_habit, picked_habit = _habits(own)
        for at, play in enumerate(own):
            track = play.track
            heard[track] += 1
            picked[track] += play.organic
            weight = 1 / heard[track]
            habit = picked_habit if play.organic else served_habit
            total = sums[track]
            total[PLAYS] += weight
            total[TRENDING] += weight * play.finished * recency[first + at]
            total[SURPRISE] += weight * (play.finished - habit)
            total[LIKES] += play.like
            total[DISLIKES] += play.dislike
            total[ORGANIC] += play.organic / max(picked[track], 1)
            total[FINDERS] += play.organic & (heard[track] == 1)
            total[RETURNS] += weight * (play.organic & (heard[track] > 1))
        for play in own:
            heard[play.track] = picked[play.track] = 0


def add_up(timelines: Timelines, now: float, sums: Array) -> None:
    """Fill `sums` [FOLDS, tracks, SUMS] from a job's events."""
    order = timelines.order
    plays = np.empty(len(order), PLAY)
    half_lives = np.empty(len(order), np.float32)
    _shorten(timelines.events, now, plays, half_lives)
    plays = plays.take(order)
    recency = np.exp2(-half_lives).take(order)

    sums[:] = 0
    heard, picked = np.zeros((2, sums.shape[1]), np.int32)
    for fold in range(FOLDS):
        _tally(plays, recency, timelines.starts_of_fold(fold), heard, picked, sums[fold])


@inlined(reorder_sums=True)
def _log_count(count: float) -> float:
    return math.log1p(count) / 3 if count else 0.0


@inlined(reorder_sums=True)
def _describe_reception(sums: Array, reception: Record) -> None:
    plays = sums[PLAYS] + 10  # shrinks the rates of a track that few have played
    reception.picks = _log_count(sums[ORGANIC])
    reception.finders = _log_count(sums[FINDERS])
    reception.surprise = 10 * sums[SURPRISE] / plays
    reception.net_likes = 10 * (sums[LIKES] - sums[DISLIKES]) / plays
    reception.returns = 3 * sums[RETURNS] / plays


@entry(reorder_sums=True)
def _describe_heard(heard: Array, sums: Array, artist: Array, artist_sums: Array, counters: Array) -> None:
    """Fill the tracks' own `counters` from `sums` [len(heard), SUMS], and add those to `artist_sums`."""
    for row, track in enumerate(heard):
        own = sums[row]
        _describe_reception(own, counters[track].track)
        counters[track].plays = _log_count(own[PLAYS])
        counters[track].trending = _log_count(own[TRENDING])
        for column in range(SUMS):
            artist_sums[artist[track], column] += own[column]


@entry(reorder_sums=True)
def _describe_artists(
    artist: Array, artist_sums: Array, receptions: Array, newness: Array, counters: Array
) -> None:
    """Fill the rest of each track's `counters`. `receptions` [artists] is scratch space."""
    for maker in range(len(artist_sums)):
        _describe_reception(artist_sums[maker], receptions[maker])
    for track, maker in enumerate(artist):
        counters[track].artist = receptions[maker]
        counters[track].days_new = newness[0, track]
        counters[track].weeks_new = newness[1, track]


class Counts:
    """What follows from `sums` at one time. Each part waits until it is needed, since most jobs need few."""

    def __init__(self, sums: Array, catalogue: Catalogue, now: float) -> None:
        self.sums = sums
        self.catalogue = catalogue
        self.now = now
        self.totals = sums[:, : len(catalogue)].sum(0)  # [tracks, SUMS]

    def counters(self, fold: int) -> Array:
        """Return [tracks + 1, columns] without the listeners of `fold`, or with all if that is FOLDS."""
        heard = np.flatnonzero(self.totals[:, PLAYS])
        totals = self.totals[heard]
        # The sums of all listeners are scaled to the size that training sees, with one fold left out.
        sums = totals - self.sums[fold, heard] if fold < FOLDS else totals * ((FOLDS - 1) / FOLDS)

        artist = self.catalogue.artist
        artists = artist.max() + 1
        counters = np.zeros(len(artist) + 1, COUNTERS)
        artist_sums = np.zeros((artists, SUMS), np.float32)
        _describe_heard(heard, sums, artist, artist_sums, counters)
        _describe_artists(artist, artist_sums, np.zeros(artists, RECEPTION), self._newness, counters)
        return as_floats(counters)

    @cached_property
    def hottest(self) -> Array:
        """All tracks, from the most finished in the last days to the least."""
        return np.argsort(-self.totals[:, TRENDING], kind="stable")

    @cached_property
    def negative_chances(self) -> Array:
        """Each track's chance of being drawn as a negative: half by popularity, and half uniform."""
        plays = self.totals[:, PLAYS].astype(float) + 1e-9
        return 0.5 * plays / plays.sum() + 0.5 / len(plays)

    def draw_negatives(self, rng: np.random.Generator, count: int) -> Array:
        """Draw `count` tracks by `negative_chances`, with replacement."""
        cumulative = self._cumulative_chances
        return cumulative.searchsorted(rng.random(count) * cumulative[-1])

    @cached_property
    def _cumulative_chances(self) -> Array:
        return self.negative_chances.cumsum()

    @cached_property
    def _newness(self) -> Array:
        days = (self.now - self.catalogue.released).clip(0) / DAY
        return np.exp2(days.astype(np.float32) / -NEWNESS_HALF_LIVES[:, None])
