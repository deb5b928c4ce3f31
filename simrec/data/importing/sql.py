"""The scratch database in which an import works."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import duckdb

Database: TypeAlias = duckdb.DuckDBPyConnection
_SAMPLE_ROWS = 100_000


def connect(folder: Path) -> Database:
    """Open a database on disk, so that a log larger than memory is compressed and spills there."""
    # The limit covers only DuckDB's buffer manager, and each thread needs a share of it: both stay
    # low so that the whole process fits in 4 GB.
    settings: dict[str, Any] = {"memory_limit": "2GB", "threads": 2, "autoinstall_known_extensions": False}
    db = duckdb.connect(folder / "scratch.duckdb", config=settings)
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def literal(text: str) -> str:
    """Return text as an SQL string. Views take no parameters, so a user's text enters SQL by this alone."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def path_literal(path: Path) -> str:
    """Return a path as an SQL string that DuckDB, which reads every path as a glob, takes literally."""
    return literal(glob.escape(str(path.absolute())))


def is_among(cell: str, words: Iterable[str]) -> str:
    """Return SQL for whether a cell is one of the words. A long IN would be a join, which reorders rows."""
    return f"list_contains([{', '.join(map(literal, words))}], {cell})"


def matches(cell: str, pattern: str) -> str:
    """Return SQL for whether the whole of a cell fits a regular expression."""
    return f"regexp_full_match({cell}, {literal(pattern)})"


def first_known(values: Iterable[str]) -> str:
    """Return SQL for the first of the values that is not null."""
    return f"coalesce({', '.join([*values, 'NULL'])})"


def one(db: Database, query: str) -> tuple[Any, ...]:
    """Return the first row of a query's result."""
    return db.execute(query).fetchall()[0]


def scalar(db: Database, query: str) -> Any:
    """Return the first value of a query's result, or None if it has no rows."""
    rows = db.execute(f"{query} LIMIT 1").fetchall()
    return rows[0][0] if rows else None


def count(db: Database, source: str) -> int:
    """Return the number of rows in `source`, which is whatever can follow FROM."""
    return int(one(db, f"SELECT count(*) FROM {source}")[0])


def quantile(db: Database, table: str, value: str, share: float) -> float | None:
    """Return a quantile of a value over evenly spaced rows of a table, or None if it is always null."""
    step = scalar(db, f"SELECT count({value}) FROM {table}") // _SAMPLE_ROWS | 1
    found = scalar(db, f"SELECT quantile_disc({value}, {share}) FROM {table} WHERE rowid % {step} = 0")
    return None if found is None else float(found)
