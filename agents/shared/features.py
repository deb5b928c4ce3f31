"""Features of a query's context, and of the listener's past with a candidate, its artist and its style.

Each is worked out from the events before its query alone.
"""

import math

import numba
import numpy as np
import torch

from simrec import DAY, HOUR, MINUTE, Array, Events

from .tracks import COUNTERS, STYLE, Tracks
from .windows import Windows

SESSION_GAP = 30 * MINUTE
CONTEXT = 12  # the first says whether the query's own play was organic
LIKENESSES = 4  # the same track, the same artist, a close style, a similar style
SIGNALS = 4  # any play, an organic one, how much better than usual it went, a like
PAIR = 2 * LIKENESSES * SIGNALS + 6
FEATURES = CONTEXT + PAIR + COUNTERS + 1

_compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@_compiled
def _starts_session(row: Events, at: int) -> bool:
    return at == 0 or row[at - 1].track < 0 or row[at].time - row[at - 1].time > SESSION_GAP


@_compiled
def _context(events: Events, good: Array, out: Array) -> None:
    first = events.shape[1] - out.shape[1]
    for b in range(len(events)):
        row, plays, successes = events[b], np.full(2, 3.0), np.full(2, 2.0)
        likes = in_session = 0.0
        last = fast = slow = 0.0
        for at in range(len(row)):
            event, mode = row[at], int(row[at].organic)
            if _starts_session(row, at):
                in_session = last = fast = 0.0
            if at >= first and not math.isnan(event.time):
                hour, into = 2 * math.pi * (event.time % DAY) / DAY, out[b, at - first]
                into[0], into[1], into[2], into[3] = mode, event.surface == 1, math.sin(hour), math.cos(hour)
                into[4], into[5] = successes[0] / plays[0] - 0.6, successes[1] / plays[1] - 0.6
                into[6], into[7], into[8] = last, fast, slow
                into[9], into[10] = math.log1p(in_session) / 3, math.log(plays.sum()) / 3 - 1.5
                into[11] = math.log((likes + 1) / (plays.sum() + 50)) / 2 + 2
            if event.track >= 0:
                last = good[b, at] - 0.6
                fast, slow = fast + 0.35 * (last - fast), slow + 0.08 * (last - slow)
                plays[mode] += 1
                successes[mode] += good[b, at]
                likes, in_session = likes + event.like, in_session + 1


@_compiled
def _signals(row: Events, good: Array, out: Array) -> None:
    plays, successes = np.full(2, 3.0), np.full(2, 2.0)
    for at in range(len(row)):
        event, mode, real = row[at], int(row[at].organic), row[at].track >= 0
        out[0, at], out[1, at], out[3, at] = real, event.organic, event.like
        out[2, at] = real * (good[at] - successes[mode] / plays[mode] - event.dislike)
        plays[mode] += real
        successes[mode] += good[at]


@_compiled
def _likeness(
    track: int, artist: int, style: Array, tracks: Array, artists: Array, styles: Array, out: Array
) -> None:
    for at in range(len(tracks)):
        cosine = np.float32(0)
        for d in range(STYLE):
            cosine += style[d] * styles[d, at]
        similar = max(cosine, np.float32(0)) ** 3
        out[0, at], out[1, at] = tracks[at] == track, artists[at] == artist
        other = np.float32(1) - out[0, at]
        out[1, at] *= other
        out[2, at], out[3, at] = other * similar**3, other * similar


@_compiled
def _weigh(likeness: Array, signals: Array, start: int, stop: int, out: Array) -> None:
    """Four features for each kind of likeness, from the events `start` to `stop`."""
    plays, organic, surprise, likes = (
        signals[0, start:stop],
        signals[1, start:stop],
        signals[2, start:stop],
        signals[3, start:stop],
    )
    for kind in range(LIKENESSES):
        like = likeness[kind, start:stop]
        n = picks = better = liked = all_plays = all_picks = np.float32(0)
        for at in range(len(like)):
            n += like[at] * plays[at]
            picks += like[at] * organic[at]
            better += like[at] * surprise[at]
            liked += like[at] * likes[at]
            all_plays += plays[at]
            all_picks += organic[at]
        # Plays of one track matter as a count, and the wider kinds as a share of the listener's plays.
        out[4 * kind] = np.sqrt(n / 4) if kind == 0 else 3 * np.sqrt(n / (all_plays + 3))
        out[4 * kind + 1] = np.sqrt(picks / 4) if kind == 0 else 3 * np.sqrt(picks / (all_picks + 3))
        out[4 * kind + 2] = 3 * better / (n + 4)
        out[4 * kind + 3] = np.sqrt(liked) if kind == 0 else 3 * np.sqrt(liked / (n + 10))


@_compiled
def _pairs(
    events: Events, good: Array, candidates: Array, artist: Array, style: Array, released: Array, out: Array
) -> None:
    length, first = events.shape[1], events.shape[1] - candidates.shape[1]
    tracks, artists = np.empty(length, np.int32), np.empty(length, np.int32)
    styles, signals = np.empty((STYLE, length), np.float32), np.empty((SIGNALS, length), np.float32)
    likeness, half = np.empty((LIKENESSES, length), np.float32), LIKENESSES * SIGNALS
    for b in range(len(events)):
        row, session = events[b], 0
        _signals(row, good[b], signals)
        for at in range(length):
            tracks[at], artists[at] = row[at].track, artist[row[at].track]
            for d in range(STYLE):
                styles[d, at] = style[row[at].track, d]
        for cut in range(length):
            session = cut if _starts_session(row, cut) else session
            for c in range(candidates.shape[2] if cut >= first and not math.isnan(row[cut].time) else 0):
                track, into = candidates[b, cut - first, c], out[b, cut - first, c]
                if track < 0:
                    continue
                _likeness(track, artist[track], style[track], tracks[:cut], artists, styles, likeness)
                _weigh(likeness, signals, 0, cut, into)
                _weigh(likeness, signals, session, cut, into[half:])
                into[-6] = 2.0 ** -(max(row[cut].time - released[track], 0.0) / (10 * DAY))
                into[-5] = likeness[1, max(session, cut - 8) : cut].sum() / 2
                if into[0] > 0:
                    at = cut - 1
                    while tracks[at] != track:
                        at -= 1
                    hours = (row[cut].time - row[at].time) / HOUR
                    into[-4], into[-3], into[-2], into[-1] = (
                        1,
                        signals[2, at],
                        2 ** -(hours / 6),
                        2 ** -(hours / 48),
                    )


def context_features(windows: Windows, tracks: Tracks) -> torch.Tensor:
    """[batch, queries, CONTEXT]"""
    out = np.zeros((len(windows.events), windows.queries, CONTEXT), np.float32)
    _context(windows.events, windows.enjoyed, out)
    return tracks.tensor(out)


def candidate_features(windows: Windows, candidates: Array, tracks: Tracks, pairs: bool) -> torch.Tensor:
    """[batch, queries, n, FEATURES] for `candidates` [batch, queries, n]. Without `pairs`, those are zeros."""
    candidates = np.ascontiguousarray(candidates, np.int64)
    pair = np.zeros((*candidates.shape, PAIR), np.float32)
    if pairs:
        _pairs(
            windows.events, windows.enjoyed, candidates, tracks.artist, tracks.style, tracks.released, pair
        )
    ids = tracks.tensor(candidates)
    context = context_features(windows, tracks)[:, :, None].expand(*candidates.shape, CONTEXT)
    return torch.cat(
        [context, tracks.tensor(pair), tracks.counters[windows.fold, ids], tracks.facts[ids, -1:]], -1
    )
