"""Writing the tables, whole or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import refuse_existing
from .sql import Database
from .stored import FORMAT, FORMAT_KEY, SIDE_TABLES, side_path


def check_free(out: Path) -> None:
    # Even a side table that this import won't write: it would be read back as part of this log.
    refuse_existing(out, *(side_path(out, name) for name in SIDE_TABLES))


def write(db: Database, query: str, schema: pa.Schema, path: Path) -> tuple[int, set[str]]:
    """Stream a query to Parquet, with nulls for the columns that it lacks.

    Returns the number of rows, and the columns that hold any value.
    """
    schema = schema.with_metadata({FORMAT_KEY: str(FORMAT)})
    rows, filled = 0, set()
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in db.sql(query).to_arrow_reader(1 << 17):
            held = {name for name in batch.column_names if batch[name].null_count < len(batch)}
            arrays = [
                batch[field.name].cast(field.type) if field.name in held else pa.nulls(len(batch), field.type)
                for field in schema
            ]
            writer.write_batch(pa.record_batch(arrays, schema=schema))
            rows += len(batch)
            filled |= held
    return rows, filled


def publish(drafts: Mapping[Path, Path], out: Path) -> None:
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
