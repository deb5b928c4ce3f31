"""What tells tracks apart: ids, checked against the titles and artists beside them."""

from __future__ import annotations

from simrec.data.importing.report import shown
from simrec.data.importing.sql import count, matches, one, scalar
from simrec.data.importing.tables import Table
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_ID_PATTERN = r"\S*\d\S*|[A-Za-z_-]{20,}"
_MOST_CLASHING = 0.05  # of the rows, as real ids also have a few misspelled or renamed titles


def track_key(table: Table) -> str:
    """Return SQL for a row's track: its id, else its artist and title, else the artist alone."""
    table.require("track", "title", "artist")
    if table.has("title"):
        return f"coalesce({table.text('track')}, {title_key(table)})"
    return table.text("track") if table.has("track") else table.text("artist")


def title_key(table: Table) -> str:
    """Return SQL for a row's artist and title, with a tab between them."""
    title = table.text("title")
    return f"coalesce({table.text('artist')} || chr(9) || {title}, {title})"


def genre_key(table: Table) -> str:
    """Return SQL for the first genre in `Drama|Comedy`, `[27, 9]` or `39,68`."""
    if not table.has("genre"):
        return "NULL::VARCHAR"
    text = table.text("genre")
    is_list = matches(text, r"\[.*\]|[\d, ]+")
    first = f"if({is_list}, trim(split_part({text}, ',', 1), '[]''\"'), trim(split_part({text}, '|', 1)))"
    return f"nullif(nullif({first}, ''), '(no genres listed)')"


def check_track_ids(work: Workspace, table: Table) -> None:
    """Check a column that was guessed to hold ids. If it holds titles, give it that role."""
    if not table.has("track") or "track" in table.stated:
        return
    if table.has("title"):
        _refuse_ids_with_several_titles(work, table)
    elif table.has("artist") and _holds_shared_titles(work, table):
        work.note(f"{table.describe('track')} holds titles, so tracks are told apart by artist and title.")
        view = work.new_name("titled")
        kept = "* EXCLUDE (title)" if "title" in table.empty else "*"
        work.db.execute(f"CREATE VIEW {view} AS SELECT {kept}, track AS title FROM {table.view}")
        table.view = view
        table.types["title"] = table.types.pop("track")
        table.report.columns["title"] = table.report.columns.pop("track")


def _holds_shared_titles(work: Workspace, table: Table) -> bool:
    """Return whether several artists share a value, in a column whose values mostly don't look like ids."""
    if table.types["track"] != "VARCHAR":
        return False
    by_track = f"SELECT track, min(artist) != max(artist) AS is_shared FROM {table.view} GROUP BY track"
    is_shared, id_share = one(
        work.db,
        f"""SELECT bool_or(is_shared), avg({matches("track", _ID_PATTERN)}::INT)
        FROM ({by_track}) WHERE track IS NOT NULL""",
    )
    return bool(is_shared and id_share <= 0.5)


def _refuse_ids_with_several_titles(work: Workspace, table: Table) -> None:
    """Stop where the supposed ids are places on an album, or a placeholder such as 0."""
    title = f"lower({table.text('title')})"
    clashes = f"""(
        SELECT track, count(*) AS plays, min({title}) AS first_title, max({title}) AS last_title
        FROM {table.view} WHERE track IS NOT NULL GROUP BY track
        HAVING NOT starts_with(last_title, first_title))"""
    clashing = scalar(work.db, f"SELECT coalesce(sum(plays), 0) FROM {clashes}")
    if clashing > _MOST_CLASHING * count(work.db, table.view):
        track, _, first_title, last_title = one(work.db, f"FROM {clashes} ORDER BY plays DESC, track LIMIT 1")
        problem = f"the id {shown(track)} stands for both {shown(first_title)} and {shown(last_title)}"
        keep = table.options("track", "track")
        raise InputError(
            f"{table.describe('track')}: {problem}. Give --column track= to tell tracks apart by artist and "
            f"title, or {keep} if these are ids after all."
        )
