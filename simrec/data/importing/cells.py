"""Columns of numbers and of yes or no. Each function gives SQL that is null where a cell can't be read."""

from __future__ import annotations

from ...errors import InputError
from .sql import Database, one
from .tables import Table

_GROUPED = r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_DECIMAL_COMMA = r"-?\d+,\d+"
_DOTTED = r"[1-9]\d{0,2}(\.\d{3})+"
_EITHER = "could mark decimals or thousands. Save the numbers with a decimal point and no thousands mark."


def number(db: Database, table: Table, role: str) -> str:
    cell = f'"{role}"'
    if table.types[role] == "VARCHAR":
        grouped, decimal = (f"regexp_full_match({cell}, '{form}')" for form in (_GROUPED, _DECIMAL_COMMA))
        groups, decimals, either = one(
            db,
            f"""SELECT bool_or({grouped} AND NOT {decimal}), bool_or({decimal} AND NOT {grouped}),
                min({cell}) FILTER ({grouped} AND {decimal}) FROM {table.view} WHERE contains({cell}, ',')""",
        )
        if either and groups == decimals:
            raise InputError(f"{table.describe(role)}: in '{either}' the comma {_EITHER}")
        # A point is a decimal point, except where "201.000" would be a fifth of a second for a whole track.
        points = f"SELECT min({cell}) FROM {table.view} WHERE regexp_full_match({cell}, '{_DOTTED}')"
        if role == "duration_ms" and (dotted := one(db, points)[0]):
            raise InputError(f"{table.describe(role)}: in '{dotted}' the point {_EITHER}")
        if decimals:
            cell = f"if({decimal}, replace({cell}, ',', '.'), {cell})"
        elif groups:
            cell = f"if({grouped}, replace({cell}, ',', ''), {cell})"
    value = f"try_cast({cell} AS DOUBLE)"
    return f"if(isfinite({value}), {value}, NULL)"


def flag(table: Table, role: str) -> str:
    if table.types[role] == "VARCHAR":
        return f"try_cast(regexp_replace(\"{role}\", '[.,]0$', '') AS BOOLEAN)"
    return f'if("{role}"::DOUBLE IN (0, 1), "{role}"::DOUBLE = 1, NULL)'


def absent(table: Table, role: str) -> str:
    """SQL for whether a cell says that it has no value. Not for ids: an artist can be called "None"."""
    cell = f'"{role}"'
    if table.types[role] == "VARCHAR":
        return f"coalesce(lower({cell}) IN ('na', 'n/a', '#n/a', 'nan', 'null', 'none', '\\n', '-'), true)"
    return f"coalesce(isnan({cell}), true)" if table.types[role] in ("FLOAT", "DOUBLE") else f"{cell} IS NULL"
