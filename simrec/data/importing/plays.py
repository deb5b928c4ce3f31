"""Typed rows become events: dense ids, reactions on their plays, and sessions."""

from __future__ import annotations

from ...errors import InputError
from ...events import DAY, SESSION_GAP
from .report import FileReport
from .sql import Database, count, one
from .tables import Table

REACTION_DELAY = DAY
RATING_SCALES = (1, 5, 10, 100)


def dense(db: Database, name: str, originals: str) -> None:
    """Make the table `name(id, original)`. Ids follow the originals' order, not the order of rows."""
    db.execute(f"""
        CREATE TABLE {name} AS
        SELECT (row_number() OVER (ORDER BY try_cast(original AS DOUBLE), original) - 1)::INT AS id, original
        FROM (SELECT DISTINCT original FROM ({originals}) AS t(original) WHERE original IS NOT NULL)""")


def number_plays(db: Database, rows: str, table: Table) -> None:
    """Make `listeners`, `tracks`, `plays`, and an empty table of `reactions`."""
    usable = f"FROM {rows} WHERE fault IS NULL AND kind = 'play'"
    if not count(db, f"({usable})"):
        reasons = table.report.reasons()
        advice = " Try --date-format." if "unreadable time" in reasons or "unreadable date" in reasons else ""
        raise InputError(f"{table.report.name} has no usable plays.{reasons}{advice}")
    dense(db, "listeners", f"SELECT listener {usable}")
    dense(db, "tracks", f"SELECT track {usable}")
    db.execute(f"""
        CREATE TABLE plays AS
        SELECT p.* EXCLUDE (fault, example, kind, listener, track), l.id AS listener, t.id AS track
        FROM (SELECT rowid AS play, * {usable}) p
        JOIN listeners l ON p.listener = l.original JOIN tracks t ON p.track = t.original;
        CREATE TABLE reactions (play BIGINT, kind VARCHAR)""")


def attach(db: Database, rows: str, kind: str, report: FileReport) -> bool:
    """Mark the play that each like or dislike answers. Returns whether the table had any.

    That is the last play of the track in the day before, or else the next within a session's gap, as
    some services stamp a play when it ends. A reaction with no such play is dropped: making an event
    of it would invent a play.
    """
    usable = f"(SELECT rowid AS reaction, * FROM {rows} WHERE fault IS NULL AND kind = '{kind}')"
    total = count(db, usable)
    if not total:
        return False
    db.execute(f"""
        CREATE OR REPLACE TABLE matched AS
        SELECT first(play ORDER BY delay < 0, abs(delay), play DESC) AS play
        FROM (
            SELECT reaction, play, coalesce(r.time - p.time, 0) AS delay FROM {usable} r
            JOIN listeners l ON r.listener = l.original JOIN tracks t ON r.track = t.original
            JOIN plays p ON p.listener = l.id AND p.track = t.id)
        WHERE delay BETWEEN {-SESSION_GAP} AND {REACTION_DELAY} GROUP BY reaction;
        INSERT INTO reactions SELECT DISTINCT play, '{kind}' FROM matched""")
    matched, marked = one(db, "SELECT count(*), count(DISTINCT play) FROM matched")
    report.drop(
        f"a {kind} with no play of that track in the day before or the 30 minutes after", total - matched
    )
    report.drop(f"a second {kind} of the same play", matched - marked)
    return True


def events_query(db: Database, table: Table, reacted: set[str], notes: list[str]) -> str:
    """SQL for the finished events. `reacted` are the kinds of reaction that came as rows of their own."""
    opinions = {"like": "liked", "dislike": "disliked"}
    if "rating" in table.types and not (reacted or opinions.keys() & table.types):
        opinions = _from_ratings(db, notes)
    elif "rating" in table.types:
        notes.append("Ratings are not used, as the log has likes or dislikes of its own.")
    for kind in reacted:
        marked = f"play IN (SELECT play FROM reactions WHERE kind = '{kind}')"
        opinions[kind] = f"coalesce({opinions[kind]}, false) OR {marked}"

    over, fractions = one(db, "SELECT count(*) FILTER (played > 1), count(played) FROM plays")
    if over:
        notes.append(f"{over:,} plays ran past the track's length, and count as played to the end.")
    if not fractions and table.types.keys() & {"played_seconds", "played_ms"}:
        notes.append("Time played is not used: without the track's duration it gives no fraction.")
    if "count" in table.types:
        notes.append("Play counts are not carried: each row is one event, whatever its count.")
    if not table.types.keys() & {"track", "title"}:
        notes.append("The log names artists and no tracks, so each artist stands as one track.")

    columns = f"""listener, time, track, organic, if(played > 1, 1, played) AS played, duration,
        {opinions["like"]} AS "like", {opinions["dislike"]} AS dislike"""
    return f"""
        SELECT {columns}, {_sessions(db, table, notes)}
        ORDER BY time, listener, play"""


def _sessions(db: Database, table: Table, notes: list[str]) -> str:
    """SQL for the `session` column and the FROM clause that it needs."""
    if "session" in table.types:
        return """number AS session FROM plays LEFT JOIN (
            SELECT listener, session,
                row_number() OVER (PARTITION BY listener ORDER BY min(time), min(play)) - 1 AS number
            FROM plays WHERE session IS NOT NULL GROUP BY listener, session) USING (listener, session)"""
    (clocked,) = one(db, f"SELECT bool_or(time % {DAY} != 0) FROM plays")
    if not clocked:
        if clocked is not None:
            notes.append("The times are whole days, so sessions can't be told apart.")
        return "NULL AS session FROM plays"
    notes.append("A new session starts when a play begins more than 30 minutes after the listener's last.")
    # Only the starts are stored and joined back, so that the windows sort two columns and not every one.
    db.execute(f"""
        CREATE TABLE starts AS
        SELECT listener, time, (row_number() OVER (PARTITION BY listener ORDER BY time) - 1)::INT AS number
        FROM (
            SELECT listener, time FROM plays
            QUALIFY time - lag(time, 1, '-inf') OVER (PARTITION BY listener ORDER BY time) > {SESSION_GAP}
        )""")
    return "number AS session FROM plays ASOF JOIN starts USING (listener, time)"


def _from_ratings(db: Database, notes: list[str]) -> dict[str, str]:
    low, high = one(db, "SELECT min(rating), max(rating) FROM plays")
    top = next((top for top in RATING_SCALES if low != high and high <= top), None)
    if top is None:
        notes.append("Ratings are not used: they are all equal, or on no scale up to 100.")
        return {"like": "NULL", "dislike": "NULL"}
    if top == 1 or low < 0:  # thumbs, where 0 is no opinion
        notes.append("A rating above 0 is a like, and one below 0 a dislike.")
        return {"like": "rating > 0", "dislike": "rating < 0" if low < 0 else "NULL"}
    like, dislike = top * 4 // 5, top * 2 // 5
    notes.append(f"A rating of {like} or more out of {top} is a like, and {dislike} or less a dislike.")
    return {"like": f"rating >= {like}", "dislike": f"rating <= {dislike}"}
