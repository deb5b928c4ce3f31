"""Times and clock times that are written as numbers, in whatever unit."""

from __future__ import annotations

import re
from typing import NamedTuple

from simrec.data.importing.numbers import number
from simrec.data.importing.options import CLOCK_FORMATS
from simrec.data.importing.report import shown
from simrec.data.importing.sql import matches, one, scalar
from simrec.data.importing.tables import Table
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError
from simrec.events import DAY, HOUR, MINUTE

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
NUMERIC_FORMATS = (*PER_SECOND, "mixed", "days", "excel")
YEAR_1973 = 1e8  # seconds: a smaller number counts from some other origin than 1970
_YEAR_5000 = 1e11  # seconds: a larger number must be in a smaller unit
_EXCEL_1970 = 25569  # as spreadsheets count days
_EXCEL_2070 = 62094
_COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by digits
_CLOCK_UNITS = {"hours": HOUR, "minutes": MINUTE, "seconds": 1, "days": DAY}


class _Magnitude(NamedTuple):
    """The values of a column that have the same number of digits."""

    digits: int
    rows: int
    low: float
    high: float


def numeric_times(work: Workspace, table: Table, role: str, date_format: str | None) -> str:
    """Return SQL for seconds. The unit is `date_format`, or else whatever the values show."""
    value = number(work, table, role)
    unit = date_format or _guess_format(work, table, role, value)
    if unit == "excel":
        return f"round(({value} - {_EXCEL_1970}) * {DAY})"
    if unit == "days":
        return f"{value} * {DAY}"
    if unit == "mixed":
        cases = [f"WHEN {value} < {_YEAR_5000 * units} THEN {units}" for units in PER_SECOND.values()]
        return f"{value} / CASE {' '.join(cases)} END"
    if unit in PER_SECOND:
        return f"{value} / {PER_SECOND[unit]}"
    return _compact_dates(value, unit)


def numeric_clocks(work: Workspace, table: Table, role: str) -> str:
    """Return SQL for the seconds since midnight in a column of numbers such as `0805` or `0.5`."""
    value = number(work, table, role)
    clock_format = work.options.clock_format or _guess_clock_format(work, table, role, value)
    if clock_format in _CLOCK_UNITS:
        seconds = f"round({value} * {_CLOCK_UNITS[clock_format]}, 3)"
        return f"if({seconds} BETWEEN 0 AND {DAY}, {seconds}, NULL)"
    digits = f"lpad(try_cast({value} AS INT)::VARCHAR, 8, '0')"
    pattern = "0000%H%M" if clock_format == "hhmm" else "00%H%M%S"
    return f"epoch(try_strptime('1970' || {digits}, '%Y{pattern}'))"


def _compact_dates(value: str, pattern: str) -> str:
    return f"epoch(try_strptime(try_cast({value} AS BIGINT)::VARCHAR, '{pattern}'))"


def _guess_format(work: Workspace, table: Table, role: str, value: str) -> str:
    magnitudes = _magnitudes(work, table, value)
    if not magnitudes:
        return "s"
    usual = max(magnitudes, key=lambda magnitude: magnitude.rows)
    if pattern := _compact_format(work, table, value, usual):
        work.note(f"{table.describe(role)}: read as dates, {pattern}.")
        return pattern
    most_are_usual = usual.rows >= 0.9 * sum(magnitude.rows for magnitude in magnitudes)
    if _EXCEL_1970 < usual.low <= usual.high < _EXCEL_2070 and most_are_usual:
        if role == "date":
            work.note(f"{table.describe(role)}: read as a spreadsheet's count of days.")
            return "excel"
        raise InputError(
            f"{table.describe(role)}: {shown(usual.low)} is ambiguous, seconds or a spreadsheet's count of "
            "days. Say which with --date-format s or --date-format excel."
        )
    if role == "date" and usual.high < YEAR_1973:
        raise InputError(
            f"{table.describe(role)}: {shown(usual.high)} is not a date. Say what it counts with "
            "--date-format days, s or excel, or give a format such as '%y%m%d'."
        )
    unit = _unit_by_size(usual.high)
    for other in magnitudes:
        if other.high >= YEAR_1973 and _unit_by_size(other.high) != unit:
            larger = max(usual.high, other.high)
            smaller = min(usual.high, other.high)
            raise InputError(
                f"{table.describe(role)} mixes units: {shown(larger)} is in {_unit_by_size(larger)} and "
                f"{shown(smaller)} in {_unit_by_size(smaller)}. Give --date-format mixed to read each row by "
                f"its size, or --date-format {unit} to drop the rows in other units."
            )
    if unit != "s":
        work.note(f"{table.describe(role)}: read as {unit}.")
    elif table.report.columns[role].lower().endswith(("_ms", "_ms:float")):
        return "ms"  # counted from the start of the log, so too small to show its unit
    return unit


def _magnitudes(work: Workspace, table: Table, value: str) -> list[_Magnitude]:
    rows = work.db.execute(f"""
        SELECT floor(log10(greatest(value, 1)))::INT + 1, count(*), min(value), max(value)
        FROM (SELECT {value} AS value FROM {table.view}) WHERE isfinite(value) GROUP BY 1 ORDER BY 1 DESC""")
    return [_Magnitude(*row) for row in rows.fetchall()]


def _unit_by_size(value: float) -> str:
    return next((unit for unit, units in PER_SECOND.items() if value < _YEAR_5000 * units), "ns")


def _compact_format(work: Workspace, table: Table, value: str, usual: _Magnitude) -> str | None:
    """Return the format if the usual values are dates without separators, as in `20240309`."""
    pattern = _COMPACT_FORMATS.get(usual.digits)
    years = [bound // 10 ** (usual.digits - 4) for bound in (usual.low, usual.high)]
    if pattern is None or not 1900 <= years[0] <= years[1] < 2100:
        return None
    # Under a tenth of all other numbers in this range happen to be dates.
    dates = scalar(work.db, f"SELECT count({_compact_dates(value, pattern)}) FROM {table.view}")
    return pattern if dates >= 0.75 * usual.rows else None


def _guess_clock_format(work: Workspace, table: Table, role: str, value: str) -> str:
    if role == "hour":
        return "hours"
    text = table.text(role)
    high, is_whole, hhmm, hhmmss, padded = one(
        work.db,
        f"""SELECT max(value), bool_and(value = round(value)),
            bool_and({matches("text", "([01][0-9]|2[0-3])[0-5][0-9]")}),
            bool_and({matches("text", "([01][0-9]|2[0-3])([0-5][0-9]){2}")}),
            bool_or(starts_with(text, '0'))
        FROM (SELECT {value} AS value, {text} AS text FROM {table.view}) WHERE isfinite(value)""",
    )
    name = table.report.columns[role]
    if high <= 1 and not is_whole:
        return "days"
    # A count of seconds or minutes is not written with a leading zero.
    if (hhmm and padded) or re.fullmatch("(?i)hhmm|hourmin", name):
        return "hhmm"
    if hhmmss and padded:
        return "hhmmss"
    raise InputError(
        f"{table.describe(role)}: {shown(high)} could be a time of day in several ways. Say which with "
        f"--clock-format ({', '.join(CLOCK_FORMATS)}), or give --column {role}= to use the dates alone."
    )
