"""A column of times, however it is spelled, as seconds."""

from __future__ import annotations

from itertools import combinations

from ...errors import InputError
from ...events import DAY
from .cells import number
from .sql import Database, literal, one
from .tables import Table

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_YEAR_5000 = 1e11  # seconds: a larger number must be in a smaller unit
_EXCEL_1970, _EXCEL_2070 = 25569, 62094  # as spreadsheets count days

# A date is three numbers or words. Whatever follows it is the clock.
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+)(?:t|,? +|$)(.*)"
)
_NAMED = [f"{order} {year}" for order in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%y", "%Y")]
_ORDERS = {
    "day first": ["%d %m %y", "%d %m %Y"],
    "month first": ["%m %d %y", "%m %d %Y"],
    "year first": ["%y %m %d"],
}
_CLOCKS = ["%I:%M:%S %p", "%I:%M %p", "%I:%M:%S%p", "%I:%M%p"]


def seconds(db: Database, table: Table, date_format: str | None, notes: list[str]) -> str:
    """SQL for the table's times, null where one can't be read. Dates count from 1970, in UTC."""
    role = "time" if "time" in table.types else "date"
    cell = f'"{role}"'
    if table.types[role].startswith(("TIMESTAMP", "DATE")):
        return f"epoch({cell})"
    text = f"{cell}::VARCHAR"
    if role == "time" and "date" in table.types:
        text = f"if(regexp_matches({text}, '^\\d\\d?:\\d\\d'), \"date\"::VARCHAR || ' ' || {text}, {text})"
    if date_format == "excel":
        return f"round(({number(db, table, role)} - {_EXCEL_1970}) * {DAY})"
    if date_format and date_format not in PER_SECOND:
        return f"epoch(try_strptime({text}, {literal(date_format)}))"

    value = number(db, table, role)
    numbers, cells, low, high = one(
        db, f"SELECT count({value}), count({cell}), min({value}), max({value}) FROM {table.view}"
    )
    if not date_format and 2 * numbers < cells:
        return _dates(db, table, role, text)
    for first, last, compact in ((19e6, 21e6, "%Y%m%d"), (19e12, 21e12, "%Y%m%d%H%M%S")):
        if not date_format and first < low <= high < last:
            dates = f"epoch(try_strptime({value}::BIGINT::VARCHAR, '{compact}'))"
            if one(db, f"SELECT count({dates}) FROM {table.view}")[0] == numbers:
                notes.append(f"{table.describe(role)}: read as dates, {compact}.")
                return dates
    if not date_format and _EXCEL_1970 < low <= high < _EXCEL_2070:
        raise InputError(
            f"{table.describe(role)}: '{low:g}' is ambiguous, seconds or a spreadsheet's count of days. "
            "Say which with --date-format s or --date-format excel."
        )
    if not date_format and high >= _YEAR_5000:
        # The median, so that one wild value can't rescale the rest.
        (high,) = one(db, f"SELECT approx_quantile({value}, 0.5) FROM {table.view}")
    unit = date_format or next((unit for unit, n in PER_SECOND.items() if high < _YEAR_5000 * n), "ns")
    if unit != "s":
        notes.append(f"{table.describe(role)}: read as {unit}.")
    return f"{value} / {PER_SECOND[unit]}"


def _dates(db: Database, table: Table, role: str, text: str) -> str:
    """Use the one order of day, month and year that fits the whole column."""
    iso = f"regexp_matches({text}, '^\\d{{4}}-\\d\\d-\\d\\d([T ][\\d:.]+(Z|[+-][\\d:]+)?)?$')"
    day, clock = (f"regexp_replace({text}, '{_PARTS}', '{part}')" for part in (r"\1 \2 \3", r"\4"))

    def midnight(day: str, order: str) -> str:
        formats = [*_ORDERS[order], *_NAMED]
        chosen = f"if(regexp_matches({day}, '^\\d{{4}} '), try_strptime({day}, '%Y %m %d'), "
        return f"epoch({chosen}try_strptime({day}, {formats})))"

    readings = ", ".join(midnight("day", order) for order in _ORDERS)
    spelled = f"SELECT {day} AS day, min({text}) AS example FROM {table.view} WHERE NOT {iso} GROUP BY 1"
    rows = db.execute(f"SELECT example, {readings} FROM ({spelled}) ORDER BY 1").fetchall()
    days = {row[0]: dict(zip(_ORDERS, row[1:], strict=True)) for row in rows if set(row[1:]) != {None}}
    misfits = {order: [example for example in days if days[example][order] is None] for order in _ORDERS}
    fits = [order for order in _ORDERS if not misfits[order]]
    advice = "Say how to read it with --date-format, such as '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y'."
    if not fits:
        raise InputError(
            f"{table.describe(role)} mixes date orders: '{misfits['month first'][0]}' can't be month first "
            f"and '{misfits['day first'][0]}' can't be day first. {advice}"
        )
    for a, b in combinations(fits, 2):
        for example, reading in days.items():
            if reading[a] != reading[b]:
                raise InputError(
                    f"{table.describe(role)}: the date '{example}' is ambiguous, {a} or {b}. {advice}"
                )

    zoned = f"regexp_replace({clock}, ' ([+-]\\d)', '\\1')"  # the cast takes no space before an offset
    since_midnight = f"""coalesce(epoch(try_strptime('1970 ' || {clock}, {[f"%Y {c}" for c in _CLOCKS]})),
        epoch(try_cast(trim('1970-01-01 ' || {zoned}) AS TIMESTAMPTZ)))"""
    other = f"{midnight(day, fits[0])} + {since_midnight}"
    return f"if({iso}, epoch(try_cast({text} AS TIMESTAMPTZ)), {other})"
