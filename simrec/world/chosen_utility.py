"""The utility of a few chosen tracks, without the cost of weighing the whole catalogue."""

import numpy as np

from simrec.events import Array
from simrec.kernels.compiled import entry
from simrec.world.base import BaseWorld
from simrec.world.memory import recall
from simrec.world.state import State
from simrec.world.taste import utility_now
from simrec.world.world import World


@entry
def _weigh(world: State, who: Array, tracks: Array, out: Array) -> None:
    params = world.parameters[0]
    for row in range(len(who)):
        listener = world.listeners[who[row]]
        for place in range(tracks.shape[1]):
            track = tracks[row, place]
            slot = recall(listener, world.memory, track)
            out[row, place] = utility_now(params, listener, world, track, slot)


def utility_of(world: BaseWorld, who: Array, tracks: Array) -> Array:
    """Return the present utility of each row of `tracks` [len(who), n] to its listener."""
    if not isinstance(world, World):
        return np.take_along_axis(world.utility(who), tracks, axis=1)
    out = np.empty(tracks.shape, np.float32)
    _weigh(world.state, who.astype(np.int64), np.array(tracks, np.int64, order="C"), out)
    world.mechanisms.raise_any_failure()
    return out
