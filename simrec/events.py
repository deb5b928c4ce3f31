"""The event log: one schema for the simulator, the agents, the metrics and imported data.

In memory a log is a NumPy record array of `EVENT`; on disk it is a Parquet table of `schema()`.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

Array: TypeAlias = NDArray[Any]
Events: TypeAlias = NDArray[Any]

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
FRESH_AGE = 7 * DAY  # up to which a release counts as fresh
SESSION_GAP = 30 * MINUTE  # a longer pause between two plays starts a new session
HALF_PLAYED = 0.5  # a play that stops before this fraction of the track is a skip
ROW_GROUP = 1 << 18  # events
SURFACES = ("phone", "speaker")

EVENT = np.dtype(
    [
        ("listener", "i4"),
        ("session", "i4"),  # counts each listener's sessions from 0
        ("time", "f8"),  # seconds, at the start of the play
        ("track", "i4"),
        ("organic", "?"),  # chosen by the listener, not recommended
        ("played", "f4"),  # fraction of the track
        ("duration", "f4"),  # of the whole track, in seconds
        ("like", "?"),
        ("dislike", "?"),
        ("surface", "i1"),  # index into SURFACES
        ("position", "i2"),  # in the queue, from 0
        ("agent", "i1"),  # which of the arm's agents served it
        ("propensity", "f4"),  # chance that this track was put in this position
        ("version", "i4"),  # how many times the agent's weights had been published
    ],
    align=True,
)
COLUMNS: tuple[str, ...] = EVENT.names or ()

# What stands in memory for a value that is null on disk, by NumPy kind.
_MISSING = {"i": -1, "f": np.nan, "b": False}


def blank(shape: int | tuple[int, ...]) -> Events:
    """Events with every value missing. They pad histories, where `track == -1` gives them away."""
    row = np.array(tuple(_MISSING[EVENT[name].kind] for name in COLUMNS), EVENT)
    return np.tile(row, shape)


def raw(records: Array) -> Array:
    """Records as bytes, which NumPy copies many times faster than field by field."""
    return records.view(f"V{records.itemsize}")


def join(parts: Sequence[Array]) -> Array:
    """Concatenate record arrays."""
    return parts[0] if len(parts) == 1 else np.concatenate([raw(part) for part in parts]).view(parts[0].dtype)


def enjoyed(events: Events) -> Array:
    """Which events count as positive: liked, or at least half played and not disliked.

    In a log that lacks played fractions every play counts, unless it was disliked.
    """
    return (events["track"] >= 0) & (events["like"] | ~((events["played"] < HALF_PLAYED) | events["dislike"]))


def grade(events: Events) -> Array:
    """How each play went: 3 for a like, 2 for one enjoyed, 1 for a skip and 0 for a dislike."""
    return np.where(events["dislike"] & ~events["like"], 0, 1 + enjoyed(events) + events["like"].astype(int))


def schema() -> pa.Schema:
    """The columns of a log on disk. `surface` and `agent` are names, and what is unknown is null."""
    import pyarrow as pa

    named = {"surface": pa.string(), "agent": pa.string()}
    return pa.schema([(name, named.get(name) or pa.from_numpy_dtype(EVENT[name])) for name in COLUMNS])


def to_table(events: Events, agents: Sequence[str]) -> pa.Table:
    """Events as an Arrow table. `agents` names the values of the `agent` column."""
    import pyarrow as pa

    columns = {}
    for name in COLUMNS:
        values = np.ascontiguousarray(events[name])
        missing = values < 0 if values.dtype.kind == "i" else np.isnan(values)
        columns[name] = pa.array(values, mask=missing)
    columns["surface"] = pa.array(SURFACES).take(columns["surface"])
    columns["agent"] = pa.array(agents, pa.string()).take(columns["agent"])
    return pa.table(columns, schema=schema())


def write_events(events: Events, agents: Sequence[str], path: Path) -> None:
    """As Parquet, a row group at a time, so that a large log is never in memory twice."""
    import pyarrow.parquet as pq

    # Nearly every time and listener in a group is distinct, so a dictionary of them would be wasted work.
    few = [name for name in COLUMNS if name not in ("listener", "time", "track", "played")]
    with pq.ParquetWriter(path, schema(), compression="zstd", use_dictionary=few) as writer:
        for start in range(0, max(len(events), 1), ROW_GROUP):
            writer.write_table(to_table(events[start : start + ROW_GROUP], agents))


def from_table(table: pa.Table) -> Events:
    """An Arrow table of `schema()` as events. Null becomes -1, NaN or False, by the column's type."""
    import pyarrow as pa
    import pyarrow.compute as pc

    names = {"surface": pa.array(SURFACES), "agent": pc.unique(table["agent"]).drop_null()}
    events = np.zeros(len(table), EVENT)
    for name in COLUMNS:
        column = pc.index_in(table[name], names[name]) if name in names else table[name]
        events[name] = column.fill_null(_MISSING[EVENT[name].kind]).to_numpy()
    return events


class Log:
    """Records in time order. It grows at one end and can forget at the other."""

    kept = ("records",)

    def __init__(self, records: Array) -> None:
        self.records = records

    @property
    def records(self) -> Array:
        return self.between()

    @records.setter
    def records(self, records: Array) -> None:
        self._records, self._added = records, list[Array]()
        self._start, self._end = 0, len(records)

    def extend(self, records: Array) -> None:
        """Add later records, which must not change afterwards. They are joined on when the log is read."""
        self._added.append(records)

    def between(self, start: float = -np.inf, end: float = np.inf) -> Array:
        """A read-only view of the records with `start <= time < end`."""
        self._take_in()
        view = self._records[self._index(start) : self._index(end)]
        view.flags.writeable = False
        return view

    def forget(self, before: float) -> None:
        self._take_in()
        self._start = self._index(before)

    def _take_in(self) -> None:
        if self._end + (added := sum(map(len, self._added))) > len(self._records):
            # A new buffer each time, so that views handed out earlier stay as they were.
            kept = self._records[self._start : self._end]
            self._added.insert(0, kept)
            self._records, self._start, self._end = np.zeros(2 * (len(kept) + added), kept.dtype), 0, 0
        while self._added:
            if len(part := self._added.pop(0)):
                raw(self._records)[self._end : self._end + len(part)] = raw(part)
                self._end += len(part)

    def _index(self, time: float) -> int:
        # np.searchsorted would first copy the whole strided column.
        return bisect.bisect_left(self._records["time"], time, self._start, self._end)
