"""Importing a real log as simrec's event table.

`layout` finds the files, `tables` opens each with its columns named by role, `rows` types and checks
them, `plays` makes the events, `sides` the side tables, and `output` writes what `stored` reads back.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType

import duckdb

from ...errors import InputError
from ...events import schema
from .columns import check_roles
from .layout import Layout, find_files
from .output import check_free, publish, write
from .plays import attach, events_query, number_plays
from .report import ImportReport
from .rows import stage
from .sides import LISTENERS_QUERY, friends_query, tracks_query
from .sql import Database, connect
from .stored import SIDE_TABLES, ImportedLog, read_imported, side_path
from .tables import Table, open_table

__all__ = ["ImportReport", "ImportedLog", "import_log", "read_imported"]

# The other event columns describe serving, which only a simulation records.
_IMPORTABLE = ("time", "session", "organic", "played", "duration", "like", "dislike")


def import_log(
    log: Path, out: Path, columns: Mapping[str, str] = MappingProxyType({}), *, date_format: str | None = None
) -> ImportReport:
    """Write the file or folder `log` as the event table `out`, with its side tables next to it.

    `columns` maps roles to the log's own column names, as in `{"listener": "userId"}`. `date_format` is
    a strptime format, or the unit of numeric times: `s`, `ms`, `us`, `ns` or `excel`. Nothing is overwritten.
    """
    log, out = Path(log), Path(out)
    check_roles(columns)
    report = ImportReport()
    try:
        layout = find_files(log)
        check_free(out)
        out.parent.mkdir(parents=True, exist_ok=True)
        # Beside the output: moving from there is atomic, and the system's temporary folder may be in RAM.
        with (
            TemporaryDirectory(prefix=".simrec-import-", dir=out.parent) as scratch,
            connect(Path(scratch).absolute()) as db,
        ):
            drafts = {}
            for name, query in _queries(db, layout, columns, date_format, report).items():
                place = out if name == "events" else side_path(out, name)
                drafts[place] = Path(scratch, name).absolute()
                report.written[place], filled = write(
                    db, query, SIDE_TABLES.get(name, schema()), drafts[place]
                )
                if name == "events":
                    report.lacks = [column for column in _IMPORTABLE if column not in filled]
            publish(drafts, out)
    except (duckdb.Error, OSError) as error:
        raise InputError(f"Can't import {log}: {str(error).splitlines()[0]}") from error
    return report


def _queries(
    db: Database, layout: Layout, columns: Mapping[str, str], date_format: str | None, report: ImportReport
) -> dict[str, str]:
    """Read every file, and give the SQL for each table to write."""

    def read(path: Path) -> Table:
        table = open_table(db, f"file{len(report.files)}", path, columns, strict=path == layout.plays)
        report.files.append(table.report)
        return table

    main = read(layout.plays)
    rows = stage(db, main, "play", date_format, report.notes)
    number_plays(db, rows, main)
    reacted = {kind for kind in ("like", "dislike") if attach(db, rows, kind, main.report)}
    for kind, path in layout.reactions.items():
        table = read(path)
        attach(db, stage(db, table, kind, date_format, report.notes), kind, table.report)
        reacted.add(kind)
    queries = {
        "events": events_query(db, main, reacted, report.notes),
        "tracks": tracks_query(db, [read(path) for path in layout.tracks], report.notes),
        "listeners": LISTENERS_QUERY,
    }
    if layout.friends:
        queries["friends"] = friends_query(db, read(layout.friends))
    return queries
