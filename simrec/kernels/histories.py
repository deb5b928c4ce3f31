"""Each listener's latest events, as a service keeps them for answering requests."""

from typing import Any

import numpy as np

from simrec.events import Array, Events, blank, raw
from simrec.kernels.compiled import entry, inlined


@inlined
def copy_last(ring: Array, count: int, empty: Any, out: Array) -> None:
    """Fill `out` with the last of the `count` items that went into `ring`, padded in front with `empty`."""
    missing = max(len(out) - count, 0)
    for place in range(missing):
        out[place] = empty
    at = (count - len(out) + missing) % len(ring)
    for place in range(missing, len(out)):
        out[place] = ring[at]
        at = at + 1 if at + 1 < len(ring) else 0


@entry
def _append(rings: Array, counts: Array, who: Array, items: Array) -> None:
    for at in range(len(who)):
        listener = who[at]
        place = counts[listener] % rings.shape[1]
        rings[listener, place] = items[at]
        counts[listener] += 1


@entry
def _last(rings: Array, counts: Array, who: Array, empty: Array, out: Array) -> None:
    for row in range(len(who)):
        listener = who[row]
        copy_last(rings[listener], counts[listener], empty[0], out[row])


class Rings:
    """The last `length` items of each listener. `empty` holds the one item that stands for none."""

    kept = ("counts", "_filled")

    def __init__(self, listeners: int, length: int, empty: Array) -> None:
        self.items = np.zeros((listeners, max(length, 1)), empty.dtype)
        self.empty = empty
        self.counts = np.zeros(listeners, np.int64)

    def add(self, who: Array, items: Array) -> None:
        """Append each of `items` [count] to the ring of its listener in `who` [count]."""
        # Numba would compile a second version for arrays that are strided or read-only.
        items = np.require(items, requirements=["C", "W"])
        _append(self.items, self.counts, who.astype(np.int64), items)

    def last(self, who: Array, length: int) -> Array:
        """Return the last items [len(who), length] of these listeners, oldest first and padded in front."""
        out = np.empty((len(who), length), self.items.dtype)
        _last(self.items, self.counts, who.astype(np.int64), self.empty, out)
        return out

    @property
    def _filled(self) -> Array:
        """The rings without their unused places, which are most of them."""
        return raw(self.items)[self._used()].view(self.items.dtype)

    @_filled.setter
    def _filled(self, items: Array) -> None:
        raw(self.items)[self._used()] = raw(items)

    def _used(self) -> Array:
        return np.arange(self.items.shape[1]) < self.counts[:, None]


class Histories:
    """Each listener's last `length` events, and the last `no_repeat` tracks that they played."""

    kept = ("events", "tracks")

    def __init__(self, listeners: int, length: int, no_repeat: int) -> None:
        self.length = length
        self.no_repeat = no_repeat
        self.events = Rings(listeners, length, empty=blank(1))
        self.tracks = Rings(listeners, no_repeat, empty=blank(1)["track"].copy())

    def add(self, events: Events) -> None:
        """Record `events`. Those of one listener must come in the order they happened."""
        self.tracks.add(events["listener"], events["track"])
        if self.length:
            self.events.add(events["listener"], events)

    def last(self, who: Array, length: int) -> tuple[Events, Array]:
        """Return the last events [len(who), length] and the last tracks [len(who), no_repeat]."""
        return self.events.last(who, length), self.tracks.last(who, self.no_repeat)
