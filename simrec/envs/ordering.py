"""Putting the plays of one window of time in order."""

from collections.abc import Sequence

import numpy as np

from simrec.events import Array
from simrec.kernels.compiled import entry, in_parts, inlined

PER_BUCKET = 2  # records, on average
PER_THREAD = 20_000  # fewer records are in order before another thread has started


@inlined
def _bucket(time: float, start: float, scale: float, buckets: int) -> int:
    return min(max(int((time - start) * scale), 0), buckets - 1)


@entry
def _count(part: Array, start: float, scale: float, sizes: Array) -> None:
    for record in part:
        sizes[_bucket(record.time, start, scale, len(sizes))] += 1


@entry
def _deal(part: Array, start: float, scale: float, places: Array, first: int, last: int, out: Array) -> None:
    """Move the records of the buckets from `first` to `last` to their next free places."""
    for record in part:
        bucket = _bucket(record.time, start, scale, len(places))
        if first <= bucket <= last:
            out[places[bucket]] = record
            places[bucket] += 1


@entry
def _settle(records: Array, spare: Array) -> None:
    """Sort by insertion, since each record is within a few places of its own."""
    for at in range(1, len(records)):
        if records[at].time < records[at - 1].time:
            spare[0] = records[at]
            place = at
            while place > 0 and spare[0].time < records[place - 1].time:
                records[place] = records[place - 1]
                place -= 1
            records[place] = spare[0]


def in_time_order(parts: Sequence[Array], start: float, end: float, threads: int) -> Array:
    """Return the records of `parts` sorted by their times, which are from `start` to `end`.

    Equal times keep their order. It is a bucket sort, in which each thread fills a range of the buckets.
    """
    total = sum(len(part) for part in parts)
    out = np.empty(total, parts[0].dtype)
    sizes = np.zeros(total // PER_BUCKET + 1, np.int32)
    scale = len(sizes) / max(end - start, 1.0)
    for part in parts:
        _count(part, start, scale, sizes)
    places = np.cumsum(sizes, dtype=np.int32) - sizes

    def fill(buckets: Array) -> None:
        first = buckets[0]
        last = buckets[-1]
        begin = places[first]
        for part in parts:
            _deal(part, start, scale, places, first, last, out)
        _settle(out[begin : places[last]], spare=np.empty(1, out.dtype))

    in_parts(fill, np.arange(len(sizes)), threads, per_thread=PER_THREAD // PER_BUCKET)
    return out
