"""The base class of a behaviour of listeners that a plugin adds, and what its methods are given."""

from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from simrec.component import Component


class Listener(NamedTuple):
    """A listener at one moment, as a mechanism sees them."""

    id: int
    time: float  # seconds, on the log's clock
    session: int  # counts their sessions from 0
    plays: int  # so far in this session
    organic: bool  # whether they are choosing the music themselves
    attentive: bool
    surface: int  # 0 for a phone and 1 for a speaker
    mainstream: float  # how much they care for fame, from 0 to 1
    satisfaction: float  # a slow running mean of the utility of their plays
    draw: float  # a random number from 0 to 1, the same in every arm at this point of their listening


class Play(NamedTuple):
    """A track that a listener is weighing, or has just played."""

    track: int
    artist: int
    genre: int
    duration: float  # seconds
    age: float  # days since its release
    quality: float  # hidden, and standard normal across tracks
    fame: float  # likewise
    unheard: bool
    utility: float  # in `Mechanism.utility`, what it is before any mechanism adds to it
    played: float  # fraction of the track; NaN until it has been played
    like: bool
    dislike: bool


class Mechanism(Component):
    """A behaviour of listeners. A subclass defines any of the methods below, which Numba compiles.

    In them, `self.config` holds the mechanism's settings and `state` holds this listener's own values.
    Only `start`, `after_play` and `midnight` may change `state`.
    """

    kind = "mechanism"
    State: ClassVar[type] = object
    """A class whose attributes are each listener's first values: numbers, bools or arrays of fixed shape."""
    config: Any

    def start(self, state: Any, listener: Listener) -> None:
        """Change the first values of a listener's state, for listeners who differ from each other."""

    def utility(self, state: Any, listener: Listener, play: Play) -> float:
        """Return what to add to a track's utility. It is also asked of tracks that are never played."""
        return 0.0

    def skip(self, state: Any, listener: Listener, play: Play) -> float:
        """Return what to add to the log-odds that an attentive listener skips the track."""
        return 0.0

    def after_play(self, state: Any, listener: Listener, play: Play) -> None:
        """Update the state after a play."""

    def stop(self, state: Any, listener: Listener, play: Play) -> float:
        """Return what to add to the log-odds that the session ends after this play."""
        return 0.0

    def come_back(self, state: Any, listener: Listener) -> float:
        """Return what to take off the log of the time to the next session. More is sooner."""
        return 0.0

    def midnight(self, state: Any, listener: Listener) -> None:
        """Update the state as a day ends, whether or not the listener came that day."""


class Hook(IntEnum):
    """The methods of a mechanism, by their names in capitals."""

    START = 0
    UTILITY = 1
    SKIP = 2
    AFTER_PLAY = 3
    STOP = 4
    COME_BACK = 5
    MIDNIGHT = 6
