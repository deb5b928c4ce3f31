"""Stretches of listeners' timelines: the one form in which neural agents see events, to train or serve."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simrec import Array, Catalogue, Events, Requests, Setup, Training, blank, raw

from .context import Behaviour
from .records import grouped

# Listeners fall into folds. A training batch comes from one, and sees track counters made without it.
FOLDS = 6


@dataclass(frozen=True)
class Windows:
    """Rows of one listener's consecutive events, padded in front with blank ones.

    The last `queries` events of a row are each predicted from the events before it. When serving there
    is one, which holds only the request's listener, time and surface.
    """

    events: Events  # [batch, length]
    queries: int
    fold: int = FOLDS  # FOLDS when serving, which stands for every listener
    listener_events: Array | None = None  # [batch], how many events each listener has in the replay
    made_up: Events | None = None  # stand for the targets as impressions, in a log that shows no skips

    @classmethod
    def of(cls, requests: Requests) -> "Windows":
        now = blank((len(requests), 1))
        now["time"][:, 0], now["surface"][:, 0] = requests.time, requests.surface
        now["listener"][:, 0] = requests.listener
        return cls(np.hstack([raw(requests.history), raw(now)]).view(now.dtype), 1)

    @property
    def targets(self) -> Events:
        return self.events[:, -self.queries :]

    @property
    def impressions(self) -> Events:
        """What a ranker learns from: a track and how it went, for each query."""
        return self.targets if self.made_up is None else self.made_up

    @property
    def enjoyed(self) -> Array:
        return self.behaviour.enjoyed

    @cached_property
    def behaviour(self) -> Behaviour:
        return Behaviour(self.events, self.queries)

    def last(self, rows: Array | slice = slice(None)) -> "Windows":
        """Only the last query, of all rows or some."""
        events = raw(self.events)[rows].view(self.events.dtype)
        return replace(self, events=events, queries=1, listener_events=None, made_up=None)

    def requests(self, catalogue: Catalogue, setup: Setup) -> Requests:
        """The last query of each row as a request, for running a serving stage during training."""
        now, history = self.events[:, -1], self.events[:, :-1]
        recent = np.ascontiguousarray(history["track"][:, ::-1][:, : setup.no_repeat])
        return Requests(now["listener"], now["time"], now["surface"], history, recent, catalogue, setup.slate)

    def servable(self, no_repeat: int) -> Array:
        """Which targets [batch, queries] were enjoyed, and would have passed the repeat filter."""
        tracks = np.pad(self.events["track"], ((0, 0), (no_repeat, 0)), constant_values=-1)
        spans = np.lib.stride_tricks.sliding_window_view(tracks, no_repeat + 1, axis=1)[:, -self.queries :]
        return self.enjoyed[:, -self.queries :] & (spans[..., :-1] != spans[..., -1:]).all(-1)


class Timelines:
    """A training job's events, and their `order` by fold and listener. A place is an index into that."""

    def __init__(self, training: Training, listeners: int) -> None:
        self.events = events = training.events
        self.tracks, self.shows_skips = len(training.catalogue), not np.isnan(events["played"]).all()
        keys = np.arange(listeners) % FOLDS * listeners + np.arange(listeners)
        self.order, self.starts = grouped(keys.take(events["listener"]), FOLDS * listeners)
        self.fold_starts = self.starts[::listeners]

    def since(self, time: float) -> Array:
        """Places of the events from `time` on."""
        return np.flatnonzero(self.order >= bisect_left(self.events["time"], time))

    def sample(self, rng: np.random.Generator, rows: int, context: int, queries: int, new: Array) -> Windows:
        """Windows around random events of one fold. Half are around events in `new`, if there are any."""
        first = rng.choice(new) if len(new) else rng.integers(len(self.events))
        fold = int(np.searchsorted(self.fold_starts, first, "right")) - 1
        low, high = self.fold_starts[fold : fold + 2]
        anchors = rng.integers(low, high, rows)
        if len(new):
            anchors[::2] = rng.choice(new[slice(*np.searchsorted(new, [low, high]))], len(anchors[::2]))
        listener = np.searchsorted(self.starts, anchors, "right") - 1
        start, end = self.starts[listener], self.starts[listener + 1]
        stop = np.minimum(np.maximum(anchors + 1 + rng.integers(queries, size=rows), start + queries), end)
        places = stop[:, None] + np.arange(-context - queries, 0)
        events = self.events.take(self.order.take(np.maximum(places, start[:, None])))
        raw(events)[places < start[:, None]] = raw(blank(1))
        made_up = None if self.shows_skips else self._half_passed_over(rng, events[:, -queries:])
        return Windows(events, queries, fold, end - start, made_up)

    def _half_passed_over(self, rng: np.random.Generator, targets: Events) -> Events:
        """With plays alone a ranker has nothing to tell apart, so random tracks stand in for skips."""
        mixed, swapped = targets.copy(), (rng.random(targets.shape) < 0.5) & (targets["track"] >= 0)
        mixed["track"][swapped] = rng.integers(self.tracks, size=swapped.sum())
        mixed["played"][swapped] = mixed["like"][swapped] = mixed["dislike"][swapped] = 0
        return mixed
