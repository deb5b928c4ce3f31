"""`simrec/Service-v0`: a whole streaming service as one Gymnasium environment."""

from collections import UserDict
from collections.abc import Generator
from typing import Any

import gymnasium
import numpy as np
import simpy
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from simrec.envs.options import PluginsOption, ScenarioOption, read_options, read_plugins, thread_count
from simrec.envs.ordering import in_time_order
from simrec.errors import InputError
from simrec.events import DAY, EVENT, MINUTE, SURFACES, Array, Events, Log, join
from simrec.kernels.compiled import entry
from simrec.world.base import BaseWorld
from simrec.world.building import build_world
from simrec.world.catalogue import most_tracks
from simrec.world.population import most_listeners

MAX_BATCH = 8192
# The columns of `info["events"]`.
SHOWN = ("listener", "session", "time", "track", "organic", "played", "duration", "like", "dislike")

Batch = dict[str, Any]
Process = Generator[simpy.Event, Any, None]


@entry
def _recommended(events: Events) -> tuple[int, float]:
    """Return the number of plays that were served, and their minutes."""
    plays = 0
    seconds = 0.0
    for event in events:
        served = not event.organic
        plays += served
        seconds += served * event.played * event.duration
    return plays, seconds / MINUTE


class Columns(UserDict[str, Array]):
    """The columns of some events, by name.

    It is not a dict, since Gymnasium's vector environments would try to stack columns of unequal lengths.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Columns) and all(np.array_equal(self[name], other[name]) for name in self)


class ServiceEnv(gymnasium.Env[Batch, Array]):
    """Queues for the batch of listeners now waiting, in one shared world.

    Observation: `listener`, `time` and `surface` for each place in the batch; `mask`, which is 1 for the
    places in use, always the first ones; and `tracks`, the number released so far.
    Action: track ids [batch, slate]. Ids that are not released are passed over, and a listener left
    with none ends their session.
    Reward: minutes of recommended music listened to in this step.
    Info: `events`, the columns of all plays in this step; `plays`, how many of them were recommended; and
    `passed_over`. The attribute `events` holds the same plays as whole records.
    The episode is truncated after the scenario's `days`.

    Time moves in windows, from one event on `clock` to the next. Within a window listeners can't affect
    each other, so all who need a queue get one at once, round after round until no one does.
    """

    def __init__(
        self,
        listeners: int | None = None,
        tracks: int | None = None,
        slate: int | None = None,
        scenario: ScenarioOption = None,
        days: int | None = None,
        threads: int | None = None,
        render_mode: None = None,
        plugins: PluginsOption = (),
    ) -> None:
        if render_mode is not None:
            raise InputError(f"simrec/Service-v0 draws nothing, so render_mode is None, not {render_mode!r}.")
        self.threads = thread_count(threads)
        self.plugins = read_plugins(plugins)
        with self.plugins.active():
            self.scenario = read_options(scenario, listeners, tracks=tracks, slate=slate, days=days)
        self._make_spaces()
        self._in_episode = False
        self.sign()

    def _make_spaces(self) -> None:
        """Set `batch` and the spaces, which leave room for all who may join and all that may be released."""
        scenario = self.scenario
        days = scenario.warmup_days + scenario.days
        listeners = most_listeners(scenario.world, days)
        tracks = most_tracks(scenario.world, days)
        tracks += sum(happening.flood for happening in scenario.timeline)
        self.batch = min(listeners, MAX_BATCH)
        shape = (self.batch,)
        self.action_space = spaces.MultiDiscrete(np.full((self.batch, scenario.service.slate), tracks))
        self.observation_space = spaces.Dict(
            listener=spaces.Box(0, listeners, shape, np.int64),
            time=spaces.Box(-scenario.warmup_days * DAY, scenario.days * DAY, shape, np.float64),
            surface=spaces.Box(0, len(SURFACES) - 1, shape, np.int8),
            mask=spaces.MultiBinary(self.batch),
            tracks=spaces.Discrete(tracks + 1),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Batch, dict[str, Any]]:
        """Draw a new world and run it up to its first requests.

        A study passes options instead: `world`, at the start of a day; `clock`, a SimPy environment at that
        time with processes of its own; `log` and `felt`, to extend; and `end`, the day to stop before.
        """
        super().reset(seed=seed)
        given = options or {}
        self.end = given.get("end", self.scenario.days) * DAY
        self.world: BaseWorld = given.get("world") or self._draw_world()
        self.clock: simpy.Environment = given.get("clock") or simpy.Environment(self.world.day * DAY)
        self.log: Log = given.get("log") or Log(np.zeros(0, EVENT))
        self.felt: Log | None = given.get("felt")
        self.clock.process(self._releases())
        self._until = self.clock.now
        self._waiting = np.zeros(0, np.int64)
        self._window: list[tuple[Events, Array]] = []
        self.events = self._advance(self._waiting)
        self._in_episode = True
        return self._observe(), {"events": self._columns()}

    def _draw_world(self) -> BaseWorld:
        seed = int(self.np_random.integers(2**31))
        with self.plugins.active():
            world = build_world(self.scenario.world, seed, first_day=0, last_day=self.scenario.days)
        world.plan(self.scenario.timeline)
        return world

    def sign(
        self, agent: Array | int = 0, version: Array | int = 0, propensity: Array | float = np.nan
    ) -> None:
        """Say what the log should record about the queues that come next."""
        self._signature: dict[str, Any] = {"agent": agent, "version": version, "propensity": propensity}

    def step(self, action: Array) -> tuple[Batch, float, bool, bool, dict[str, Any]]:
        """Serve the queues `action` [batch, slate]. Outside an episode this raises `ResetNeeded`."""
        if not self._in_episode:
            raise ResetNeeded("The episode is over, or has not begun. Call reset().")
        served = self._waiting[: self.batch]
        queues = self._checked_queues(action, waiting=len(served))
        passed_over = self.world.hand_over(served, queues, **self._signature)
        self._waiting = self._waiting[len(served) :]
        self.events = self._advance(served)
        truncated = len(self._waiting) == 0
        self._in_episode = not truncated
        plays, minutes = _recommended(self.events)
        info = {"events": self._columns(), "plays": plays, "passed_over": passed_over}
        return self._observe(), minutes, False, truncated, info

    def render(self) -> None:
        """Return None, since this environment has no render mode."""

    def _checked_queues(self, action: Array, waiting: int) -> Array:
        """Return the rows of `action` for the listeners who are waiting."""
        queues = np.asarray(action)
        slate = self.scenario.service.slate
        shapes = ((self.batch, slate), (waiting, slate))
        if queues.dtype.kind not in "iu" or queues.shape not in shapes:
            raise InputError(
                f"An action is an integer array of shape {(self.batch, slate)}, or of one row for each "
                f"waiting listener, not {queues.dtype} of shape {queues.shape}."
            )
        return queues[:waiting]

    def __getstate__(self) -> dict[str, Any]:
        """A clock's processes can't be pickled, so its time stands in for it."""
        state = dict(vars(self))
        if "clock" in state:
            state["clock"] = self.clock.now
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "clock" in state:
            self.clock = simpy.Environment(state["clock"])
            self.clock.process(self._releases())

    def _columns(self) -> Columns:
        return Columns({name: self.events[name] for name in SHOWN})

    def _releases(self) -> Process:
        while True:
            midnight = (self.world.day + 1) * DAY
            yield self.clock.timeout(midnight - self.clock.now)
            self.world.begin_day(self.world.day + 1)

    def _advance(self, who: Array) -> Events:
        """Let `who` listen, then move the clock on until somebody waits or the episode ends."""
        heard = [self._listen(who)]
        while not len(self._waiting) and self.clock.now < self.end:
            self._close_window()
            while self.clock.peek() <= self._until:
                self.clock.step()
            self._until = min(self.clock.peek(), self.end)
            heard.append(self._listen(self.world.due(self._until)))
        return join(heard)

    def _listen(self, who: Array) -> Events:
        events, felt, waiting = self.world.listen(who, self._until, self.threads)
        self._waiting = np.concatenate([self._waiting, waiting])
        self._window.append((events, felt))
        return events

    def _close_window(self) -> None:
        """Add the window's plays, and their hidden side, to the logs in time order."""
        events, felt = zip(*self._window, strict=True)
        self._window = []
        for log, parts in ((self.log, events), (self.felt, felt)):
            if log is not None:
                log.extend(in_time_order(parts, start=self.clock.now, end=self._until, threads=self.threads))

    def _observe(self) -> Batch:
        who = self._waiting[: self.batch]
        time, surface = self.world.request_context(who)
        columns = {
            "listener": who,
            "time": time,
            "surface": surface,
            "mask": np.ones(len(who), np.int8),
        }
        observation: Batch = {"tracks": np.int64(len(self.world.catalogue))}
        for name, values in columns.items():
            padded = np.zeros(self.batch, values.dtype)
            padded[: len(who)] = values
            observation[name] = padded
        return observation
