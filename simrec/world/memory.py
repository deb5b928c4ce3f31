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
    """Return what is left of 1 after halving it this many times, in single precision as memory is."""
    return math.exp2(np.float32(-times))


@inlined
def pages_in_use(listener: Record) -> int:
    """Return how many pages hold the listener's remembered tracks."""
    return (listener.remembered + PAGE_SIZE - 1) // PAGE_SIZE


@inlined
def recall(listener: Record, memory: Array, track: int) -> int:
    """Return the slot that holds the track, or -1 if it is unheard or forgotten."""
    for number in range(pages_in_use(listener)):
        page = listener.pages[number]
        places = matches(memory[page].track, track, EVERY_BIT)
        if places:
            return page * PAGE_SIZE + lowest(places)
    return -1


@inlined
def was_liked(memory: Array, slot: int) -> bool:
    """Return whether the listener has liked the track in this slot."""
    if slot < 0:
        return False
    page = memory[slot // PAGE_SIZE]
    return page.liked[slot % PAGE_SIZE] > 0


@inlined
def days_since(listener: Record, memory: Array, slot: int) -> float:
    """Return the days since the last play of the track in this slot."""
    page = memory[slot // PAGE_SIZE]
    today = listener.clock * (1 / DAY)
    return max(today - page.day[slot % PAGE_SIZE], 0.0)


@inlined
def remembered_plays(params: Record, listener: Record, memory: Array, slot: int) -> float:
    """Return the faded count of plays of the track in this slot."""
    page = memory[slot // PAGE_SIZE]
    half_lives = days_since(listener, memory, slot) * (1 / params.memory_half_life)
    return page.plays[slot % PAGE_SIZE] * halved(half_lives)


@inlined
def _next_slot(listener: Record, memory: Array) -> int:
    number = listener.remembered // PAGE_SIZE
    place = listener.remembered % PAGE_SIZE
    if place == 0:
        if listener.pages[number] == 0:
            listener.pages[number] = claim(memory[0].track)
        page = memory[listener.pages[number]]
        for later in range(PAGE_SIZE):
            page.track[later] = -1
    listener.remembered += 1
    return listener.pages[number] * PAGE_SIZE + place


@inlined
def _faintest_slot(params: Record, listener: Record, memory: Array, bucket: int) -> int:
    faintest = -1
    least = math.inf
    for number in range(pages_in_use(listener)):
        page = listener.pages[number]
        places = matches(memory[page].track, bucket, BUCKET_BITS)
        while places:
            slot = page * PAGE_SIZE + lowest(places)
            places &= places - 1  # clears the lowest bit
            plays = remembered_plays(params, listener, memory, slot)
            if plays < least:
                faintest = slot
                least = plays
    return faintest


@inlined
def remember(params: Record, listener: Record, memory: Array, track: int, slot: int, liked: bool) -> None:
    """Add one play of the track, which `recall` found at `slot`."""
    plays = 0.0
    bucket = track % MEMORY_BUCKETS
    if slot >= 0:
        plays = remembered_plays(params, listener, memory, slot)
        liked = liked or was_liked(memory, slot)
    elif listener.in_bucket[bucket] < MEMORY_WAYS:
        listener.in_bucket[bucket] += 1
        slot = _next_slot(listener, memory)
    else:
        slot = _faintest_slot(params, listener, memory, bucket)
    page = memory[slot // PAGE_SIZE]
    place = slot % PAGE_SIZE
    page.track[place] = track
    page.plays[place] = plays + 1.0
    page.liked[place] = liked
    page.day[place] = listener.clock * (1 / DAY)
