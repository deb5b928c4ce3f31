"""A table's rows as typed plays and reactions, each with the reason if it can't be used."""

from __future__ import annotations

from ...errors import InputError
from .cells import absent, flag, number
from .sql import Database, literal, one
from .tables import Table
from .times import seconds

_PLAYS = ("listen", "listened", "play", "played", "stream", "scrobble")
_AMOUNTS = ("played", "played_percent", "played_seconds", "played_ms", "duration", "duration_ms", "count")


def track_key(table: Table) -> str:
    """SQL for what tells tracks apart: an id, else artist and title, else the artist alone."""
    table.require("track", "title", "artist")
    track, title, artist = (table.key(role) for role in ("track", "title", "artist"))
    if "title" in table.types:
        return f"coalesce({track}, {artist} || chr(9) || {title}, {title})"
    return track if "track" in table.types else artist


def genre_key(table: Table) -> str:
    """SQL for the first genre of a cell."""
    if table.types.get("genre", "").endswith("[]"):
        return "genre[1]::VARCHAR"
    mark = " " if table.report.columns.get("genre", "").endswith(":token_seq") else "|"
    return f"nullif(trim(split_part({table.key('genre')}, '{mark}', 1)), '(no genres listed)')"


def stage(db: Database, table: Table, kind: str, date_format: str | None, notes: list[str]) -> str:
    """Make a table of typed rows, whose `rowid` is their order in the file, and return its name.

    `kind` is what a row is ('play', 'like' or 'dislike') unless an event column says.
    """
    table.require("listener")
    track = track_key(table)
    values = {role: flag(table, role) for role in table.types if role in ("organic", "like", "dislike")}
    for role in sorted(table.types.keys() & {*_AMOUNTS, "rating"}):
        value = number(db, table, role)
        values[role] = value if role == "rating" else f"if({value} >= 0, {value}, NULL)"
    clock = next((role for role in ("time", "date") if role in table.types), None)
    if clock:
        values[clock] = seconds(db, table, date_format, notes)

    def parsed(role: str | None) -> str:
        return f"parsed_{role}" if role in values else "NULL"

    listener, event = table.key("listener"), f"lower({table.key('event')})"
    kinds = f"if({event} IN {_PLAYS}, 'play', {event})" if "event" in table.types else f"'{kind}'"
    # Each fault: when it holds, the reason, and a cell to show as an example.
    faults = [
        (" AND ".join(f'"{role}" IS NULL' for role in table.types), "blank", "NULL"),
        (f"{listener} IS NULL", "no listener", "NULL"),
        (f"{listener} = {literal(table.report.columns['listener'])}", "a repeat of the header", "NULL"),
        (f"{track} IS NULL", "no track", "NULL"),
        (f"{kinds} IN ('unlike', 'undislike')", "takes back a like or dislike, which the log keeps", "NULL"),
        (f"coalesce({kinds} NOT IN ('play', 'like', 'dislike'), true)", "unknown event type", event),
        (absent(table, clock) if clock else "false", "no time", "NULL"),
        (f"{parsed('count')} = 0", "a play count of 0", "NULL"),
        *(
            (f"{parsed(role)} IS NULL AND NOT {absent(table, role)}", f"unreadable {role}", table.key(role))
            for role in values
        ),
    ]
    fault = "CASE " + " ".join(f"WHEN {when} THEN {i}" for i, (when, _, _) in enumerate(faults)) + " END"
    example = "CASE _fault " + " ".join(f"WHEN {i} THEN {cell}" for i, (*_, cell) in enumerate(faults))
    typed = ", ".join(["*", *(f"{value} AS parsed_{role}" for role, value in values.items())])
    duration = f"nullif(coalesce({parsed('duration')}, {parsed('duration_ms')} / 1000), 0)"
    heard = f"coalesce({parsed('played_seconds')}, {parsed('played_ms')} / 1000)"
    name = f"{table.view}_rows"
    db.execute(f"""
        CREATE TABLE {name} AS
        SELECT _fault::TINYINT AS fault, ({example} END)::VARCHAR AS example, {kinds} AS kind,
            {listener} AS listener, {track} AS track, {parsed(clock)}::DOUBLE AS time,
            {table.key("session")} AS session, {table.key("artist")} AS artist, {genre_key(table)} AS genre,
            coalesce({parsed("played")}, {parsed("played_percent")} / 100, {heard} / {duration})::FLOAT
                AS played,
            {duration}::FLOAT AS duration, {parsed("organic")}::BOOLEAN AS organic,
            {parsed("like")}::BOOLEAN AS liked, {parsed("dislike")}::BOOLEAN AS disliked,
            {parsed("rating")}::DOUBLE AS rating
        FROM (SELECT *, {fault} AS _fault FROM (SELECT {typed} FROM {table.view}))""")

    found = f"SELECT fault, count(*), min(example) FROM {name} WHERE fault >= 0 GROUP BY 1 ORDER BY 1"
    for i, rows, cell in db.execute(found).fetchall():
        table.report.drop(faults[i][1] + (f", such as '{cell}'" if cell else ""), rows)
    if "played" in values and one(db, f"SELECT avg((played > 2)::INT) > 0.25 FROM {name}")[0]:
        raise InputError(
            f"{table.describe('played')} should hold fractions from 0 to 1. Give its unit with --column "
            "played_percent=NAME, played_seconds=NAME or played_ms=NAME."
        )
    table.report.ignore("embedding", "friend", *(() if kind == "play" else ("organic",)))
    return name
