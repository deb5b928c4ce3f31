"""The two periods of a real log that calibration uses: one to fit to, and a later one to check on."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from simrec.data.importing import ImportedLog
from simrec.errors import InputError
from simrec.events import DAY

MAX_DAYS = 180
MAX_EVENTS = 1_500_000
FEWEST_EVENTS = 500
CHECKED = 1 / 3  # of the days
UNTIMED_DAYS = 28


@dataclass(frozen=True)
class Periods:
    early: pa.Table
    late: pa.Table  # empty if the log has no times, or only one day
    early_days: int
    late_days: int
    split: float  # the time at which the later period starts
    listeners: int  # in either period
    tracks: int
    notes: list[str]


def cut(log: ImportedLog) -> Periods:
    """Keep to what a simulation can repeat many times: the log's last days, and a sample of its listeners."""
    events, notes, early_days, late_days, split = log.events, [], UNTIMED_DAYS, 0, math.inf
    if log.has("time"):
        day = events["time"].to_numpy() // DAY
        first = int(np.searchsorted(day, day[-1] + 1 - MAX_DAYS))
        days = int(day[-1] - day[first] + 1)
        late_days = round(days * CHECKED)
        early_days, split = days - late_days, (day[-1] + 1 - late_days) * DAY
        if first:
            events = events.slice(first)
            span = f"The log spans {day[-1] - day[0] + 1:,.0f} days."
            notes.append(f"{span} Only the last {days} were used, with {len(events):,} events.")
    if len(events) > MAX_EVENTS:
        listener, share = events["listener"].to_numpy(), MAX_EVENTS / len(events)
        events = events.filter((np.random.default_rng(0).random(listener.max() + 1) < share)[listener])
        notes.append(f"A random {share:.1%} of the listeners were used, with {len(events):,} events.")
    late = events["time"].to_numpy() >= split
    early = events.filter(~late)
    if len(early) < FEWEST_EVENTS:
        shortage = f"The period to fit to has {len(early):,} events, and a fit needs {FEWEST_EVENTS}."
        raise InputError(" ".join([shortage, *notes]))
    counts = (len(events[name].unique()) for name in ("listener", "track"))
    return Periods(
        early, events.filter(late), early_days, late_days, split, next(counts), next(counts), notes
    )
