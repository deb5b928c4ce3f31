"""Dates and clock times that are written as text."""

from __future__ import annotations

import re
from itertools import combinations

from simrec.data.importing.report import shown
from simrec.data.importing.sql import literal, matches, scalar
from simrec.data.importing.tables import Table
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_ISO = r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?"
# A date is three numbers or words. Whatever follows it is the clock.
DATE_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+)(?:t|,? +|$)(.*)"
)
_NAMED_MONTHS = [f"{order} {year}" for order in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%y", "%Y")]
_ORDERS = {
    "day first": ["%d %m %y", "%d %m %Y"],
    "month first": ["%m %d %y", "%m %d %Y"],
    "year first": ["%y %m %d"],
}
_TWELVE_HOUR_CLOCKS = ["%Y %I:%M:%S %p", "%Y %I:%M:%S.%f %p", "%Y %I:%M %p"]
_ZONE_AFTER_CLOCK = r"(?i):\d\d(?:\.\d+)?(?: ?[ap]\.?m\b\.?)? ?\(?([a-z]*)(?:$|[ )])"
_PLAIN_ZONES = ("", "Z", "UT", "UTC", "GMT")
_HALF_DAY = r"(?i) ?([ap])\.?m\b\.?"


def written_dates(work: Workspace, table: Table, role: str) -> str:
    """Return SQL for seconds since 1970, by the one order of day, month and year that fits the column."""
    text = table.text(role)
    is_iso = matches(text, _ISO)
    from_iso = f"epoch(try_cast({text} AS TIMESTAMPTZ))"
    others = f"{table.view} WHERE NOT {is_iso}"
    if scalar(work.db, f"SELECT {text} FROM {others}") is None:
        return from_iso
    _check_zones(work, table, role, others)
    day = f"regexp_replace({text}, '{DATE_PARTS}', '\\1 \\2 \\3')"
    clock = f"regexp_replace({text}, '{DATE_PARTS}', '\\4')"
    days_query = f"SELECT {day} AS day, min({text}) AS example FROM {others}"
    order = _date_order(work, table, role, days_query)
    midnight = _midnight(day, order)
    since_midnight = _since_midnight(work, clock)
    return f"if({is_iso}, {from_iso}, {midnight} + {since_midnight})"


def written_clocks(work: Workspace, table: Table, role: str) -> str:
    """Return SQL for the seconds since midnight in a column of clock times such as `14:05` or `2:05 PM`."""
    _check_zones(work, table, role, table.view)
    return _since_midnight(work, without_dummy_date(table.text(role)))


def has_no_zone(text: str) -> str:
    """Return SQL for whether a written time of day has neither a zone nor an offset after it."""
    bare = _replace(text, _HALF_DAY, "")
    return f"(NOT regexp_matches({bare}, ':\\d\\d(\\.\\d+)? ?\\(?([+-]\\d|[A-Za-z])'))"


def without_dummy_date(text: str) -> str:
    """Return SQL for a time of day without the date that spreadsheets and pandas put before it."""
    return f"regexp_replace({text}, '^(1899-12-3[01]|1900-01-01|1970-01-01)[T ]', '')"


def formatted_dates(work: Workspace, table: Table, role: str, text: str, date_format: str) -> str:
    """Return SQL for seconds since 1970, by a strptime format."""
    if "%Z" in date_format:
        _check_zones(work, table, role, table.view, text)
    readings = [f"epoch(try_strptime({text}, {literal(date_format)}))"]
    if "%Z" in date_format and work.options.zones:
        with_offset = literal(date_format.replace("%Z", "%z"))
        readings.insert(0, f"epoch(try_strptime({_with_offsets(work, text)}, {with_offset}))")
    return f"coalesce({', '.join(readings)})"


def _check_zones(work: Workspace, table: Table, role: str, rows: str, text: str = "") -> None:
    """Stop at a zone's abbreviation that the user has not defined: BST is both Britain and Bangladesh."""
    text = text or table.text(role)
    zone = f"upper(regexp_extract({text}, {literal(_ZONE_AFTER_CLOCK)}, 1))"
    found = work.db.execute(f"SELECT {zone}, min({text}) FROM {rows} GROUP BY 1 ORDER BY 1").fetchall()
    defined = {*_PLAIN_ZONES, *(name.upper() for name in work.options.zones)}
    for name, example in found:
        if name is not None and name not in defined:
            doubt = f"in {shown(example)} the time zone {name} is ambiguous, since zones share abbreviations"
            advice = f"Give its offset from UTC, as in --zone {name}=+01:00."
            raise InputError(f"{table.describe(role)}: {doubt}. {advice}")


def _with_offsets(work: Workspace, text: str) -> str:
    for name, offset in work.options.zones.items():
        text = f"regexp_replace({text}, '(?i)(\\d| )\\(?{name}\\b\\)?', '\\1{offset}')"
    return text


def _since_midnight(work: Workspace, clock: str) -> str:
    """Return SQL for the seconds from midnight in UTC to a clock time, which may have a zone."""
    clock = _with_offsets(work, clock)
    clock = _replace(clock, r"(?i)^at | ?(?:UTC|GMT)\b|([+-][\d:]+) \(.*\)$", r"\1")
    is_half_day = f"regexp_matches({clock}, '(?i)[\\d ][ap]\\.?m\\b')"
    half_day = _replace(clock, _HALF_DAY, r" \1m")
    formats = _TWELVE_HOUR_CLOCKS + [f"{form} %z" for form in _TWELVE_HOUR_CLOCKS]
    from_half_day = f"try_strptime('1970 ' || {half_day}, {formats})"

    # The cast needs seconds before an offset, no space, and two digits for the offset's hours.
    full_day = _replace(clock, r"^(\d+:\d+)($|[^:\d])", r"\1:00\2")
    full_day = _replace(full_day, r" ([+-]\d)", r"\1")
    full_day = _replace(full_day, r"([+-])(\d)($|:)", r"\10\2\3")
    from_full_day = f"try_cast(trim('1970-01-01 ' || {full_day}) AS TIMESTAMPTZ)"
    return f"if({is_half_day}, epoch({from_half_day}), epoch({from_full_day}))"


def _replace(text: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)}, 'g')"


def _midnight(day: str, order: str) -> str:
    formats = [*_ORDERS[order], *_NAMED_MONTHS]
    year_first = f"try_strptime({day}, ['%Y %m %d', '%Y %b %d', '%Y %B %d'])"
    return f"epoch(if(regexp_matches({day}, '^\\d{{4}} '), {year_first}, try_strptime({day}, {formats})))"


def _date_order(work: Workspace, table: Table, role: str, days_query: str) -> str:
    """Return the order that fits every date, and stop if none does or if two that fit disagree."""
    readings = ", ".join(_midnight("day", order) for order in _ORDERS)
    rows = work.db.execute(f"SELECT example, {readings} FROM ({days_query} GROUP BY 1) ORDER BY 1").fetchall()
    days = {}
    for example, *midnights in rows:
        if any(midnight is not None for midnight in midnights):
            days[example] = dict(zip(_ORDERS, midnights, strict=True))
    misfits = {order: [example for example in days if days[example][order] is None] for order in _ORDERS}
    fits = [order for order in _ORDERS if not misfits[order]]
    column = table.describe(role)
    if not fits:
        not_month_first = shown(misfits["month first"][0])
        not_day_first = shown(misfits["day first"][0])
        clash = f"{not_month_first} can't be month first and {not_day_first} can't be day first"
        advice = _format_advice(misfits["day first"][0])
        raise InputError(f"{column} mixes date orders: {clash}. {advice}")
    for first, second in combinations(fits, 2):
        for example, midnight in days.items():
            if midnight[first] != midnight[second]:
                doubt = f"the date {shown(example)} is ambiguous, {first} or {second}"
                raise InputError(f"{column}: {doubt}. {_format_advice(example)}")
    return fits[0]


def _format_advice(example: str) -> str:
    """Return a sentence that suggests formats with the same separator, year and clock as a written date."""
    parts = re.match(r"\d\d?([-/. ])\d\d?\1(\d{4}|\d\d)( \d\d?:\d\d(:\d\d)?)?( [AP]M)?", example)
    advice = "Say how to read it with --date-format, such as"
    if parts is None:
        return f"{advice} '%d %b %y %H:%M'. %y is a year of two digits, and %Y one of four."
    separator, digits, minutes, seconds, half_day = parts.groups()
    year = "%y" if len(digits) == 2 else "%Y"
    clock = ""
    if minutes:
        clock = " %I:%M" if half_day else " %H:%M"
    if seconds:
        clock += ":%S"
    if half_day:
        clock += " %p"
    day_first = separator.join(["%d", "%m", year])
    month_first = separator.join(["%m", "%d", year])
    return f"{advice} '{day_first}{clock}' or '{month_first}{clock}'."
