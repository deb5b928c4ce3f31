"""What listening looks like, measured from the event table. Real and simulated logs both come through here.

A statistic that needs a column the log lacks, or that has too few cases, is left out of the result.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse, stats

from simrec.data.realism.plays import Plays
from simrec.events import DAY, HOUR, Array

Figures = dict[str, float]
Found = Iterator[tuple[str, float]]

FEWEST = 20  # cases from which a share or a quantile is taken
REGULAR = 50  # plays that a listener needs to have a rate of their own
TOP_TRACKS = 0.073
TOP_ARTISTS = 50
EARLIER_PLAYS = {0: (0, 0), 1: (1, 1), 10: (8, 12), 50: (40, 60)}
REPEAT_WINDOWS = (1, 10, 50, 1024)  # plays back
SKIP_LAGS = {"skip_correlation": 1, **{f"skip_correlation_lag_{lag}": lag for lag in (2, 3, 5)}}


def measure(
    events: pa.Table, artists: Array | None = None, friends: sparse.csr_array | None = None
) -> Figures:
    """Return every statistic that the log allows. `artists` is by track, with -1 where unknown."""
    plays = Plays(events)
    if not len(plays):
        return {}
    parts = [_reactions(plays), _listeners(plays), _tracks(plays)]
    if plays.timed:
        parts += [_repeats(plays), _liking_over_repeats(plays), _days(plays)]
    if plays.clocked:
        parts += [_relistens(plays), _sessions(plays), _skip_memory(plays)]
    if friends is not None:
        parts.append(_friends(plays, artists, friends))
    with np.errstate(divide="ignore", invalid="ignore"):
        return {name: float(value) for part in parts for name, value in part if np.isfinite(value)}


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return known.mean(dtype=float) if len(known) >= FEWEST else np.nan


def _quantile(values: Array, share: float) -> float:
    known = values[~np.isnan(values)]
    return np.quantile(known, share) if len(known) >= FEWEST else np.nan


def _count_quantile(counts: Array, share: float) -> float:
    """Return a quantile of whole numbers, each spread over the unit around it so that a fit sees a slope."""
    if len(counts) < FEWEST:
        return np.nan
    values, times = np.unique(counts, return_counts=True)
    reached = np.cumsum(times)
    wanted = share * len(counts)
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
    for name, flags in {"listener_skip_rate": 1 - plays.heard, "listener_organic": plays.organic}.items():
        cases = np.bincount(plays.listener, ~np.isnan(flags))
        totals = np.bincount(plays.listener, np.nan_to_num(flags))
        rates = (totals / cases)[cases >= REGULAR]
        if len(rates) >= FEWEST:
            yield f"{name}_mean", rates.mean()
            yield f"{name}_sd", rates.std()


def _tracks(plays: Plays) -> Found:
    counts = np.bincount(plays.track)
    ranked = np.sort(counts[counts > 0])[::-1]
    if len(ranked) >= FEWEST:
        top = ranked[: round(TOP_TRACKS * len(ranked))]
        yield "top_tracks_share", top.sum() / len(plays)
    seconds = np.full(len(counts), np.nan)
    known = ~np.isnan(plays.duration)
    seconds[plays.track[known]] = plays.duration[known]
    for name, share in {"p10": 0.1, "median": 0.5, "p90": 0.9}.items():
        yield f"track_seconds_{name}", _quantile(seconds, share)


def _repeats(plays: Plays) -> Found:
    is_first = plays.repeats.earlier == 0
    recommended = plays.organic == 0
    yield "repeat_share", _mean(~is_first)
    for window in REPEAT_WINDOWS:
        yield f"repeat_last_{window}", _mean(plays.repeats.plays_back <= window)
    yield "first_listens_recommended", _mean(is_first[recommended])
    yield "first_listens_organic", _mean(is_first[plays.organic == 1])
    distinct = np.bincount(plays.listener[is_first])
    yield "distinct_tracks_per_listener", _mean(distinct[distinct > 0])
    yield "half_played_first", _mean(plays.half[recommended & is_first])
    yield "half_played_repeat", _mean(plays.half[recommended & ~is_first])


def _liking_over_repeats(plays: Plays) -> Found:
    earlier = plays.repeats.earlier
    heard = {}
    for count, (fewest, most) in EARLIER_PLAYS.items():
        heard[count] = _mean(plays.heard[(earlier >= fewest) & (earlier <= most)])
        yield f"heard_after_{count}", heard[count]
    yield "liking_rise", heard[10] / heard[1]
    yield "liking_fall", heard[50] / heard[10]


def _relistens(plays: Plays) -> Found:
    hours = plays.repeats.hours
    yield "relisten_hours_median", _quantile(hours, 0.5)
    edges = np.geomspace(1, 168, 13)
    counts, _ = np.histogram(hours[~np.isnan(hours)], edges)
    if counts.min() >= FEWEST:
        density = counts / np.diff(edges)
        slope, _ = np.polyfit(np.log(edges[:-1]), np.log(density), 1)
        yield "relisten_slope", slope


def _sessions(plays: Plays) -> Found:
    lengths = plays.session_lengths
    yield "session_median", _count_quantile(lengths, 0.5)
    yield "session_mean", _mean(lengths)
    yield "session_p90", _count_quantile(lengths, 0.9)
    gaps = plays.session_gaps
    yield "gap_hours_p25", _quantile(gaps, 0.25)
    yield "gap_hours_median", _quantile(gaps, 0.5)
    yield "back_within_an_hour", _mean(gaps <= 1)
    yield "back_within_a_day", _mean(gaps <= 24)
    ends = plays.ends_session
    yield "stop_after_quick_skip", _mean(ends[plays.quick == 1])
    yield "stop_after_late_skip", _mean(ends[(plays.quick == 0) & (plays.full == 0)])
    yield "stop_after_full_play", _mean(ends[plays.full == 1])


def _skip_memory(plays: Plays) -> Found:
    session = np.cumsum(plays.ends_session) - plays.ends_session
    for name, lag in SKIP_LAGS.items():
        earlier = plays.half[:-lag]
        later = plays.half[lag:]
        pairs = (session[:-lag] == session[lag:]) & ~np.isnan(earlier + later)
        if pairs.sum() >= FEWEST:
            yield name, np.corrcoef(earlier[pairs], later[pairs])[0, 1]


def _days(plays: Plays) -> Found:
    day = np.floor(plays.time / DAY)
    new_listener = np.diff(plays.listener, prepend=-1) != 0
    new_day = np.diff(day, prepend=day[0]) != 0
    active_days = (new_listener | new_day).sum()
    yield "listens_per_active_day", len(plays) / active_days
    days = np.ptp(day) + 1
    if days > 1:
        yield "active_share", active_days / new_listener.sum() / days
    hour = ((plays.time - day * DAY) / HOUR).astype(int)
    by_hour = np.bincount(hour, minlength=24)
    if by_hour.min() >= FEWEST:
        yield "busiest_over_quietest_hour", by_hour.max() / by_hour.min()


def _top_artists(plays: Plays, artists: Array, listeners: int) -> sparse.csr_array:
    """Return a matrix [listeners, artists] with a 1 for each of a listener's most played artists."""
    artist = artists[plays.track]
    known = artist >= 0
    cells = (plays.listener[known], artist[known])
    counts = sparse.csr_array((np.ones(known.sum()), cells), shape=(listeners, max(artists.max() + 1, 1)))
    rows = np.repeat(np.arange(listeners), np.diff(counts.indptr))
    order = np.lexsort((-counts.data, rows))
    rank = np.arange(len(order)) - counts.indptr[rows]
    counts.data[order] = rank < TOP_ARTISTS
    counts.eliminate_zeros()
    return counts


def _friends(plays: Plays, artists: Array | None, friends: sparse.csr_array) -> Found:
    degree = np.diff(friends.indptr)
    # A list of friendships says nothing of people who are in none, so only those with a friend count.
    yield "friends_median", _count_quantile(degree[degree > 0], 0.5)
    yield "friends_mean", _mean(degree[degree > 0])
    if artists is None:
        return
    top = _top_artists(plays, artists, listeners=len(degree))
    sizes = np.diff(top.indptr)
    counted = (sizes > 0) & (degree > 0)
    if counted.sum() < FEWEST:
        return
    other_fans = (top @ (top.sum(axis=0) - 1) / sizes)[counted]
    if np.ptp(other_fans) and np.ptp(degree[counted]):
        yield "friends_and_fame_correlation", stats.spearmanr(degree[counted], other_fans).statistic

    one, other = friends.nonzero()
    both_listen = counted[one] & counted[other]
    one = one[both_listen]
    other = other[both_listen]
    rng = np.random.default_rng(0)
    anyone = rng.choice(np.flatnonzero(sizes), (2, len(one)))
    pairs = {"friends": (one, other), "shuffled": (one, rng.permutation(other)), "anyone": tuple(anyone)}
    for name, (first, second) in pairs.items():
        shared = top[first].multiply(top[second]).sum(axis=1)
        jaccard = shared / (sizes[first] + sizes[second] - shared)
        yield f"overlap_{name}", _mean(jaccard[first != second])
