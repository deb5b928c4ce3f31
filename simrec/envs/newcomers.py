"""The new listeners with whom the episodes of `simrec/Listener-v0` begin."""

import numpy as np

from simrec.events import DAY, Array, join
from simrec.world.population import draw_listeners
from simrec.world.world import World

DRAWN_AHEAD = 256  # listeners drawn at a time, at least, since drawing one takes longer than an episode


class _Pool:
    """Listeners who have been drawn ahead of need."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.waiting = world.listeners[:0]

    def take(self, count: int, rng: np.random.Generator) -> Array:
        lacking = count - len(self.waiting)
        if lacking > 0:
            drawn = self._draw(max(lacking + count // 2, DRAWN_AHEAD), rng)
            self.waiting = join([self.waiting, drawn])
        taken = self.waiting[:count]
        self.waiting = self.waiting[count:]
        return taken

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        drawn = draw_listeners(
            config=self.world.config.model_copy(update={"listeners": count}),
            seed=int(rng.integers(2**31)),
            music=self.world.music,
            first_day=0,
            last_day=0,
            observed=self.world.observed,
        )
        drawn["key"] = rng.integers(2**31, size=count)
        drawn["clock"] = rng.uniform(0, DAY, count)
        return drawn


class Newcomers:
    """Draws the listeners of all places from one generator, except where a place has been given its own."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.start_again()

    def start_again(self) -> None:
        """Forget who has been drawn and every place's own generator, since there is a new seed for all."""
        self._shared = _Pool(self._world)
        self._own: dict[int, tuple[_Pool, np.random.Generator]] = {}

    def set_generator(self, place: int, rng: np.random.Generator) -> None:
        """From now on, draw this place's listeners from `rng`, whatever happens in the other places."""
        self._own[place] = (_Pool(self._world), rng)

    def take(self, places: Array, shared_rng: np.random.Generator) -> Array:
        """Return a new listener's record for each of `places`."""
        if not self._own:
            return self._shared.take(len(places), shared_rng)
        taken = []
        for place in places:
            pool, rng = self._own.get(place, (self._shared, shared_rng))
            taken.append(pool.take(1, rng))
        return join(taken)
