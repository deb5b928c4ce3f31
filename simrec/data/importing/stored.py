"""An imported log on disk: the event table, and the side tables that lie next to it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simrec.errors import InputError
from simrec.events import schema

FORMAT = 1
FORMAT_KEY = b"simrec.format"

# Row i of `tracks` describes track i, and row i of `listeners` listener i. What is unknown is null.
SIDE_TABLES = {
    "tracks": pa.schema(
        [
            ("track", pa.int32()),
            ("original", pa.string()),
            ("artist", pa.int32()),  # dense from 0
            ("genre", pa.int32()),  # dense from 0
            ("duration", pa.float32()),  # seconds
            ("embedding", pa.list_(pa.float32())),
        ]
    ),
    "listeners": pa.schema([("listener", pa.int32()), ("original", pa.string())]),
    # Each friendship stands twice, once from either side.
    "friends": pa.schema([("listener", pa.int32()), ("friend", pa.int32())]),
}


@dataclass(frozen=True)
class ImportedLog:
    """Events of `simrec.events.schema()`, by time and then listener, and the side tables that exist."""

    events: pa.Table
    tracks: pa.Table | None = None
    listeners: pa.Table | None = None
    friends: pa.Table | None = None

    def has(self, column: str) -> bool:
        """Return whether any event has a value in this column."""
        return bool(self.events[column].null_count < len(self.events))


def side_path(events: Path, name: str) -> Path:
    """Return where a side table lies: `log.parquet` has `log.tracks.parquet`."""
    return events.with_name(f"{events.name.removesuffix('.parquet')}.{name}.parquet")


def read_imported(path: str | Path, *, last_events: int | None = None) -> ImportedLog:
    """Read what `simrec import` wrote. With `last_events`, only that many of the latest events are read."""
    path = Path(path)
    events = _read(path, schema(), last_events)
    side_tables = {}
    for name, columns in SIDE_TABLES.items():
        side = side_path(path, name)
        if side.exists():
            side_tables[name] = _read(side, columns)
    return ImportedLog(events, **side_tables)


def _read(path: Path, expected: pa.Schema, last_rows: int | None = None) -> pa.Table:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    foreign = f"{path} is not an imported log. Make one with `simrec import LOG --out EVENTS.parquet`."
    try:
        stored = pq.read_schema(path)
        metadata = stored.metadata or {}
        version = int(metadata.get(FORMAT_KEY, 0))
        if 0 < version <= FORMAT and stored.equals(expected):
            return pq.read_table(path) if last_rows is None else _read_last(path, last_rows)
    except (ValueError, OSError) as error:
        raise InputError(f"{foreign} ({error})") from error
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this simrec reads up to {FORMAT}. Upgrade simrec."
        )
    raise InputError(foreign)


def _read_last(path: Path, rows: int) -> pa.Table:
    """Return the last rows of a file, reading only the row groups that hold them."""
    with pq.ParquetFile(path) as file:
        first_group = file.num_row_groups
        held = 0
        while first_group > 0 and held < rows:
            first_group -= 1
            held += file.metadata.row_group(first_group).num_rows
        table = file.read_row_groups(range(first_group, file.num_row_groups))
    return table.slice(max(held - rows, 0))
