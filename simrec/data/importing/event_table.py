"""The finished events: plays in time order, with their sessions and reactions."""

from __future__ import annotations

from collections.abc import Collection

from simrec.data.importing.sql import scalar
from simrec.data.importing.tables import Table
from simrec.data.importing.workspace import Workspace
from simrec.events import DAY, SESSION_GAP


def events_query(work: Workspace, table: Table, reacted: Collection[str]) -> str:
    """Return SQL for the events. `reacted` are the kinds of reaction that came as rows of their own."""
    opinions = {"like": "liked", "dislike": "disliked"}
    for kind in reacted:
        is_marked = f"play IN (SELECT play FROM reactions WHERE kind = '{kind}')"
        opinions[kind] = f"coalesce({opinions[kind]}, false) OR {is_marked}"
    ties = "place, play" if table.has("order") else "play"
    served = "".join(f", {role}" for role in table.among("propensity"))
    if table.has("position", "position_from_0"):
        served += ", position"
    return f"""
        SELECT listener, session_number AS session, time, track, organic, played, duration,
            {opinions["like"]} AS "like", {opinions["dislike"]} AS dislike{served}
        FROM {_plays_with_sessions(work, table)} ORDER BY time, listener, {ties}"""


def _plays_with_sessions(work: Workspace, table: Table) -> str:
    """Return SQL, to follow FROM, for the plays with a `session_number`."""
    if table.has("session"):
        return """plays LEFT JOIN (
            SELECT listener, session,
                row_number() OVER (PARTITION BY listener ORDER BY min(time), min(play)) - 1 AS session_number
            FROM plays WHERE session IS NOT NULL GROUP BY listener, session) USING (listener, session)"""
    has_clock = scalar(work.db, f"SELECT bool_or(time % {DAY} != 0) FROM plays")
    if not has_clock:
        if has_clock is not None:
            work.note("The times are whole days, so sessions can't be told apart.")
        return "(SELECT *, NULL AS session_number FROM plays)"
    work.note("A new session starts when a play begins more than 30 minutes after the listener's last.")
    # Only the starts are stored and joined back, so that the windows sort two columns and not every one.
    work.db.execute(f"""
        CREATE TABLE starts AS
        SELECT listener, time,
            (row_number() OVER (PARTITION BY listener ORDER BY time) - 1)::INT AS session_number
        FROM (
            SELECT listener, time FROM plays
            QUALIFY time - lag(time, 1, '-inf') OVER (PARTITION BY listener ORDER BY time) > {SESSION_GAP}
        )""")
    return "plays ASOF JOIN starts USING (listener, time)"
