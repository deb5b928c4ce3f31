"""Likes and dislikes that come as rows of their own, and the plays that they mark."""

from __future__ import annotations

from simrec.data.importing.rows import Rows
from simrec.data.importing.sql import Database, count, one
from simrec.events import DAY, SESSION_GAP

REACTION_DELAY = DAY


def attach_reactions(db: Database, rows: Rows, kind: str) -> bool:
    """List in `reactions` the play that each like or dislike answers. Return whether the rows had any.

    That is the last play of the track in the day before, or else the next within a session's gap, as
    some services stamp a play when it ends. A reaction with no such play is dropped: making an event
    of it would invent a play.
    """
    db.execute("CREATE TABLE IF NOT EXISTS reactions (play BIGINT, kind VARCHAR)")
    usable = rows.usable(f"kind = '{kind}'")
    total = count(db, usable)
    if not total:
        return False
    db.execute(f"""
        CREATE OR REPLACE TABLE matched AS
        SELECT first(play ORDER BY delay < 0, abs(delay), play DESC) AS play
        FROM (
            SELECT reaction, play, coalesce(given.time - plays.time, 0) AS delay
            FROM (SELECT rowid AS reaction, listener, track, time FROM {usable}) given
            JOIN listeners ON given.listener = listeners.original JOIN tracks ON given.track = tracks.original
            JOIN plays ON plays.listener = listeners.id AND plays.track = tracks.id)
        WHERE delay BETWEEN {-SESSION_GAP} AND {REACTION_DELAY} GROUP BY reaction;
        INSERT INTO reactions SELECT DISTINCT play, '{kind}' FROM matched""")
    matched, marked = one(db, "SELECT count(*), count(DISTINCT play) FROM matched")
    report = rows.table.report
    unmatched = f"a {kind} with no play of that track in the day before or the 30 minutes after"
    report.drop(unmatched, total - matched)
    report.drop(f"a second {kind} of the same play", matched - marked)
    return True
