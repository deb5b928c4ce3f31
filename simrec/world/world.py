"""A world: all of its state as arrays, and the few things that can be done to it."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from simrec.agent import Capacity, Catalogue
from simrec.events import DAY, EVENT, Array, Events, join, raw
from simrec.kernels.compiled import in_parts
from simrec.world import kernel
from simrec.world.catalogue import Music
from simrec.world.config import WorldConfig
from simrec.world.friends import draw_friends
from simrec.world.observed import read_observed
from simrec.world.population import draw_listeners, shock
from simrec.world.sessions import weekly_rhythm
from simrec.world.state import CHART, FELT, PAGE, PAGES, PARAMETERS, SLOT, Scene, State

BUZZ_KEPT = 0.8  # from one day to the next
PLAYS_EXPECTED = 16  # of one listener, from one request to the next
MAX_BUFFER = 1 << 20  # events that one call of the kernel can write


class World:
    """Listeners and music from the start of `first_day` to the start of `last_day`.

    A copy of a world meets the same luck as the original. Its state can be kept at the start of a day.
    """

    kept = ("day", "music", "listeners", "queues", "pages", "friends", "shocks")

    def __init__(self, config: WorldConfig, seed: int, first_day: int, last_day: int) -> None:
        self.config, self.seed, self.last_day = config, seed, last_day
        self.parameters = np.zeros(1, PARAMETERS)
        for name in WorldConfig.model_fields.keys() & (PARAMETERS.names or ()):
            self.parameters[name] = getattr(config, name)
        self.parameters["seed"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self.take_luck(0)

        self.observed = observed = read_observed(config.data) if config.data else None
        self.music = Music(config, seed, first_day, last_day, observed)
        self.listeners = draw_listeners(config, seed, self.music, first_day, last_day, observed)
        self.queues = np.zeros((len(self.listeners), 0), SLOT)
        # Zeroed pages cost nothing until they are used.
        self.memory = np.zeros(1 + PAGES * len(self.listeners), PAGE)
        self.main_genre = (self.listeners["interests"][:, 0] @ self.music.genre_styles.T).argmax(1)
        self.rhythm = weekly_rhythm(config)
        kernel.first_visits(self.parameters, self.listeners, self.rhythm, first_day * DAY)
        self.shocks: dict[int, float] = {}
        self.begin_day(first_day)

    @property
    def capacity(self) -> Capacity:
        music = self.music
        return Capacity(len(self.listeners), len(music.tracks), len(music.artists), len(music.genre_styles))

    @property
    def pages(self) -> Array:
        """The part of `memory` that is in use."""
        return self.memory[: 1 + self.memory["track"][0, 0]]

    @pages.setter
    def pages(self, pages: Array) -> None:
        raw(self.memory)[: len(pages)] = raw(pages)

    @cached_property
    def friends(self) -> sparse.csr_array:
        """Drawn on first use, since that is slow, and a world that is about to be loaded has no need to."""
        return draw_friends(self.config, self.seed, self.main_genre, self.observed)

    def track_table(self) -> dict[str, Array]:
        """Return the columns of `Study.tracks`: public and hidden facts, with a row per released track."""
        tracks = self.music.released
        columns = {"track": np.arange(len(tracks), dtype=np.int32)}
        for name in ("artist", "genre", "duration", "released", "quality", "fame"):
            columns[name] = tracks[name].copy()
        if self.observed and self.observed.original_id is not None:
            columns["original_id"] = np.full(len(tracks), None)  # later releases are not in the log
            columns["original_id"][: len(self.observed.original_id)] = self.observed.original_id
        return columns

    def take_luck(self, number: int) -> None:
        """From now on the same people, with the same tastes, meet this one of their possible lucks."""
        self.parameters["luck"] = np.random.SeedSequence(self.seed).generate_state(number + 1, np.uint64)[-1]

    def plan(self, timeline: Iterable[Any]) -> None:
        """Arrange a scenario's taste shocks and floods of releases, each at the start of a later day."""
        for it in timeline:
            if it.taste_shock:
                self.shocks[it.day] = 1 - (1 - it.taste_shock) * (1 - self.shocks.get(it.day, 0))
            if it.flood:
                self.music.plan_flood(it.day, it.flood)

    def begin_day(self, day: int) -> None:
        """Release the day's tracks and refresh all that listeners see of each other."""
        self.day = day
        if day in self.shocks:
            shock(self.listeners, self.shocks[day], self.music, day)
        self.music.release(day)
        self.music.released["buzz"] *= BUZZ_KEPT
        self.restored()

    def restored(self) -> None:
        self.catalogue: Catalogue = self.music.public()
        vars(self).pop("scene", None)

    @cached_property
    def scene(self) -> Scene:
        """Made before the day's first play."""
        music, buzz = self.music, self.music.released["buzz"].copy()
        near_top = np.flatnonzero(buzz >= np.sort(buzz)[-CHART:][0])
        chart = near_top[np.lexsort((-music.released["fame"][near_top], -buzz[near_top]))[:CHART]]
        return Scene(
            music.genre_styles,
            *music.shelves(self.day),
            chart=chart.astype(np.int32),
            artists=music.artists,
            discography=music.discography(),
            friends=self.friends.indices.astype(np.int32, copy=False),
            friend_starts=self.friends.indptr.astype(np.int64, copy=False),
            shared_likes=self.listeners["likes"].copy(),
            rhythm=self.rhythm,
        )

    @property
    def state(self) -> State:
        return State(self.parameters, self.listeners, self.queues, self.memory, self.music.tracks, self.scene)

    def due(self, until: float) -> Array:
        """The listeners with something to do before `until`."""
        return np.flatnonzero(self.listeners["clock"] < until)

    def listen(self, who: Array, until: float, threads: int = 1) -> tuple[Events, Array, Array]:
        """Run `who` until each needs a queue or reaches `until`.

        Returns their events, the hidden side of those events, and who now waits for a queue.
        """
        state = self.state

        def run(left: Array) -> list[tuple[Events, Array, Array]]:
            pieces: list[tuple[Events, Array, Array]] = []
            while not pieces or len(left):
                room, waits = min(PLAYS_EXPECTED * (len(left) + 2), MAX_BUFFER), np.zeros(len(left), bool)
                events, felt = np.zeros(room, EVENT), np.zeros(room, FELT)
                done, count = kernel.listen(state, left, float(until), events, felt, waits)
                pieces.append((events[:count], felt[:count], left[waits]))
                left = left[done:]
            return pieces

        events, felt, waiting = map(join, zip(*chain(*in_parts(run, who, threads)), strict=True))
        kernel.count_plays(self.music.tracks, events)
        return events, felt, waiting

    def make_room(self, slate: int) -> None:
        """Let queues be this long."""
        if (extra := slate - self.queues.shape[1]) > 0:
            self.queues = np.hstack([self.queues, np.zeros((len(self.queues), extra), SLOT)])

    def hand_over(
        self,
        who: Array,
        tracks: Array,
        propensity: Array | float = np.nan,
        agent: Array | int = 0,
        version: Array | int = 0,
    ) -> int:
        """Give each of `who` a queue. Returns how many ids were passed over as not being released tracks."""
        self.make_room(tracks.shape[1])
        ids, chances = np.array(tracks, np.int64, order="C"), np.full(tracks.shape, propensity, np.float32)
        agents, versions = np.full(len(who), agent, int), np.full(len(who), version, int)
        return kernel.hand_over(self.state, who, ids, chances, agents, versions, self.music.track_count)

    def utility(self, who: Array) -> Array:
        """Each released track's present utility to each of `who`: [len(who), tracks]."""
        out = np.empty((len(who), self.music.track_count), np.float32)
        kernel.utilities(self.state, who.astype(np.int64), out)
        return out

    def hindsight(self, events: Events, candidates: Array) -> Array:
        """What `candidates` [batch, queries, n] were worth at the last events of each listener's row.

        A row is all that the listener remembers, and their taste is taken as it is now.
        """
        people, out = self.listeners.take(events["listener"].max(1)), np.zeros(candidates.shape, np.float32)
        # They go one after another, so all can use the same pages.
        people["remembered"], people["in_bucket"], people["pages"] = 0, 0, 1 + np.arange(PAGES)
        state = self.state._replace(listeners=people, memory=np.zeros(1 + PAGES, PAGE))
        rows, ids = np.ascontiguousarray(events), np.ascontiguousarray(candidates, np.int64)
        kernel.hindsight(state, rows, ids, out)
        return out
