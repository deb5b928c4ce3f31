"""What a listener remembers of the tracks they have heard. A look-up costs the same in any catalogue."""

import math

from simrec.events import DAY
from simrec.world.compiled import mechanism
from simrec.world.state import MEMORY_BUCKETS, MEMORY_WAYS, Record


@mechanism
def recall(me: Record, track: int) -> int:
    """The slot that holds the track, or -1 if it is unheard or forgotten."""
    first = (track % MEMORY_BUCKETS) * MEMORY_WAYS
    for slot in range(first, first + MEMORY_WAYS):
        if me.heard[slot] == track + 1:
            return slot
    return -1


@mechanism
def days_since(me: Record, slot: int) -> float:
    return max(me.clock / DAY - me.heard_at[slot], 0.0)


@mechanism
def remembered_plays(p: Record, me: Record, slot: int) -> float:
    return me.heard_count[slot] * math.exp2(-days_since(me, slot) / p.memory_half_life)


@mechanism
def _make_room(p: Record, me: Record, track: int) -> int:
    first = (track % MEMORY_BUCKETS) * MEMORY_WAYS
    faintest, least = first, math.inf
    for slot in range(first, first + MEMORY_WAYS):
        if me.heard[slot] == 0:
            return slot
        plays = remembered_plays(p, me, slot)
        if plays < least:
            faintest, least = slot, plays
    return faintest


@mechanism
def remember(p: Record, me: Record, track: int, slot: int, liked: bool) -> None:
    """Add one play of the track, which `recall` found at `slot`."""
    if slot < 0:
        slot = _make_room(p, me, track)
        me.heard[slot], me.heard_count[slot], me.heard_liked[slot] = track + 1, 0.0, 0
    me.heard_count[slot] = remembered_plays(p, me, slot) + 1.0
    me.heard_at[slot] = me.clock / DAY
    me.heard_liked[slot] |= liked
