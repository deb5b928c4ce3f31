"""Times and clock times that are written as numbers, in whatever unit."""

from __future__ import annotations

from typing import NamedTuple

from simrec.data.importing.numbers import number
from simrec.data.importing.options import CLOCK_FORMATS, PER_SECOND
from simrec.data.importing.report import shown
from simrec.data.importing.roles import plain
from simrec.data.importing.sql import matches, scalar
from simrec.data.importing.tables import Table
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError
from simrec.events import DAY, HOUR, MINUTE

ELAPSED_FORMATS = (*PER_SECOND, "mixed")  # time since some origin, and not the reading of a clock
NUMERIC_FORMATS = (*ELAPSED_FORMATS, "days", "excel")
YEAR_1973 = 1e8  # seconds: a smaller number counts from some other origin than 1970
YEAR_5000 = 1e11  # seconds: a larger number must be in a smaller unit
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


def numeric_times(value: str, unit: str) -> str:
    """Return SQL for seconds, from SQL for numbers in one of `NUMERIC_FORMATS` or in a compact format."""
    if unit == "excel":
        return f"round(({value} - {_EXCEL_1970}) * {DAY})"
    if unit == "days":
        return f"{value} * {DAY}"
    if unit == "mixed":
        cases = [f"WHEN {value} < {YEAR_5000 * units} THEN {units}" for units in PER_SECOND.values()]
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


def guess_numeric_format(work: Workspace, table: Table, role: str, value: str) -> str:
    """Return the unit or the compact format that the values show, and stop if they leave a doubt."""
    magnitudes = _magnitudes(work, table, value)
    if not magnitudes:
        return "s"
    column = table.describe(role)
    usual = max(magnitudes, key=lambda magnitude: magnitude.rows)
    pattern = _compact_format(work, table, value, usual)
    if pattern:
        work.note(f"{column}: read as dates, {pattern}.")
        return pattern
    if usual.high < YEAR_1973:
        unit = _unit_of_small_numbers(table, role, usual, magnitudes)
    else:
        _refuse_rounded(work, table, role)
        unit = _unit_by_size(usual.high)
    _refuse_mixed_units(table, role, usual, magnitudes)
    if unit != "s":
        work.note(f"{column}: read as {unit}.")
    return unit


def _unit_of_small_numbers(table: Table, role: str, usual: _Magnitude, magnitudes: list[_Magnitude]) -> str:
    """Return the unit of times that count from some other origin than 1970."""
    column = table.describe(role)
    if plain(table.report.columns[role]).endswith("ms"):
        return "ms"
    rows = sum(magnitude.rows for magnitude in magnitudes)
    could_be_excel = _EXCEL_1970 < usual.low <= usual.high < _EXCEL_2070 and usual.rows >= 0.9 * rows
    if could_be_excel and role == "date":
        return "excel"
    if could_be_excel:
        raise InputError(
            f"{column}: {shown(usual.low)} is ambiguous, seconds or a spreadsheet's count of days. "
            "Say which with --date-format s or --date-format excel."
        )
    if role == "date":
        raise InputError(
            f"{column}: {shown(usual.high)} is not a date. Say what it counts with "
            "--date-format days, s or excel, or give a format such as '%y%m%d'."
        )
    return "s"


def _refuse_mixed_units(table: Table, role: str, usual: _Magnitude, magnitudes: list[_Magnitude]) -> None:
    unit = _unit_by_size(usual.high)
    for other in magnitudes:
        if other.high < YEAR_1973 or _unit_by_size(other.high) == unit:
            continue
        smaller, larger = sorted([usual.high, other.high])
        clash = (
            f"{shown(larger)} is in {_unit_by_size(larger)} and {shown(smaller)} in {_unit_by_size(smaller)}"
        )
        raise InputError(
            f"{table.describe(role)} mixes units: {clash}. Give --date-format mixed to read each row by its "
            f"size, or --date-format {unit} to drop the rows in other units."
        )


def _refuse_rounded(work: Workspace, table: Table, role: str) -> None:
    """Stop if a spreadsheet has saved every time as `1.71E+09`, which is off by weeks."""
    if table.types[role] != "VARCHAR":
        return
    text = table.text(role)
    is_rounded = matches(text, r"\d([.,]\d{1,5})?[eE]\+\d+")
    if scalar(work.db, f"SELECT true FROM {table.view} WHERE NOT {is_rounded}"):
        return
    example = scalar(work.db, f"SELECT min({text}) FROM {table.view}")
    raise InputError(
        f"{table.describe(role)}: times such as {shown(example)} have lost their last digits. "
        "Export them again in full, or give their unit with --date-format to use them as they are."
    )


def _magnitudes(work: Workspace, table: Table, value: str) -> list[_Magnitude]:
    rows = work.db.execute(f"""
        SELECT floor(log10(greatest(value, 1)))::INT + 1, count(*), min(value), max(value)
        FROM (SELECT {value} AS value FROM {table.view}) WHERE isfinite(value) GROUP BY 1 ORDER BY 1 DESC""")
    return [_Magnitude(*row) for row in rows.fetchall()]


def _unit_by_size(value: float) -> str:
    return next((unit for unit, units in PER_SECOND.items() if value < YEAR_5000 * units), "ns")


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
    cells = f"(SELECT {value} AS value, {text} AS text FROM {table.view}) WHERE isfinite(value)"

    def all_cells(test: str) -> bool:
        return bool(scalar(work.db, f"SELECT bool_and({test}) FROM {cells}"))

    high = scalar(work.db, f"SELECT coalesce(max(value), 0) FROM {cells}")
    if plain(table.report.columns[role]) in ("hhmm", "hourmin"):
        return "hhmm"
    if high <= 1 and not all_cells("value = round(value)"):
        return "days"
    # A count of seconds or minutes is not written with a leading zero.
    if not all_cells("NOT starts_with(text, '0')"):
        if all_cells(matches("text", "([01][0-9]|2[0-3])[0-5][0-9]")):
            return "hhmm"
        if all_cells(matches("text", "([01][0-9]|2[0-3])([0-5][0-9]){2}")):
            return "hhmmss"
    formats = ", ".join(CLOCK_FORMATS)
    advice = f"Say which with --clock-format ({formats}), or give --column {role}= to use the dates alone."
    raise InputError(
        f"{table.describe(role)}: {shown(high)} could be a time of day in several ways. {advice}"
    )
