"""What listening looks like, measured from the event table. Real and simulated logs both come through here.

A statistic that needs a column the log lacks, or that has too few cases, is left out of the result.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from simrec.data.realism.plays import Plays
from simrec.events import DAY, HOUR, Array

Figures = dict[str, float]
Found = Iterator[tuple[str, float]]

FEWEST = 20  # cases from which a share or a quantile is taken
REGULAR = 50  # plays that a listener needs to have a rate of their own
TOP_TRACKS = 0.073
TOP_ARTISTS = 50
EARLIER_PLAYS = {0: (0, 0), 1: (1, 1), 10: (8, 12), 50: (40, 60)}


def measure(
    events: pa.Table, artists: Array | None = None, friends: sparse.csr_array | None = None
) -> Figures:
    """Every statistic that the log allows. `artists` is by track, with -1 where unknown."""
    plays = Plays(events)
    if not len(plays):
        return {}
    with np.errstate(divide="ignore", invalid="ignore"):
        found = [*_reactions(plays), *_listeners(plays), *_tracks(plays)]
        if plays.timed:
            found += [*_repeats(plays), *_days(plays)]
        if plays.clocked:
            found += [*_relistens(plays), *_sessions(plays)]
        if friends is not None:
            found += _friends(plays, artists, friends)
    return {name: float(value) for name, value in found if np.isfinite(value)}


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return known.mean(dtype=float) if len(known) >= FEWEST else np.nan


def _quantile(values: Array, share: float) -> float:
    known = values[~np.isnan(values)]
    return np.quantile(known, share) if len(known) >= FEWEST else np.nan


def _count_quantile(counts: Array, share: float) -> float:
    """A quantile of whole numbers, each spread over the unit around it so that a fit sees a slope."""
    if len(counts) < FEWEST:
        return np.nan
    values, times = np.unique(counts, return_counts=True)
    reached, wanted = np.cumsum(times), share * len(counts)
    at = np.searchsorted(reached, wanted)
    return values[at] + 0.5 - (reached[at] - wanted) / times[at]


def _reactions(plays: Plays) -> Found:
    yield "likes_per_100", 100 * plays.likes / len(plays)
    yield "dislikes_per_100", 100 * plays.dislikes / len(plays)
    yield "recommended_share", 1 - _mean(plays.organic)
    yield "half_played", _mean(plays.half)
    yield "half_played_recommended", _mean(plays.half[plays.organic == 0])
    yield "half_played_organic", _mean(plays.half[plays.organic == 1])
    yield "quick_skips", _mean(plays.quick)
    yield "full_plays", _mean(plays.full)


def _listeners(plays: Plays) -> Found:
    counts = np.bincount(plays.listener)
    counts = counts[counts > 0]
    yield "listens_p90_over_median", _quantile(counts, 0.9) / _quantile(counts, 0.5)
    for name, flags in (("listener_skip_rate", 1 - plays.heard), ("listener_organic", plays.organic)):
        known = ~np.isnan(flags)
        cases = np.bincount(plays.listener, known)
        rates = (np.bincount(plays.listener, np.where(known, flags, 0)) / cases)[cases >= REGULAR]
        if len(rates) >= FEWEST:
            yield f"{name}_mean", rates.mean()
            yield f"{name}_sd", rates.std()


def _tracks(plays: Plays) -> Found:
    counts = np.bincount(plays.track)
    ranked = np.sort(counts[counts > 0])[::-1]
    if len(ranked) >= FEWEST:
        yield "top_tracks_share", ranked[: round(TOP_TRACKS * len(ranked))].sum() / len(plays)
    seconds, known = np.full(len(counts), np.nan), ~np.isnan(plays.duration)
    seconds[plays.track[known]] = plays.duration[known]
    for name, share in (("p10", 0.1), ("median", 0.5), ("p90", 0.9)):
        yield f"track_seconds_{name}", _quantile(seconds, share)


def _repeats(plays: Plays) -> Found:
    earlier = plays.repeats[0]
    yield "repeat_share", _mean(earlier > 0)
    yield "half_played_first", _mean(plays.half[(plays.organic == 0) & (earlier == 0)])
    yield "half_played_repeat", _mean(plays.half[(plays.organic == 0) & (earlier > 0)])
    heard = {n: _mean(plays.heard[(earlier >= a) & (earlier <= b)]) for n, (a, b) in EARLIER_PLAYS.items()}
    yield from ((f"heard_after_{n}", share) for n, share in heard.items())
    yield "liking_rise", heard[10] / heard[1]
    yield "liking_fall", heard[50] / heard[10]


def _relistens(plays: Plays) -> Found:
    hours = plays.repeats[1]
    yield "relisten_hours_median", _quantile(hours, 0.5)
    edges = np.geomspace(1, 168, 13)
    counts = np.histogram(hours[~np.isnan(hours)], edges)[0]
    if counts.min() >= FEWEST:
        yield "relisten_slope", np.polyfit(np.log(edges[:-1]), np.log(counts / np.diff(edges)), 1)[0]


def _sessions(plays: Plays) -> Found:
    ends, lengths, gaps = plays.ends_session, plays.session_lengths, plays.session_gaps
    yield "session_median", _count_quantile(lengths, 0.5)
    yield "session_mean", _mean(lengths)
    yield "session_p90", _count_quantile(lengths, 0.9)
    yield "gap_hours_p25", _quantile(gaps, 0.25)
    yield "gap_hours_median", _quantile(gaps, 0.5)
    yield "back_within_a_day", _mean(gaps <= 24)
    yield "stop_after_quick_skip", _mean(ends[plays.quick == 1])
    yield "stop_after_late_skip", _mean(ends[(plays.quick == 0) & (plays.full == 0)])
    yield "stop_after_full_play", _mean(ends[plays.full == 1])
    session = np.cumsum(ends) - ends
    for name, lag in (("skip_correlation", 1), ("skip_correlation_lag_5", 5)):
        one, other = plays.half[:-lag], plays.half[lag:]
        pairs = (session[:-lag] == session[lag:]) & ~np.isnan(one + other)
        if pairs.sum() >= FEWEST:
            yield name, np.corrcoef(one[pairs], other[pairs])[0, 1]


def _days(plays: Plays) -> Found:
    day = np.floor(plays.time / DAY)
    new_listener = np.diff(plays.listener, prepend=-1) != 0
    active_days = (new_listener | (np.diff(day, prepend=day[0]) != 0)).sum()
    yield "listens_per_active_day", len(plays) / active_days
    if np.ptp(day):
        yield "active_share", active_days / new_listener.sum() / (np.ptp(day) + 1)
    by_hour = np.bincount(((plays.time - day * DAY) / HOUR).astype(int), minlength=24)
    if by_hour.min() >= FEWEST:
        yield "busiest_over_quietest_hour", by_hour.max() / by_hour.min()


def _friends(plays: Plays, artists: Array | None, friends: sparse.csr_array) -> Found:
    degree = np.diff(friends.indptr)
    # A list of friendships says nothing of people who are in none, so only those with a friend count.
    yield "friends_median", _count_quantile(degree[degree > 0], 0.5)
    yield "friends_mean", _mean(degree[degree > 0])
    if artists is None or not (known := artists[plays.track] >= 0).any():
        return
    cells = plays.listener[known], artists[plays.track[known]]
    counts = sparse.csr_array((np.ones(known.sum()), cells), shape=(len(degree), artists.max() + 1))
    rows = np.repeat(np.arange(len(degree)), np.diff(counts.indptr))
    order = np.lexsort((-counts.data, rows))
    counts.data[order] = np.arange(len(order)) - counts.indptr[rows] < TOP_ARTISTS
    counts.eliminate_zeros()
    sizes, rng = np.diff(counts.indptr), np.random.default_rng(0)
    one, other = friends.nonzero()
    one, other = (side[(sizes[one] > 0) & (sizes[other] > 0)] for side in (one, other))
    anyone = rng.choice(np.flatnonzero(sizes), (2, len(one)))
    pairs = {"friends": (one, other), "shuffled": (one, rng.permutation(other)), "anyone": tuple(anyone)}
    for name, (a, b) in pairs.items():
        shared = counts[a].multiply(counts[b]).sum(axis=1)
        yield f"overlap_{name}", _mean((shared / (sizes[a] + sizes[b] - shared))[a != b])
