"""Features of the listener's past with a candidate, its artist, its genre and its style.

Each is worked out from the events before its query alone. As a row of events is read, they go into two
bags: one with a place for each distinct track, and one with a place for each play of this session.
"""

import math

import numpy as np
import torch

from simrec import DAY, HOUR, Array, Events

from .compiled import compiled, inlined
from .context import CONTEXT, first_real
from .counters import COUNTERS
from .tracks import STYLE, Tracks
from .windows import Windows

# Rows of a bag. The first STYLE hold each place's style. Ids are exact in float32 up to 16 million.
TRACK, ARTIST, GENRE, PLAYS, PICKS, SURPRISE, LIKES, ROWS = range(STYLE, STYLE + 8)
STRIDE = 16  # places weighed at a time; those past the end of a bag weigh nothing
# Columns of the record of one distinct track.
N, PICKED, FOUND, TOTAL, LAST, LIKED, HEARD_AT = range(7)

LIKENESSES = 5  # the same artist, the same genre, and a style that is close, similar or at any angle
PER_BAG = 4 * LIKENESSES
OWN_PAST = slice(2 * PER_BAG, 2 * PER_BAG + 12)  # with the track itself; the first is 1 if it was heard
PAIR = OWN_PAST.stop + 2
FEATURES = CONTEXT + PAIR + COUNTERS + 1
ZERO, ONE, FOUR = np.array([0, 1, 4], np.float32)


Sums = tuple[float, float, float, float]


@inlined
def _put(bag: Array, place: int, track: int, facts: Array) -> None:
    if place % STRIDE == 0:
        for row in range(PLAYS, ROWS):
            for later in range(STRIDE):
                bag[row, place + later] = 0
    for row in range(PLAYS):
        bag[row, place] = facts[track, row]


@inlined
def _add(sums: Sums, weight: float, bag: Array, at: int) -> Sums:
    return (
        sums[0] + abs(weight) * bag[PLAYS, at],
        sums[1] + weight * bag[PICKS, at],
        sums[2] + weight * bag[SURPRISE, at],
        sums[3] + weight * bag[LIKES, at],
    )


@compiled
def _weigh(bag: Array, size: int, totals: Array, it: Array, out: Array) -> None:
    """For each kind of likeness to the track `it`: how much was played and picked, and how it went."""
    artist = genre = close = similar = any_angle = (ZERO, ZERO, ZERO, ZERO)
    for at in range(-(-size // STRIDE) * STRIDE):
        cosine = ZERO
        for d in range(STYLE):
            cosine += it[d] * bag[d, at]
        other = ONE if bag[TRACK, at] != it[TRACK] else ZERO
        same_artist, same_genre = bag[ARTIST, at] == it[ARTIST], bag[GENRE, at] == it[GENRE]
        cosine *= other
        cube = max(cosine, ZERO) * cosine * cosine
        artist = _add(artist, other if same_artist else ZERO, bag, at)
        genre = _add(genre, other if same_genre else ZERO, bag, at)
        close, similar = _add(close, cube * cube * cube, bag, at), _add(similar, cube, bag, at)
        any_angle = _add(any_angle, cosine, bag, at)
    per_play, per_pick, per_like = 4 / (totals[0] + 3), 9 / (totals[1] + 1), 4 / (totals[2] + 2)
    for kind, (n, picked, better, liked) in enumerate((artist, genre, close, similar, any_angle)):
        root = math.sqrt(n)
        out[4 * kind] = root * math.sqrt(np.float32(per_play))
        out[4 * kind + 1] = math.copysign(math.sqrt(abs(picked) * np.float32(per_pick)), picked)
        out[4 * kind + 2] = better / (n + FOUR) * (3 + 1.5 * math.sqrt(root))
        out[4 * kind + 3] = math.copysign(math.sqrt(abs(liked) * np.float32(per_like)), liked)


@compiled
def _own_past(record: Array, time: float, all_picks: float, out: Array) -> None:
    n, hours = record[N], (time - record[HEARD_AT]) / HOUR
    out[0], out[1], out[2] = 1, 2 * n / (n + 5), 3 * n / (n + 40)
    out[3], out[4] = math.log(1 + record[PICKED]) / 2, 5 * math.sqrt(record[PICKED] / (all_picks + 10))
    out[5], out[6], out[7], out[8] = record[FOUND], 3 * record[TOTAL] / (n + 3), record[LAST], record[LIKED]
    out[9], out[10], out[11] = 2 * math.exp(-hours / 6), 2 * math.exp(-hours / 24), math.exp(-hours / 120)


@compiled
def _pairs(
    events: Events,
    surprise: Array,
    opens: Array,
    candidates: Array,
    facts: Array,
    released: Array,
    scratch: tuple[Array, Array, Array, Array],
    likenesses: bool,
    out: Array,
) -> None:
    length, first = events.shape[1], events.shape[1] - candidates.shape[1]
    bags, totals, records, place_of = scratch  # places count from 1
    for b in range(len(events)):
        distinct = in_session = totals[:] = 0
        since = first  # the session of the first query opens here, and earlier ones need no bag
        while since > 0 and not opens[b, since]:
            since -= 1
        for at in range(first_real(events[b]), length):
            event = events[b, at]
            if opens[b, at]:
                totals[1, 0] = totals[1, 1] = totals[1, 2] = in_session = 0
            for c in range(candidates.shape[2] if at >= first else 0):
                track, into = candidates[b, at - first, c], out[b, at - first, c]
                if track < 0:
                    continue
                if likenesses:
                    _weigh(bags[0], distinct, totals[0], facts[track], into)
                    _weigh(bags[1], in_session, totals[1], facts[track], into[PER_BAG:])
                if place_of[track]:
                    _own_past(records[place_of[track] - 1], event.time, totals[0, 1], into[2 * PER_BAG :])
                into[PAIR - 2] = math.exp(-max(event.time - released[track], 0.0) / (14 * DAY))
                for place in range(max(in_session - 8, 0), in_session):
                    into[PAIR - 1] += (bags[1, ARTIST, place] == facts[track, ARTIST]) / 2
            if event.track < 0:
                continue
            if not place_of[event.track]:
                _put(bags[0], distinct, event.track, facts)
                for column in range(HEARD_AT):
                    records[distinct, column] = event.organic if column == FOUND else 0
                distinct += 1
                place_of[event.track] = distinct
            if at >= since:
                _put(bags[1], in_session, event.track, facts)
            record = records[place_of[event.track] - 1]
            record[N] += 1
            record[PICKED] += event.organic
            record[TOTAL] += surprise[b, at]
            record[LIKED] += event.like - event.dislike
            record[LAST], record[HEARD_AT] = surprise[b, at], event.time
            fading = 1 / math.sqrt(record[N])
            for bag in range(1 + (at >= since)):
                # Repeats of a track say less and less about others, and picking a hit says little.
                place, weight = (in_session, 1.0) if bag else (place_of[event.track] - 1, fading)
                pick = event.organic * facts[event.track, PLAYS] * weight * fading
                bags[bag, PLAYS, place] += weight
                bags[bag, PICKS, place] += pick
                bags[bag, SURPRISE, place] += weight * surprise[b, at]
                bags[bag, LIKES, place] += event.like
                totals[bag, 0] += weight
                totals[bag, 1] += pick
                totals[bag, 2] += event.like
            in_session += 1
        for place in range(distinct):
            place_of[int(bags[0, TRACK, place])] = 0


def pair_features(windows: Windows, candidates: Array, tracks: Tracks, likenesses: bool = True) -> Array:
    """[batch, queries, n, PAIR] for `candidates` [batch, queries, n]. The likenesses cost the most."""
    out, behaviour = np.zeros((*candidates.shape, PAIR), np.float32), windows.behaviour
    ids = np.ascontiguousarray(candidates, np.int64)
    # An odd number of strides keeps the rows of a bag from competing for the same lines of the cache.
    places = ((windows.events.shape[1] // STRIDE + 1) | 1) * STRIDE
    bags, totals = np.zeros((2, ROWS, places), np.float32), np.zeros((2, 3))
    scratch = bags, totals, np.empty((places, HEARD_AT + 1)), np.zeros(len(tracks) + 1, np.int32)
    known = tracks.identity, tracks.released
    _pairs(windows.events, behaviour.surprise, behaviour.opens, ids, *known, scratch, likenesses, out)
    return out


def candidate_features(windows: Windows, candidates: Array, tracks: Tracks, pairs: bool) -> torch.Tensor:
    """[batch, queries, n, FEATURES]: the context, the pair features or zeros, the counters and the length."""
    shape = candidates.shape
    pair = pair_features(windows, candidates, tracks) if pairs else np.zeros((*shape, PAIR), np.float32)
    context = tracks.tensor(windows.behaviour.context)[:, :, None].expand(*shape, CONTEXT)
    counters, length = tracks.look_up(candidates, tracks.counters(windows.fold), tracks.facts[:, -1:])
    return torch.cat([context, tracks.tensor(pair), counters, length], -1)
