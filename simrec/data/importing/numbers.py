"""Columns of numbers, however they mark decimals and thousands."""

from __future__ import annotations

from simrec.data.importing.report import shown
from simrec.data.importing.roles import DURATION_UNITS, FRACTION_UNITS, NUMBER_ROLES, TIME_PLAYED_UNITS
from simrec.data.importing.sql import first_known, literal, matches, one, scalar
from simrec.data.importing.tables import Table
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_LEAD = r"-?[1-9]\d{0,2}"
_COMMA_GROUPS = rf"{_LEAD}(,\d{{3}})+"
_POINT_GROUPS = rf"{_LEAD}(\.\d{{3}})+"
# The numbers that can be written with each decimal mark. Only `1,234` and `1.234` fit both.
_WRITTEN_WITH = {
    ".": rf"{_COMMA_GROUPS}(\.\d+)?|-?\d*\.\d+",
    ",": rf"{_POINT_GROUPS}(,\d+)?|-?\d*,\d+",
}
_EITHER = rf"{_LEAD}[.,]\d{{3}}"
_WHOLE_NUMBER_ROLES = ("duration_ms", "played_ms", "count")
_LENGTH_ROLES = (*DURATION_UNITS, *TIME_PLAYED_UNITS)
_THREE_PARTS = r"\d+:\d\d:\d\d([.,]\d+)?"
_HOURS_IN_A_DAY = 24


def number(work: Workspace, table: Table, role: str) -> str:
    """Return SQL for a column as numbers in its role's unit, with null where a cell can't be read."""
    cell = f'"{role}"'
    if table.types[role] == "INTERVAL" and role in _LENGTH_ROLES:
        return f"epoch({cell}) * {_units_per_second(role)}"
    readings = [f"try_cast({cell} AS DOUBLE)"]
    if table.types[role] == "VARCHAR":
        mark = _decimal_mark(work, table, role)
        if mark == ",":
            readings = [f"if(contains({cell}, '.'), NULL, try_cast(replace({cell}, ',', '.') AS DOUBLE))"]
        readings.append(_written_number(cell, mark))
        if role in _LENGTH_ROLES:
            readings.append(f"{_written_length(_length_cell(work, table, role))} * {_units_per_second(role)}")
        if role in FRACTION_UNITS:
            percent = _written_number(f"regexp_extract({cell}, '^(.*?) ?%$', 1)", mark)
            readings.append(f"{percent} * {FRACTION_UNITS[role]} / 100")
    return first_known(readings)


def has_stated_length_format(work: Workspace, table: Table, role: str) -> bool:
    """Return whether --length-format was given and says how to read cells of this column."""
    if work.options.length_format is None:
        return False
    is_covered = matches(table.text(role), _THREE_PARTS)
    return bool(scalar(work.db, f"SELECT true FROM {table.view} WHERE {is_covered}"))


def _length_cell(work: Workspace, table: Table, role: str) -> str:
    """Return SQL for a written length. A spreadsheet takes `3:35` for a time of day, and saves `03:35:00`."""
    cell = f'"{role}"'
    if work.options.length_format == "mm:ss":
        return f"regexp_replace({cell}, '^(\\d+:\\d\\d):00$', '\\1')"
    if work.options.length_format is None:
        _refuse_minutes_as_hours(work, table, role)
    return cell


def _refuse_minutes_as_hours(work: Workspace, table: Table, role: str) -> None:
    cell = f'"{role}"'
    hours = f"try_cast(split_part({cell}, ':', 1) AS DOUBLE)"
    cells, all_end_in_00, fewest_hours, example = one(
        work.db,
        f"""SELECT count(*), bool_and(ends_with({cell}, ':00')), min({hours}),
            min({cell}) FILTER ({hours} > 0)
        FROM {table.view} WHERE {cell} LIKE '%:%:%' AND {matches(cell, _THREE_PARTS)}""",
    )
    if not all_end_in_00 or example is None:
        return
    is_most = cells >= scalar(work.db, f"SELECT count({cell}) / 2 FROM {table.view}")
    # Some spreadsheets leave `3:35` as it is, and add `:00` only to what can't be a time of day.
    if is_most or fewest_hours >= _HOURS_IN_A_DAY:
        raise InputError(
            f"{table.describe(role)}: {shown(example)} may be hours, or minutes and seconds to which a "
            "spreadsheet has added ':00'. Say which with --length-format mm:ss or --length-format hh:mm:ss."
        )


def _units_per_second(role: str) -> float:
    return (DURATION_UNITS | TIME_PLAYED_UNITS)[role]


def _written_number(cell: str, mark: str) -> str:
    """Return SQL for a number with any marks. `mark` is the decimal mark where either could be."""
    space_or_apostrophe = literal(r"(\d)[ '\x{2019}](\d{3})")
    bare = f"replace({cell}, '\u2212', '-')"
    for _ in range(2):  # Matches can't overlap, so one pass leaves every other mark.
        bare = f"regexp_replace({bare}, {space_or_apostrophe}, '\\1\\2', 'g')"
    readings = {
        ".": f"replace({bare}, ',', '')",
        ",": f"replace(replace({bare}, '.', ''), ',', '.')",
    }
    marks = sorted(readings, key=lambda other: other != mark)
    cases = [f"WHEN {matches(bare, _WRITTEN_WITH[each])} THEN {readings[each]}" for each in marks]
    return f"try_cast(CASE {' '.join(cases)} ELSE replace({bare}, ',', '.') END AS DOUBLE)"


def _written_length(cell: str) -> str:
    """Return SQL for the seconds in `3:35`, `1:03:35`, `3m 35s`, `PT3M35S` or `215000 ms`."""
    as_clock = f"if({matches(cell, '[^:]*:[^:]*')}, '0:' || {cell}, {cell})"
    parts = f"[try_cast(part AS DOUBLE) FOR part IN split(replace({as_clock}, ',', '.'), ':')]"
    is_clock = matches(cell, r"\d+(:[0-5]\d){1,2}([.,]\d+)?")
    has_units = matches(cell, r"(?i)(PT)?(\d+(\.\d+)? ?(h|hours?|m|min|minutes?|s|sec|seconds?|ms) ?)+")
    spelled = f"regexp_replace(regexp_replace(lower({cell}), '^pt', ''), '([a-z])(\\d)', '\\1 \\2', 'g')"
    return f"""CASE WHEN {is_clock} THEN list_dot_product({parts}, [3600, 60, 1])
        WHEN {has_units} THEN epoch(try_cast({spelled} AS INTERVAL)) END"""


def _decimal_mark(work: Workspace, table: Table, role: str) -> str:
    """Return the mark that this column uses for decimals, or failing that the one that the file uses."""
    if work.options.decimal:
        return work.options.decimal
    cell = f'"{role}"'
    could_be_either = f"({cell} LIKE '%.___' OR {cell} LIKE '%,___') AND {matches(cell, _EITHER)}"
    commas_first = f"contains({cell}, '.'), 1"  # since a comma is the more doubtful
    example = scalar(
        work.db, f"SELECT {cell} FROM {table.view} WHERE {could_be_either} ORDER BY {commas_first}"
    )
    if example is None:
        return "."
    marks = _certain_marks(work, table, [role])
    marks = marks or _certain_marks(work, table, table.among(*NUMBER_ROLES))
    if len(marks) == 1:
        return marks[0]
    if not marks and "." in example and not _point_may_mark_thousands(work, table, role):
        return "."
    raise InputError(
        f"{table.describe(role)}: in {shown(example)} the mark could stand for decimals or thousands. "
        "Say which mark is the decimal one with --decimal . or --decimal ,"
    )


def _certain_marks(work: Workspace, table: Table, roles: list[str]) -> list[str]:
    """Return each decimal mark that some cell of these columns can only be read with."""
    cells = [f'"{role}"' for role in roles if table.types[role] == "VARCHAR"]
    marks = []
    for mark, pattern in _WRITTEN_WITH.items():
        tests = [f"({matches(cell, pattern)} AND NOT {matches(cell, _EITHER)})" for cell in cells]
        if tests and scalar(work.db, f"SELECT true FROM {table.view} WHERE {' OR '.join(tests)}"):
            marks.append(mark)
    return marks


def _point_may_mark_thousands(work: Workspace, table: Table, role: str) -> bool:
    """Return whether `1.260` is in doubt: among milliseconds, or among seconds that are otherwise whole."""
    if role in _WHOLE_NUMBER_ROLES:
        return True
    if role not in _LENGTH_ROLES or role == "duration_minutes":
        return False
    cell = f'"{role}"'
    has_whole = f"bool_or({matches(cell, '[1-9][0-9]+')})"
    has_long_with_point = f"bool_or({matches(cell, '[0-9]{2,}[.].*')})"
    return bool(scalar(work.db, f"SELECT {has_whole} AND NOT {has_long_with_point} FROM {table.view}"))
