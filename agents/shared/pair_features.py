"""Features of the listener's past with a candidate, its artist, its genre and its style.

Each is worked out from the events before its query alone. As a row of events is read, they go into two
bags: one with a slot for each distinct track, and one with a slot for each play of this session.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simrec import DAY, HOUR, Array, Events
from simrec.kernels.compiled import Record, entry, inlined

from .context import first_real
from .counters import FORGOTTEN
from .records import as_floats, column_names, layout
from .tracks import Tracks
from .windows import FOLDS, Windows

# How much the listener has played, picked and liked some tracks, and how those plays went.
AFFINITY = layout("plays", "picks", "surprise", "likes")
# That, for the tracks that are like the candidate in each of five ways. The last three are of style.
LIKENESSES = layout(*((name, AFFINITY) for name in ("artist", "genre", "close", "similar", "any_angle")))
# The listener's past with the candidate itself. All are 0 if they have not heard it.
OWN_PAST = layout(
    "heard",
    "some_plays",
    "many_plays",
    "picks",
    "share_of_picks",
    "found",  # whether the first play was their own pick
    "mean_surprise",
    "last_surprise",
    "net_likes",
    "within_hours",
    "within_a_day",
    "within_days",
)
# How new the candidate is, and how much its artist was played late in this session. An agent can't know over
# what span either matters, so each comes at several scales.
FRESHNESS = layout("day", "week", "month")
ARTIST_LATELY = layout("of_3_plays", "of_10_plays", "of_30_plays")
PAIR = layout(
    ("history", LIKENESSES),
    ("session", LIKENESSES),
    ("own_past", OWN_PAST),
    ("freshness", FRESHNESS),
    ("artist_lately", ARTIST_LATELY),
)
PAIR_NAMES = column_names(PAIR)
OWN_PAST_NAMES = column_names(OWN_PAST)

# A bag is an array [rows, slots], so that a loop over slots runs on vector units. The rows from
# FIRST_STYLE_ROW on hold each slot's style.
TRACK, ARTIST, GENRE, PLAYS, PICKS, SURPRISE, LIKES, FIRST_STYLE_ROW = range(8)
STRIDE = 16  # slots weighed at a time; those past the end of a bag weigh nothing
ZERO, ONE, FOUR = np.array([0, 1, 4], np.float32)  # plain numbers would widen the sums to float64

BAG_TOTALS = np.dtype([(name, np.float64) for name in ("plays", "picks", "likes")], align=True)
_TALLIES = ("plays", "picks", "found", "surprise", "last_surprise", "net_likes", "last_time")
TRACK_TALLY = np.dtype([(name, np.float64) for name in _TALLIES], align=True)

Sums = tuple[float, float, float, float]  # in the order of AFFINITY


class Scratch(NamedTuple):
    """What has been read so far of one row of events."""

    history_bag: Array
    session_bag: Array
    totals: Array  # of each of the two bags
    tallies: Array  # of the track in each slot of the history's bag
    slot_of: Array  # [tracks + 1]: one more than the track's slot in the history's bag, or 0


@inlined(reorder_sums=True)
def _open_slot(bag: Array, slot: int, profile: Record) -> None:
    """Put a track in the next free slot, and clear the weights of each stride as it is reached."""
    if slot % STRIDE == 0:
        for row in range(PLAYS, FIRST_STYLE_ROW):
            for later in range(STRIDE):
                bag[row, slot + later] = 0
    bag[TRACK, slot] = profile.track
    bag[ARTIST, slot] = profile.artist
    bag[GENRE, slot] = profile.genre
    for axis in range(len(profile.style)):
        bag[FIRST_STYLE_ROW + axis, slot] = profile.style[axis]


@inlined(reorder_sums=True)
def _add_play(
    bag: Array, totals: Record, slot: int, weight: float, pick: float, surprise: float, like: bool
) -> None:
    bag[PLAYS, slot] += weight
    bag[PICKS, slot] += pick
    bag[SURPRISE, slot] += weight * surprise
    bag[LIKES, slot] += like
    totals.plays += weight
    totals.picks += pick
    totals.likes += like


@inlined(reorder_sums=True)
def _clear_totals(totals: Record) -> None:
    totals.plays = totals.picks = totals.likes = 0


@inlined(reorder_sums=True)
def _start_tally(tally: Record, event: Record) -> None:
    tally.plays = tally.picks = tally.surprise = tally.net_likes = 0
    tally.found = event.organic


@inlined(reorder_sums=True)
def _add_to_tally(tally: Record, event: Record, surprise: float) -> None:
    tally.plays += 1
    tally.picks += event.organic
    tally.surprise += surprise
    tally.last_surprise = surprise
    tally.net_likes += event.like - event.dislike
    tally.last_time = event.time


@inlined(reorder_sums=True)
def _with_slot(sums: Sums, likeness: float, bag: Array, slot: int) -> Sums:
    plays, picks, surprise, likes = sums
    plays += abs(likeness) * bag[PLAYS, slot]
    picks += likeness * bag[PICKS, slot]
    surprise += likeness * bag[SURPRISE, slot]
    likes += likeness * bag[LIKES, slot]
    return plays, picks, surprise, likes


@inlined(reorder_sums=True)
def _signed_root(value: float, scale: Any) -> float:
    return math.copysign(math.sqrt(abs(value) * scale), value)


@inlined(reorder_sums=True)
def _describe_affinity(sums: Sums, totals: Record, affinity: Record) -> None:
    """Scale the sums by how much the listener plays, picks and likes at all."""
    plays, picks, surprise, likes = sums
    per_play = np.float32(4 / (totals.plays + 3))
    per_pick = np.float32(9 / (totals.picks + 1))
    per_like = np.float32(4 / (totals.likes + 2))
    root = math.sqrt(plays)
    affinity.plays = root * math.sqrt(per_play)
    affinity.picks = _signed_root(picks, per_pick)
    affinity.surprise = surprise / (plays + FOUR) * (3 + 1.5 * math.sqrt(root))
    affinity.likes = _signed_root(likes, per_like)


@entry(reorder_sums=True)
def _weigh_bag(bag: Array, size: int, totals: Record, candidate: Record, likenesses: Record) -> None:
    """Sum the first `size` slots of a bag by each kind of likeness to the candidate, itself left out."""
    artist = genre = close = similar = any_angle = (ZERO, ZERO, ZERO, ZERO)
    strides = -(-size // STRIDE)
    style = candidate.style
    for slot in range(strides * STRIDE):
        cosine = ZERO
        for axis in range(len(style)):
            cosine += style[axis] * bag[FIRST_STYLE_ROW + axis, slot]
        other = ONE if bag[TRACK, slot] != candidate.track else ZERO
        same_artist = other if bag[ARTIST, slot] == candidate.artist else ZERO
        same_genre = other if bag[GENRE, slot] == candidate.genre else ZERO
        cosine *= other
        cube = max(cosine, ZERO) * cosine * cosine
        artist = _with_slot(artist, same_artist, bag, slot)
        genre = _with_slot(genre, same_genre, bag, slot)
        close = _with_slot(close, cube * cube * cube, bag, slot)
        similar = _with_slot(similar, cube, bag, slot)
        any_angle = _with_slot(any_angle, cosine, bag, slot)
    _describe_affinity(artist, totals, likenesses.artist)
    _describe_affinity(genre, totals, likenesses.genre)
    _describe_affinity(close, totals, likenesses.close)
    _describe_affinity(similar, totals, likenesses.similar)
    _describe_affinity(any_angle, totals, likenesses.any_angle)


@entry(reorder_sums=True)
def _describe_own_past(tally: Record, time: float, all_picks: float, past: Record) -> None:
    plays = tally.plays
    hours = (time - tally.last_time) / HOUR
    past.heard = 1
    past.some_plays = 2 * plays / (plays + 5)
    past.many_plays = 3 * plays / (plays + 40)
    past.picks = math.log(1 + tally.picks) / 2
    past.share_of_picks = 5 * math.sqrt(tally.picks / (all_picks + 10))
    past.found = tally.found
    past.mean_surprise = 3 * tally.surprise / (plays + 3)
    past.last_surprise = tally.last_surprise
    past.net_likes = tally.net_likes
    past.within_hours = 2 * math.exp(-hours / 6)
    past.within_a_day = 2 * math.exp(-hours / 24)
    past.within_days = math.exp(-hours / 120)


@inlined(reorder_sums=True)
def _fade(half_lives: float) -> float:
    return np.exp2(-np.float32(half_lives)) if half_lives < FORGOTTEN else ZERO


@inlined(reorder_sums=True)
def _describe_freshness(days: float, freshness: Record) -> None:
    freshness.day = _fade(days)
    freshness.week = _fade(days / 7)
    freshness.month = _fade(days / 30)


@inlined(reorder_sums=True)
def _artist_in_last(plays: int, session_bag: Array, size: int, artist: float) -> float:
    """Return how many of the session's last `plays` were by the artist, over the root of `plays`."""
    count = 0
    for slot in range(max(size - plays, 0), size):
        count += session_bag[ARTIST, slot] == artist
    return count / math.sqrt(plays)


@inlined(reorder_sums=True)
def _describe_artist_lately(session_bag: Array, size: int, artist: float, lately: Record) -> None:
    lately.of_3_plays = _artist_in_last(3, session_bag, size, artist)
    lately.of_10_plays = _artist_in_last(10, session_bag, size, artist)
    lately.of_30_plays = _artist_in_last(30, session_bag, size, artist)


@inlined(reorder_sums=True)
def _session_start(opens_session: Array, at: int) -> int:
    while at > 0 and not opens_session[at]:
        at -= 1
    return at


@entry(reorder_sums=True)
def _describe_pairs(
    events: Events,
    surprises: Array,
    opens_session: Array,
    candidates: Array,
    profiles: Array,
    rarity: Array,
    released: Array,
    scratch: Scratch,
    likenesses: bool,
    pairs: Array,
) -> None:
    """Read each row of events in order. At a query, describe its candidates before taking in its play."""
    history_bag, session_bag, totals, tallies, slot_of = scratch
    history_totals = totals[0]
    session_totals = totals[1]
    first_query = events.shape[1] - candidates.shape[1]
    for row in range(len(events)):
        distinct = in_session = 0
        _clear_totals(history_totals)
        _clear_totals(session_totals)
        # Sessions before that of the first query need no bag.
        first_bagged = _session_start(opens_session[row], first_query)
        for at in range(first_real(events[row]), events.shape[1]):
            event = events[row, at]
            if opens_session[row, at]:
                in_session = 0
                _clear_totals(session_totals)

            query = at - first_query
            for place in range(candidates.shape[2] if query >= 0 else 0):
                track = candidates[row, query, place]
                if track < 0:
                    continue
                pair = pairs[row, query, place]
                candidate = profiles[track]
                if likenesses:
                    _weigh_bag(history_bag, distinct, history_totals, candidate, pair.history)
                    _weigh_bag(session_bag, in_session, session_totals, candidate, pair.session)
                if slot_of[track]:
                    tally = tallies[slot_of[track] - 1]
                    _describe_own_past(tally, event.time, history_totals.picks, pair.own_past)
                age = max(event.time - released[track], 0.0)
                _describe_freshness(age / DAY, pair.freshness)
                _describe_artist_lately(session_bag, in_session, candidate.artist, pair.artist_lately)
            if event.track < 0:
                continue

            profile = profiles[event.track]
            surprise = surprises[row, at]
            if not slot_of[event.track]:
                _open_slot(history_bag, distinct, profile)
                _start_tally(tallies[distinct], event)
                distinct += 1
                slot_of[event.track] = distinct
            slot = slot_of[event.track] - 1
            _add_to_tally(tallies[slot], event, surprise)
            # Repeats of a track say less and less about others, and picking a hit says little.
            fading = 1 / math.sqrt(tallies[slot].plays)
            pick = event.organic * rarity[event.track, event.listener % FOLDS]
            faded_pick = pick * (fading * fading)
            _add_play(history_bag, history_totals, slot, fading, faded_pick, surprise, event.like)
            if at >= first_bagged:
                _open_slot(session_bag, in_session, profile)
                _add_play(session_bag, session_totals, in_session, 1.0, pick * fading, surprise, event.like)
            in_session += 1
        for slot in range(distinct):
            slot_of[int(history_bag[TRACK, slot])] = 0


def _pairs(windows: Windows, candidates: Array, tracks: Tracks, likenesses: bool) -> Array:
    # An odd number of strides keeps the rows of a bag from competing for the same lines of the cache.
    strides = (windows.events.shape[1] // STRIDE + 1) | 1
    slots = strides * STRIDE
    rows = FIRST_STYLE_ROW + tracks.profiles["style"].shape[1]
    history_bag, session_bag = np.zeros((2, rows, slots), np.float32)
    scratch = Scratch(
        history_bag=history_bag,
        session_bag=session_bag,
        totals=np.zeros(2, BAG_TOTALS),
        tallies=np.empty(slots, TRACK_TALLY),
        slot_of=tracks.scratch,
    )
    pairs = np.zeros(candidates.shape, PAIR)
    _describe_pairs(
        events=windows.events,
        surprises=windows.behaviour.surprise,
        opens_session=windows.behaviour.opens_session,
        candidates=np.ascontiguousarray(candidates, np.int64),
        profiles=tracks.profiles,
        rarity=tracks.rarity,
        released=tracks.released,
        scratch=scratch,
        likenesses=likenesses,
        pairs=pairs,
    )
    return pairs


def pair_features(windows: Windows, candidates: Array, tracks: Tracks) -> Array:
    """Return the columns of `PAIR` [batch, queries, n, columns] for `candidates` [batch, queries, n]."""
    return as_floats(_pairs(windows, candidates, tracks, likenesses=True))


def own_past_features(windows: Windows, candidates: Array, tracks: Tracks) -> Array:
    """Return only the columns of `OWN_PAST`, which cost far less than the likenesses."""
    pairs = _pairs(windows, candidates, tracks, likenesses=False)
    return as_floats(pairs["own_past"])
