"""How a listener has been behaving before each event, and so how surprising its outcome was."""

import math
from typing import Any

import numpy as np

from simrec import DAY, SESSION_GAP, SURFACES, Array, Events, enjoyed
from simrec.kernels.compiled import Record, entry, inlined

from .records import as_floats, column_names, layout

FINISHED = 0.95  # share of a track
SPEAKER = SURFACES.index("speaker")

# What is known when a play starts. Each column is scaled to lie about between -1 and 1.
CONTEXT = layout(
    "organic",
    "speaker",
    "hour_sine",
    "hour_cosine",
    "finishes_served",  # the share of recommended plays that the listener finished
    "finishes_picked",  # the same for their own picks
    "last_outcome",  # whether they finished the last play, less that habit
    "recent_outcomes",  # a quick moving average of that, within the session
    "earlier_outcomes",  # a slow one, across sessions
    "session_length",
    "history_length",
    "like_rate",
)
CONTEXT_NAMES = column_names(CONTEXT)

# A habit starts as if the listener had finished two plays of three.
PRIOR_PLAYS = 3.0
PRIOR_FINISHED = 2.0


def _whole(events: Events) -> Array:
    """A play of unknown length counts as whole."""
    return ~(events["played"] < FINISHED)


def finished(events: Events) -> Array:
    """Mark the plays that were enjoyed and not cut short. A late skip says nearly as much as an early one."""
    return enjoyed(events) & _whole(events)


was_enjoyed = inlined(enjoyed, reorder_sums=True)
_was_whole = inlined(_whole, reorder_sums=True)


@inlined(reorder_sums=True)
def was_finished(event: Record) -> Any:
    """This is `finished` for one event in compiled code."""
    return was_enjoyed(event) & _was_whole(event)


@inlined(reorder_sums=True)
def first_real(row: Events) -> int:
    """Return where a row's padding ends. Most of a long row is padding, and best left unread."""
    low = 0
    high = len(row)
    while low < high:
        middle = (low + high) // 2
        if math.isnan(row[middle].time):
            low = middle + 1
        else:
            high = middle
    return low


@inlined(reorder_sums=True)
def _describe_occasion(event: Record, context: Record) -> None:
    hour = 2 * math.pi * (event.time % DAY) / DAY
    context.organic = event.organic
    context.speaker = event.surface == SPEAKER
    context.hour_sine = math.sin(hour)
    context.hour_cosine = math.cos(hour)


@entry(reorder_sums=True)
def _follow(events: Events, contexts: Array, enjoyment: Array, surprise: Array, opens: Array) -> None:
    """Read each row of events in order, and fill the arrays of a `Behaviour`."""
    first_query = events.shape[1] - contexts.shape[1]
    for row in range(len(events)):
        served = picked = PRIOR_PLAYS
        served_finished = picked_finished = PRIOR_FINISHED
        likes = in_session = last = recent = earlier = 0.0
        previous_time = -math.inf
        for at in range(first_real(events[row]), events.shape[1]):
            event = events[row, at]
            opens[row, at] = event.time - previous_time > SESSION_GAP
            previous_time = event.time
            if opens[row, at]:
                in_session = last = recent = 0.0

            if at >= first_query:
                context = contexts[row, at - first_query]
                _describe_occasion(event, context)
                context.finishes_served = 3 * served_finished / served - 1.5
                context.finishes_picked = 3 * picked_finished / picked - 1.5
                context.last_outcome = last
                context.recent_outcomes = 2 * recent
                context.earlier_outcomes = 3 * earlier
                context.session_length = math.log(1 + in_session) / 3
                context.history_length = math.log(served + picked) / 3 - 1.5
                context.like_rate = math.log((likes + 1) / (served + picked + 50)) / 2 + 2
            if event.track < 0:
                continue

            enjoyment[row, at] = was_enjoyed(event)
            good = was_finished(event)
            if event.organic:
                last = good - picked_finished / picked
                picked += 1
                picked_finished += good
            else:
                last = good - served_finished / served
                served += 1
                served_finished += good
            surprise[row, at] = last - 0.7 * recent - event.dislike
            recent += 0.35 * (last - recent)
            earlier += 0.08 * (last - earlier)
            likes += event.like
            in_session += 1


class Behaviour:
    """What rows of events [batch, length] show of their listeners' habits.

    `context` [batch, queries, columns] describes the moment before each of a row's last `queries` events,
    in the columns of `CONTEXT`. `enjoyed`, `surprise` and `opens_session` are [batch, length].

    Surprise is the outcome less what the listener's habit and their last few plays would suggest. So a full
    play amid skips counts for much, and one in a long unbroken run, perhaps unattended, for little.
    """

    def __init__(self, events: Events, queries: int) -> None:
        contexts = np.zeros((len(events), queries), CONTEXT)
        self.context = as_floats(contexts)
        self.enjoyed = np.zeros(events.shape, bool)
        self.surprise = np.zeros(events.shape, np.float32)
        self.opens_session = np.zeros(events.shape, bool)
        _follow(events, contexts, self.enjoyed, self.surprise, self.opens_session)

    @property
    def context_when_serving(self) -> Array:
        """The context without its first column, `organic`, for models that learn from one kind of query."""
        return self.context[..., 1:]


SERVING_CONTEXT_WIDTH = len(CONTEXT_NAMES) - 1
