"""Writing the tables, whole or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simrec.data.importing.sql import Database
from simrec.data.importing.stored import FORMAT, FORMAT_KEY, SIDE_TABLES, side_path
from simrec.data.importing.workspace import Workspace
from simrec.errors import refuse_existing
from simrec.events import schema

# The other event columns describe serving, which few real logs record.
_USUAL_COLUMNS = ("time", "session", "organic", "played", "duration", "like", "dislike")
_BATCH_ROWS = 1 << 17


def check_free(out: Path) -> None:
    """Stop if the event table or any side table exists, as even a stray one would be read with this log."""
    refuse_existing(out, *(side_path(out, name) for name in SIDE_TABLES))


def write_tables(work: Workspace, queries: Mapping[str, str], out: Path) -> None:
    """Write the result of each query, named `events` or as a side table, and add it to the report."""
    drafts = {}
    for name, query in queries.items():
        place = out if name == "events" else side_path(out, name)
        drafts[place] = work.folder / name
        rows, filled = _write(work.db, query, SIDE_TABLES.get(name, schema()), drafts[place])
        work.report.written[place] = rows
        if name == "events":
            work.report.lacks = [column for column in _USUAL_COLUMNS if column not in filled]
    _publish(drafts, out)


def _write(db: Database, query: str, columns: pa.Schema, path: Path) -> tuple[int, set[str]]:
    """Stream a query to Parquet. Return the number of rows, and the columns that hold any value."""
    columns = columns.with_metadata({FORMAT_KEY: str(FORMAT)})
    rows = 0
    filled = set()
    with pq.ParquetWriter(path, columns, compression="zstd") as writer:
        for batch in db.sql(query).to_arrow_reader(_BATCH_ROWS):
            held = {name for name in batch.column_names if batch[name].null_count < len(batch)}
            arrays = []
            for field in columns:
                if field.name in held:
                    arrays.append(batch[field.name].cast(field.type))
                else:
                    arrays.append(pa.nulls(len(batch), field.type))
            writer.write_batch(pa.record_batch(arrays, schema=columns))
            rows += len(batch)
            filled |= held
    return rows, filled


def _publish(drafts: Mapping[Path, Path], out: Path) -> None:
    """Move each draft to its place. The events go last, since readers look for them first."""
    check_free(out)  # again, as an import can take minutes
    moved = []
    try:
        for place in sorted(drafts, key=lambda place: place == out):
            moved.append(drafts[place].rename(place))
    except BaseException:
        for place in moved:
            place.unlink()
        raise
