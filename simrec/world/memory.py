"""What a listener remembers of the tracks they have heard. A look-up costs the same in any catalogue.

A slot is a place in the pages of all listeners, counted from the first. Here and in `taste`, a value is
multiplied by a parameter's inverse, which the processor can work out while it waits for the value.
"""

import math

import numpy as np

from simrec.events import DAY, Array
from simrec.kernels.compiled import Record, inlined
from simrec.kernels.processor import claim, lowest, matches
from simrec.world.state import MEMORY_BUCKETS, MEMORY_WAYS, PAGE_SIZE

EVERY_BIT = -1
BUCKET_BITS = -(1 << 31) + MEMORY_BUCKETS - 1  # with the sign, so that an empty slot is in no bucket


@inlined
def halved(times: float) -> float:
    """In single precision, as memory is."""
    return math.exp2(np.float32(-times))


@inlined
def pages_in_use(me: Record) -> int:
    return (me.remembered + PAGE_SIZE - 1) // PAGE_SIZE


@inlined
def recall(me: Record, memory: Array, track: int) -> int:
    """The slot that holds the track, or -1 if it is unheard or forgotten."""
    for page in range(pages_in_use(me)):
        places = matches(memory[me.pages[page]].track, track, EVERY_BIT)
        if places:
            return me.pages[page] * PAGE_SIZE + lowest(places)
    return -1


@inlined
def was_liked(memory: Array, slot: int) -> bool:
    return slot >= 0 and memory[slot // PAGE_SIZE].liked[slot % PAGE_SIZE] > 0


@inlined
def days_since(me: Record, memory: Array, slot: int) -> float:
    return max(me.clock * (1 / DAY) - memory[slot // PAGE_SIZE].day[slot % PAGE_SIZE], 0.0)


@inlined
def remembered_plays(p: Record, me: Record, memory: Array, slot: int) -> float:
    faded = halved(days_since(me, memory, slot) * (1 / p.memory_half_life))
    return memory[slot // PAGE_SIZE].plays[slot % PAGE_SIZE] * faded


@inlined
def _next_slot(me: Record, memory: Array) -> int:
    page, place = me.remembered // PAGE_SIZE, me.remembered % PAGE_SIZE
    if place == 0:
        if me.pages[page] == 0:
            me.pages[page] = claim(memory[0].track)
        for later in range(PAGE_SIZE):
            memory[me.pages[page]].track[later] = -1
    me.remembered += 1
    return me.pages[page] * PAGE_SIZE + place


@inlined
def _faintest_slot(p: Record, me: Record, memory: Array, bucket: int) -> int:
    faintest, least = -1, math.inf
    for page in range(pages_in_use(me)):
        places = matches(memory[me.pages[page]].track, bucket, BUCKET_BITS)
        while places:
            slot, places = me.pages[page] * PAGE_SIZE + lowest(places), places & (places - 1)
            plays = remembered_plays(p, me, memory, slot)
            if plays < least:
                faintest, least = slot, plays
    return faintest


@inlined
def remember(p: Record, me: Record, memory: Array, track: int, slot: int, liked: bool) -> None:
    """Add one play of the track, which `recall` found at `slot`."""
    plays, bucket = 0.0, track % MEMORY_BUCKETS
    if slot >= 0:
        plays, liked = remembered_plays(p, me, memory, slot), liked or was_liked(memory, slot)
    elif me.in_bucket[bucket] < MEMORY_WAYS:
        me.in_bucket[bucket] += 1
        slot = _next_slot(me, memory)
    else:
        slot = _faintest_slot(p, me, memory, bucket)
    page, place = memory[slot // PAGE_SIZE], slot % PAGE_SIZE
    page.track[place], page.plays[place], page.liked[place] = track, plays + 1.0, liked
    page.day[place] = me.clock * (1 / DAY)
