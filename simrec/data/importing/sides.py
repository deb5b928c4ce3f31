"""The side tables: what is known of tracks, listeners and friendships."""

from __future__ import annotations

from collections.abc import Sequence

from ...errors import InputError
from .cells import number
from .plays import dense
from .rows import genre_key, track_key
from .sql import Database, count, one
from .tables import Table

LISTENERS_QUERY = "SELECT id AS listener, original FROM listeners ORDER BY id"


def tracks_query(db: Database, tables: Sequence[Table], notes: list[str]) -> str:
    """SQL for the track table, from the plays and from files that describe tracks."""
    db.execute("""
        CREATE TABLE facts AS SELECT DISTINCT track, artist, genre, duration FROM plays;
        CREATE TABLE vectors (track INT, embedding FLOAT[])""")
    for table in tables:
        _add_facts(db, table)
    # The least and the greatest don't depend on the order of rows.
    db.execute("""
        CREATE TABLE known AS
        SELECT track, min(artist) AS artist, min(genre) AS genre, max(duration) AS duration,
            min(artist) != max(artist) AS shared
        FROM facts GROUP BY track""")
    if shared := count(db, "known WHERE shared"):
        notes.append(
            f"{shared:,} tracks have several artists, and keep one each. "
            "If the track column holds titles and not ids, use --column title=NAME."
        )
    dense(db, "artists", "SELECT artist FROM known")
    dense(db, "genres", "SELECT genre FROM known")
    shortest, longest = one(db, "SELECT min(len(embedding)), max(len(embedding)) FROM vectors")
    if shortest != longest:
        raise InputError(f"The embeddings differ in length, from {shortest} to {longest}.")
    return """
        SELECT track, t.original, a.id AS artist, g.id AS genre, duration, embedding
        FROM known JOIN tracks t ON track = t.id
        LEFT JOIN artists a ON known.artist = a.original LEFT JOIN genres g ON known.genre = g.original
        LEFT JOIN (FROM vectors WHERE rowid IN (SELECT min(rowid) FROM vectors GROUP BY track)) USING (track)
        ORDER BY track"""


def _add_facts(db: Database, table: Table) -> None:
    duration = number(db, table, "duration") if "duration" in table.types else "NULL"
    embedding = "try_cast(embedding AS FLOAT[])" if "embedding" in table.types else "NULL"
    joined = f"{table.view} JOIN tracks ON {track_key(table)} = original"
    facts = f"SELECT id, {table.key('artist')}, {genre_key(table)}, {duration} FROM {joined}"
    (matched,) = one(db, f"INSERT INTO facts {facts}")
    table.report.drop("about no track that was played", table.report.used - matched)
    if "embedding" in table.types:
        vectors = f"SELECT id, {embedding} AS vector FROM {joined} WHERE vector IS NOT NULL"
        (kept,) = one(db, f"INSERT INTO vectors {vectors}")
        table.report.drop("no readable embedding", matched - kept)


def friends_query(db: Database, table: Table) -> str:
    """SQL for the friendships between listeners of the log, each in both directions."""
    table.require("listener")
    table.require("friend")
    db.execute(f"""
        CREATE TABLE pairs AS SELECT a.id AS listener, b.id AS friend FROM {table.view}
        JOIN listeners a ON {table.key("listener")} = a.original
        JOIN listeners b ON {table.key("friend")} = b.original""")
    table.report.drop("not between two listeners of the log", table.report.used - count(db, "pairs"))
    table.report.drop("a listener as their own friend", count(db, "pairs WHERE listener = friend"))
    return """
        FROM (FROM pairs UNION SELECT friend, listener FROM pairs) WHERE listener != friend
        ORDER BY listener, friend"""
