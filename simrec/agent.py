"""The contract between the service and a recommender."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar, NamedTuple

import numpy as np

from simrec.errors import InputError, nearest
from simrec.events import Array, Events
from simrec.ranking import best
from simrec.settings import Settings


@dataclass(frozen=True)
class Catalogue:
    """The public facts of the released tracks. A track's id is its row; rows are only ever added."""

    artist: Array
    genre: Array
    duration: Array  # seconds
    released: Array  # seconds, on the log's clock
    content: Array  # [tracks, dimensions]; shows style with noise, and not quality

    def __post_init__(self) -> None:
        for column in vars(self).values():
            column.flags.writeable = False

    def __len__(self) -> int:
        return len(self.artist)


class Capacity(NamedTuple):
    """Bounds on every id that will ever appear, for sizing tables."""

    listeners: int
    tracks: int
    artists: int
    genres: int


@dataclass(frozen=True)
class Setup:
    """What an agent is built with."""

    capacity: Capacity
    catalogue: Catalogue
    slate: int  # tracks in a queue
    no_repeat: int  # a listener's last plays that are not served again
    seed: int  # the source of all of the agent's randomness
    device: str = "cpu"
    threads: int = 1
    budget: float = 1.0  # multiplies the agent's training budgets
    # Present utility of every released track to the given listeners. None unless the agent `sees_truth`.
    truth: Callable[[Array], Array] | None = None


@dataclass(frozen=True)
class Training:
    """What has reached the agent when a training job starts."""

    events: Events  # the whole replay window, in time order, organic plays included
    new: int  # how many events at the end of `events` no earlier job was given
    catalogue: Catalogue
    time: float  # the end of the window
    days: float | None  # simulated time since the last job, to scale a budget by; None for the warm start
    refresh_teacher: bool  # whether the slower cadence, for a teacher model, has come round

    @property
    def new_events(self) -> Events:
        return self.events[len(self.events) - self.new :]


@dataclass(frozen=True)
class Requests:
    """A batch of listeners who are waiting for a queue."""

    listener: Array
    time: Array
    surface: Array
    history: Events  # [batch, Agent.history]: each listener's own last events, oldest first, padded in front
    recent: Array  # [batch, no_repeat]: tracks played too lately to be served again, padded with -1
    catalogue: Catalogue
    slate: int

    def __len__(self) -> int:
        return len(self.listener)

    def take(self, rows: Array | slice) -> "Requests":
        """Some of the requests."""
        names = "listener", "time", "surface", "history", "recent"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def sample(self, one_in: int) -> Array:
        """Rows of about one request in `one_in`, for costly checks. It draws no random numbers."""
        return np.flatnonzero((self.listener + self.time.astype(int)) % one_in == 0)

    def best(self, scores: Array, candidates: Array | None = None, count: int | None = None) -> Array:
        """The `count` (by default `slate`) allowed tracks with the highest scores, best first.

        `scores` is [batch, n] for `candidates` [batch, n], or [batch, tracks] for the whole catalogue.
        A score of -inf rules a track out. Where too few are left, a row ends in -1.
        """
        return best(scores, candidates, self.recent, len(self.catalogue), count or self.slate)

    def first(self, candidates: Array, count: int | None = None) -> Array:
        """Like `best`, for `candidates` [batch, n] that are already in order."""
        return self.best(np.zeros(candidates.shape), candidates, count)


class Agent:
    """A recommender. Subclasses define `serve`, and `learn` if they learn.

    The service calls `learn` at the moment when the new weights are published, with the events that
    had reached the job when it started. So whatever `learn` changes may be served at once.
    """

    Config: ClassVar[type[Settings]] = Settings
    """The agent's settings, which an arm gives under `settings`."""
    sees_truth: ClassVar[bool] = False
    """Only a reference such as `oracle` may set this."""
    cost: ClassVar[int] = 1
    """Rough running time next to a simple baseline's. It orders jobs and paces the progress bar."""
    history: int = 0
    """How many of a listener's last events a request carries."""

    def __init__(self, config: Any, setup: Setup) -> None:
        self.config, self.setup = config, setup
        self.rng = np.random.default_rng(setup.seed)

    def learn(self, training: Training) -> None:
        """Update the model."""

    def serve(self, requests: Requests) -> Array:
        """Track ids [batch, slate], in playing order. -1 leaves a place empty."""
        raise NotImplementedError

    def propensity(self, requests: Requests) -> Array | float:
        """The chance of each track just served being in its place, [batch, slate]. NaN if unknown."""
        return np.nan

    def score(self, requests: Requests, candidates: Array) -> Array | None:
        """The score by which it would order `candidates` [batch, n], all real tracks. None if it has none."""
        return None

    def stages(self) -> dict[str, Array]:
        """The tracks [batch, n] that each stage kept for the requests just served, by name of stage."""
        return {}

    def diagnostics(self) -> dict[str, float]:
        """The agent's own measurements since the last call, which comes once a day."""
        return {}


def agent_names() -> list[str]:
    return sorted(entry_points(group="simrec.agents").names)


@cache
def find_agent(name: str) -> type[Agent]:
    """The class registered as `name` under the `simrec.agents` entry point."""
    if name not in agent_names():
        raise InputError(f"there is no agent '{name}'. {nearest(name, agent_names())}")
    agent: type[Agent] = entry_points(group="simrec.agents")[name].load()
    return agent
