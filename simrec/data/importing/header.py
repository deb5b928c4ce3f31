"""Where a text table starts, how it is separated, and what its columns are called.

DuckDB's sniffer knows no column names, so it can take a title for the header, or the first play of a
file without one. Here the header is the line that holds the most known names.
"""

from __future__ import annotations

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high

from simrec.data.importing.layouts import LAYOUTS
from simrec.data.importing.roles import ROLES, plain

SEPARATORS = ("\t", ",", ";", "::", "|")
_KNOWN_NAMES = {name for names in ROLES.values() for name in names}
_KNOWN_NAMES |= {plain(name) for layout in LAYOUTS for name in layout.signature}


@dataclass(frozen=True)
class FirstRow:
    """The first row of the table proper, below any titles."""

    cells: list[str]
    separator: str
    line: int  # from 0
    has_known_names: bool  # if so it is a header, and if not it may be one


def find_first_row(lines: Sequence[str], given_names: Collection[str]) -> FirstRow:
    """Find the table among the first lines of a file. `given_names` are those that the user asked for."""
    known = _KNOWN_NAMES | {plain(name) for name in given_names if name and not name.isdecimal()}
    rows = {separator: [_split(line, separator) for line in lines] for separator in SEPARATORS}
    scores = {}
    for separator in SEPARATORS:
        for line, row in enumerate(rows[separator]):
            scores[separator, line] = len(known.intersection(map(plain, row)))
    separator, line = max(scores, key=scores.__getitem__)
    # One match is no evidence: a song can be called "Time".
    if scores[separator, line] > 1:
        return FirstRow(rows[separator][line], separator, line, has_known_names=True)

    widths = {separator: median_high(len(row) for row in rows[separator] if row) for separator in SEPARATORS}
    # A film's genres are separated by `|`, and can outnumber the columns.
    separator = "::" if widths["::"] > 2 else max(widths, key=widths.__getitem__)
    for line, row in enumerate(rows[separator]):
        if len(row) == widths[separator] and any(row[1:]):
            return FirstRow(row, separator, line, has_known_names=False)
    return FirstRow(rows[separator][0], separator, 0, has_known_names=False)


def _split(line: str, separator: str) -> list[str]:
    if not line:
        return []
    if len(separator) > 1:
        cells = line.split(separator)
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
