"""An event table arranged for measuring: each listener's plays in order, with NaN for what is unknown."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from simrec.data.skip_flags import measured
from simrec.events import DAY, HALF_PLAYED, HOUR, SESSION_GAP, Array
from simrec.world.reactions import EARLY

HEARD_SECONDS = 30


def _column(events: pa.Table, name: str) -> Array:
    return events[name].cast(pa.float64() if name == "time" else pa.float32()).to_numpy()


def _flag(holds: Array, source: Array) -> Array:
    return np.where(np.isnan(source), np.float32("nan"), holds)


class Plays:
    """Flags are 1, 0 or NaN. `events` must be in time order, as every log is."""

    def __init__(self, events: pa.Table) -> None:
        listener = events["listener"].to_numpy()
        # NumPy sorts 16-bit keys by radix, several times faster.
        order = np.argsort(listener.astype(np.min_scalar_type(listener.max(initial=0))), kind="stable")
        time = _column(events, "time")
        self.timed = not np.isnan(time).all()
        self.clocked = bool((time % DAY > 0).any())  # dates alone show no sessions
        if self.timed:
            order = order[~np.isnan(time[order])]
        self.listener, self.track, self.time = listener[order], events["track"].to_numpy()[order], time[order]
        self.organic, self.duration, played, like, dislike = (
            _column(events, name)[order] for name in ("organic", "duration", "played", "like", "dislike")
        )
        self.likes, self.dislikes = (np.nan if np.isnan(x).all() else (x == 1).sum() for x in (like, dislike))
        self.half = _flag(played >= HALF_PLAYED, played)
        # A skip flag says whether a play counts as skipped, and nothing finer.
        fraction = measured(played)
        self.quick = _flag(fraction < EARLY, fraction)
        self.full = _flag(fraction >= 1, fraction)
        seconds = fraction * self.duration
        self.heard = _flag((seconds >= HEARD_SECONDS) | (fraction >= 1), seconds)

    def __len__(self) -> int:
        return len(self.listener)

    @cached_property
    def _pause(self) -> Array:
        """Seconds from the start of each play to the start of the listener's next, or infinity."""
        return np.append(np.where(np.diff(self.listener) == 0, np.diff(self.time), np.inf), np.inf)

    @cached_property
    def ends_session(self) -> Array:
        return self._pause > SESSION_GAP

    @cached_property
    def session_lengths(self) -> Array:
        return np.diff(np.flatnonzero(self.ends_session), prepend=-1)

    @cached_property
    def session_gaps(self) -> Array:
        """Hours from the last play of a session to the first of the next."""
        return self._pause[self.ends_session & np.isfinite(self._pause)] / HOUR

    @cached_property
    def repeats(self) -> tuple[Array, Array]:
        """For each play, the listener's earlier plays of that track, and the hours since the last or NaN."""
        order = np.argsort(self.track.astype(np.min_scalar_type(self.track.max())), kind="stable")
        first = (np.diff(self.track[order], prepend=-1) != 0) | (
            np.diff(self.listener[order], prepend=-1) != 0
        )
        places = np.arange(len(order))
        earlier, hours = np.empty(len(order), np.int64), np.empty(len(order))
        earlier[order] = places - np.maximum.accumulate(places * first)
        hours[order] = np.where(first, np.nan, np.diff(self.time[order], prepend=0) / HOUR)
        return earlier, hours
