"""Reading a Parquet file as a table."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simrec.data.importing.layouts import layout_with_header
from simrec.data.importing.options import PER_SECOND
from simrec.data.importing.sources import Source
from simrec.data.importing.sql import path_literal
from simrec.data.importing.workspace import Workspace


def open_parquet(work: Workspace, path: Path) -> Source:
    """Open a Parquet file as a table."""
    scan = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
    names = work.db.sql(f"FROM {scan}").columns
    cells = []
    for place, stored in enumerate(pq.read_schema(path)):
        cell = f"#{place + 1}"
        if pa.types.is_duration(stored.type):
            # DuckDB reads the time spans of Arrow and pandas as bare numbers, without their unit.
            cell = f"to_seconds({cell} / {PER_SECOND[stored.type.unit]})"
        cells.append(f"{cell} AS c{place}")
    relation = f"(SELECT {', '.join(cells)} FROM {scan})"
    types = [str(kind) for kind in work.db.sql(f"FROM {relation}").types]
    return Source(names=names, types=types, relation=relation, layout=layout_with_header(path, names))
