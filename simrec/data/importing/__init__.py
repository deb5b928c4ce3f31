"""Importing a real log as simrec's event table.

`log_files` finds the files and `layouts` recognises their source. `tables` opens each with its columns named
by role, and `rows` parses them. `plays`, `event_table` and `side_tables` make the tables that `output` writes
and `stored` reads back.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType

import duckdb

from simrec.data.importing.event_table import events_query
from simrec.data.importing.log_files import find_companions, find_plays, tables_in
from simrec.data.importing.options import Options
from simrec.data.importing.output import check_free, write_tables
from simrec.data.importing.plays import make_plays
from simrec.data.importing.reactions import attach_reactions
from simrec.data.importing.report import ImportReport
from simrec.data.importing.rows import type_rows
from simrec.data.importing.side_tables import LISTENERS_QUERY, friends_query, tracks_query
from simrec.data.importing.sql import connect
from simrec.data.importing.stored import ImportedLog, read_imported
from simrec.data.importing.tables import open_table
from simrec.data.importing.track_ids import check_track_ids
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

__all__ = ["ImportReport", "ImportedLog", "import_log", "read_imported"]


def import_log(
    log: Path,
    out: Path,
    columns: Mapping[str, str] = MappingProxyType({}),
    *,
    date_format: str | None = None,
    clock_format: str | None = None,
    length_format: str | None = None,
    zones: Mapping[str, str] = MappingProxyType({}),
    decimal: str | None = None,
    rating_scale: tuple[float, float] | None = None,
    encoding: str | None = None,
    quotes: bool | None = None,
    one_listener: bool = False,
) -> ImportReport:
    """Write the file or folder `log` as the event table `out`, with its side tables next to it.

    Nothing is overwritten. Where the values leave a doubt, an `InputError` names the option that settles it.

    Args:
        columns: Maps roles to the log's column names, as in `{"listener": "userId"}`. An empty name leaves
            the role out.
        date_format: A strptime format, or the unit of numeric times: s, ms, us, ns, mixed, days or excel.
        clock_format: What the numbers in a time-of-day column are: hhmm, hhmmss, hours, minutes, seconds
            or days.
        length_format: What a length such as `03:35:00` is: hh:mm:ss, or mm:ss to which a spreadsheet has
            added `:00`.
        zones: Maps abbreviations of time zones to offsets from UTC, as in `{"BST": "+01:00"}`.
        decimal: The decimal mark, a point or a comma.
        rating_scale: The lowest and the highest rating.
        encoding: The name of a Python codec for text files. The default is UTF-8.
        quotes: Whether quotation marks enclose cells, or are ordinary text.
        one_listener: Whether the whole log is the history of one listener.
    """
    log = Path(log)
    out = Path(out)
    options = Options(
        columns=columns,
        date_format=date_format,
        clock_format=clock_format,
        length_format=length_format,
        zones=zones,
        decimal=decimal,
        rating_scale=rating_scale,
        encoding=encoding,
        quotes=quotes,
        one_listener=one_listener,
    )
    report = ImportReport()
    try:
        parts = find_plays(log)
        check_free(out)
        out.parent.mkdir(parents=True, exist_ok=True)
        # Beside the output: moving from there is atomic, and the system's temporary folder may be in RAM.
        with TemporaryDirectory(prefix=".simrec-import-", dir=out.parent) as scratch:
            folder = Path(scratch).absolute()
            with connect(folder) as db:
                work = Workspace(db, folder, options, report)
                write_tables(work, _read_log(work, log, parts), out)
    except (duckdb.Error, OSError) as error:
        raise InputError(f"Can't import {log}: {str(error).splitlines()[0]}") from error
    return report


def _read_log(work: Workspace, log: Path, parts: list[Path]) -> dict[str, str]:
    """Read the plays and their companions, and return the SQL for each table to write."""
    table = open_table(work, parts)
    layout = table.layout
    if layout.signature or layout.header:
        work.note(f"Read as {layout.name}. {layout.note}".strip())
    companions = find_companions(parts[0], layout)
    reaction_files = [(companion, path) for companion, path in companions if "like" in companion.holds]

    check_track_ids(work, table)
    rows = type_rows(work, table, "play")
    make_plays(work, rows, has_reaction_files=bool(reaction_files))
    reacted = {kind for kind in ("like", "dislike") if attach_reactions(work.db, rows, kind)}
    track_tables = []
    friends = None
    for companion, path in companions:
        other = open_table(work, [path], companion)
        if companion.holds == "tracks":
            track_tables.append(other)
        elif companion.holds == "friends":
            friends = friends_query(work, other)
        else:
            attach_reactions(work.db, type_rows(work, other, companion.holds), companion.holds)
            reacted.add(companion.holds)

    queries = {
        "events": events_query(work, table, reacted),
        "tracks": tracks_query(work, track_tables),
        "listeners": LISTENERS_QUERY,
    }
    if friends:
        queries["friends"] = friends
    if log.is_dir():
        _note_unread_files(work, parts[0].parent, [*parts, *(path for _, path in companions)])
    return queries


def _note_unread_files(work: Workspace, folder: Path, read: list[Path]) -> None:
    names = {path.name for path in read}
    unread = [path.name for path in tables_in(folder) if path.name not in names]
    if unread:
        work.note(f"Files not read: {', '.join(unread)}.")
