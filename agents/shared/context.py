"""How a listener has been behaving before each event, and so how surprising its outcome was."""

import math

import numpy as np

from simrec import DAY, SESSION_GAP, Array, Events, enjoyed

from .compiled import compiled, inlined, was_enjoyed

CONTEXT = 12  # features; the first says whether the query's own play was organic
FINISHED = 0.95  # of a track


def finished(events: Events) -> Array:
    """Enjoyed, and not cut short at all: a late skip says nearly as much as an early one."""
    return enjoyed(events) & _whole(events)


def _whole(events: Events) -> Array:
    return ~(events["played"] < FINISHED)


_was_whole = inlined(_whole)


@inlined
def was_finished(event: Events) -> Array:
    return was_enjoyed(event) & _was_whole(event)


@inlined
def first_real(row: Events) -> int:
    """Where a row's padding ends. Most of a long row is padding, and best left unread."""
    low, high = 0, len(row)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if math.isnan(row[middle].time) else (low, middle)
    return low


@compiled
def follow(events: Events, context: Array, enjoyment: Array, surprise: Array, opens: Array) -> None:
    """Fill `context` for the last events of each row, and the rest for all. `opens` is of a session.

    Surprise is the outcome less what the listener's habit and their last few plays would suggest. So a full
    play amid skips counts for much, and one in a long unbroken run, perhaps unattended, for little.
    """
    first = events.shape[1] - context.shape[1]
    for b in range(len(events)):
        served = picked = 3.0
        served_well = picked_well = 2.0
        likes = in_session = last = fast = slow = 0.0
        before = -math.inf
        for at in range(first_real(events[b]), events.shape[1]):
            event = events[b, at]
            opens[b, at], before = event.time - before > SESSION_GAP, event.time
            if opens[b, at]:
                in_session = last = fast = 0.0
            if at >= first:
                hour, into = 2 * math.pi * (event.time % DAY) / DAY, context[b, at - first]
                into[0], into[1] = event.organic, event.surface == 1
                into[2], into[3] = math.sin(hour), math.cos(hour)
                into[4], into[5] = 3 * served_well / served - 1.5, 3 * picked_well / picked - 1.5
                into[6], into[7], into[8] = last, 2 * fast, 3 * slow
                into[9], into[10] = math.log(1 + in_session) / 3, math.log(served + picked) / 3 - 1.5
                into[11] = math.log((likes + 1) / (served + picked + 50)) / 2 + 2
            if event.track >= 0:
                enjoyment[b, at], good = was_enjoyed(event), was_finished(event)
                last = good - (picked_well / picked if event.organic else served_well / served)
                surprise[b, at] = last - 0.7 * fast - event.dislike
                fast, slow = fast + 0.35 * (last - fast), slow + 0.08 * (last - slow)
                if event.organic:
                    picked, picked_well = picked + 1, picked_well + good
                else:
                    served, served_well = served + 1, served_well + good
                likes, in_session = likes + event.like, in_session + 1


class Behaviour:
    """`context` [batch, queries, CONTEXT], and `enjoyed`, `surprise` and `opens` [batch, length]."""

    def __init__(self, events: Events, queries: int) -> None:
        self.context = np.zeros((len(events), queries, CONTEXT), np.float32)
        self.enjoyed, self.opens = np.zeros((2, *events.shape), bool)
        self.surprise = np.zeros(events.shape, np.float32)
        follow(events, self.context, self.enjoyed, self.surprise, self.opens)
