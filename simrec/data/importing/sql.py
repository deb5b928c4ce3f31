"""The scratch database in which an import works."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeAlias

import duckdb

Database: TypeAlias = duckdb.DuckDBPyConnection


def connect(folder: Path) -> Database:
    """A database on disk, so that a log larger than memory is compressed and spills there."""
    # The limit covers only DuckDB's buffer manager, and each thread needs a share of it: both stay
    # low so that the whole process fits in 4 GB.
    settings: dict[str, Any] = {"memory_limit": "2GB", "threads": 2, "autoinstall_known_extensions": False}
    db = duckdb.connect(folder / "scratch.duckdb", config=settings)
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def literal(text: str) -> str:
    """Text as an SQL string. Views take no parameters, so a user's text enters SQL through this alone."""
    return "'" + text.replace("'", "''") + "'"


def one(db: Database, query: str) -> tuple[Any, ...]:
    """The first row of a query's result."""
    return db.execute(query).fetchall()[0]


def count(db: Database, source: str) -> int:
    return int(one(db, f"SELECT count(*) FROM {source}")[0])
