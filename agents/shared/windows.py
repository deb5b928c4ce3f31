"""Stretches of listeners' timelines: the one form in which neural agents see events, to train or serve."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simrec import EVENT, Array, Catalogue, Events, Requests, Setup, Training, blank, raw

from .context import Behaviour
from .records import grouped

# Listeners fall into folds. A training batch comes from one, and sees track counters made without it.
FOLDS = 6


@dataclass(frozen=True)
class Windows:
    """Rows of one listener's consecutive events, padded in front with blank ones, whose track is -1.

    The last `queries` events of a row are each predicted from the events before it. When serving there
    is one, which holds only the request's listener, time and surface.
    """

    events: Events  # [batch, history + queries]
    queries: int
    fold: int = FOLDS  # FOLDS when serving, which stands for every listener
    listener_events: Array | None = None  # [batch], how many events each listener has in the replay
    made_up: Events | None = None  # stand for the targets as impressions, in a log that shows no skips

    @classmethod
    def of(cls, requests: Requests) -> "Windows":
        """Return a window with one query for each request."""
        query = blank(len(requests))
        query["listener"] = requests.listener
        query["time"] = requests.time
        query["surface"] = requests.surface
        events = np.hstack([raw(requests.history), raw(query)[:, None]])
        return cls(events.view(EVENT), queries=1)

    @property
    def targets(self) -> Events:
        """The events to predict, [batch, queries]."""
        return self.events[:, -self.queries :]

    @property
    def impressions(self) -> Events:
        """What a ranker learns from: a track and how it went, for each query [batch, queries]."""
        return self.targets if self.made_up is None else self.made_up

    @property
    def enjoyed(self) -> Array:
        """Which events [batch, history + queries] were enjoyed."""
        return self.behaviour.enjoyed

    @cached_property
    def behaviour(self) -> Behaviour:
        """The context of each query, and how surprising each event was."""
        return Behaviour(self.events, self.queries)

    def before(self, count: int) -> Events:
        """Return the `count` events before each query, oldest first, as a view [batch, queries, count].

        Whatever is computed from these can't see a query's outcome. There are at most `history` of them.
        """
        count = min(count, self.events.shape[1] - self.queries)
        earlier = self.events[:, -self.queries - count : -1]
        return sliding_window_view(earlier, count, axis=1)

    def last(self, rows: Array | slice = slice(None)) -> "Windows":
        """Return all rows, or some, with only their last event as a query."""
        events = raw(self.events)[rows].view(self.events.dtype)
        return Windows(events, queries=1, fold=self.fold)

    def requests(self, catalogue: Catalogue, setup: Setup) -> Requests:
        """Return the last query of each row as a request, for running a serving stage during training."""
        query = self.events[:, -1]
        history = self.events[:, :-1]
        newest_first = history["track"][:, ::-1]
        return Requests(
            listener=query["listener"],
            time=query["time"],
            surface=query["surface"],
            history=history,
            recent=np.ascontiguousarray(newest_first[:, : setup.no_repeat]),
            catalogue=catalogue,
            slate=setup.slate,
        )

    def servable(self, no_repeat: int) -> Array:
        """Mark the targets [batch, queries] that were enjoyed, and would have passed the repeat filter."""
        tracks = np.pad(self.events["track"], ((0, 0), (no_repeat, 0)), constant_values=-1)
        spans = sliding_window_view(tracks, no_repeat + 1, axis=1)
        spans = spans[:, -self.queries :]  # each target after the plays that would bar it
        allowed = (spans[..., :-1] != spans[..., -1:]).all(-1)
        return self.enjoyed[:, -self.queries :] & allowed


class Timelines:
    """A training job's events, and their `order` by fold, listener and time.

    A place is an index into that order. `starts` holds the first place of each listener in each fold.
    """

    def __init__(self, training: Training, listeners: int) -> None:
        self.events = training.events
        self.listeners = listeners
        self.tracks = len(training.catalogue)
        self.shows_skips = not np.isnan(self.events["played"]).all()
        ids = np.arange(listeners)
        keys = ids % FOLDS * listeners + ids
        self.order, self.starts = grouped(keys.take(self.events["listener"]), FOLDS * listeners)
        self.fold_starts = self.starts[::listeners]

    def starts_of_fold(self, fold: int) -> Array:
        """Return the first place of each listener in one fold, and then the fold's end."""
        first = fold * self.listeners
        return self.starts[first : first + self.listeners + 1]

    def since(self, time: float) -> Array:
        """Return the places of the events from `time` on."""
        first_row = bisect_left(self.events["time"], time)
        return np.flatnonzero(self.order >= first_row)

    def sample(
        self, rng: np.random.Generator, rows: int, history: int, queries: int, new: Array | None = None
    ) -> Windows:
        """Draw windows around random events of one fold. Half are around the places in `new`, if any."""
        fold, anchors = self._draw_anchors(rng, rows, new)
        listener = np.searchsorted(self.starts, anchors, side="right") - 1
        start = self.starts[listener]
        end = self.starts[listener + 1]

        # The anchor is any one of the queries, as far as its listener's timeline allows.
        stop = anchors + 1 + rng.integers(queries, size=rows)
        stop = np.minimum(np.maximum(stop, start + queries), end)
        places = stop[:, None] + np.arange(-history - queries, 0)
        first_place = start[:, None]
        events = self.events.take(self.order.take(np.maximum(places, first_place)))
        raw(events)[places < first_place] = raw(blank(1))

        made_up = None
        if not self.shows_skips:
            made_up = self._half_passed_over(rng, events[:, -queries:])
        return Windows(events, queries, fold, listener_events=end - start, made_up=made_up)

    def _draw_anchors(self, rng: np.random.Generator, rows: int, new: Array | None) -> tuple[int, Array]:
        """Draw a fold, in proportion to its events, and the places in it that the windows must hold."""
        if new is None:
            new = np.zeros(0, int)
        any_place = rng.choice(new) if len(new) else rng.integers(len(self.events))
        fold = int(np.searchsorted(self.fold_starts, any_place, side="right")) - 1
        low, high = self.fold_starts[fold : fold + 2]
        anchors = rng.integers(low, high, rows)
        if len(new):
            first, last = np.searchsorted(new, [low, high])
            anchors[::2] = rng.choice(new[first:last], len(anchors[::2]))
        return fold, anchors

    def _half_passed_over(self, rng: np.random.Generator, targets: Events) -> Events:
        """With plays alone a ranker has nothing to tell apart, so random tracks stand in for skips."""
        swapped = (rng.random(targets.shape) < 0.5) & (targets["track"] >= 0)
        mixed = targets.copy()
        mixed["track"][swapped] = rng.integers(self.tracks, size=swapped.sum())
        for outcome in ("played", "like", "dislike"):
            mixed[outcome][swapped] = 0
        return mixed
