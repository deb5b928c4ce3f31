"""Where a text table starts, how it is separated, and what its columns are called.

DuckDB's sniffer knows no column names, so it can take a title for the header, or the first play of a
file without one. Here the header is the line that names the most roles.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high

import pyarrow as pa

from ...errors import InputError
from .columns import KNOWN, plain

SEPARATORS = "\t,;|"
LASTFM_1K = ["userid", "timestamp", "artid", "artname", "traid", "traname"]


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    skip: int  # lines before the first row of data
    titles: int  # those of them that are neither blank nor the header
    quoted: bool = True


def find_header(path: Path, given: Collection[str]) -> Header:
    """`given` are the column names that the user asked for. Numbers ask for a file without a header."""
    with pa.input_stream(path) as stream:
        text = stream.read(1 << 16).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path.name} is neither Parquet nor UTF-8 text. Save it as CSV in UTF-8.")
    lines = re.split(r"\r\n|\r|\n", text)[:100]
    if not "".join(lines).strip():
        raise InputError(f"{path.name} is empty.")
    cells = {mark: [next(csv.reader([line], delimiter=mark)) for line in lines] for mark in SEPARATORS}
    widths = {mark: median_high(len(row) for row in rows if row) for mark, rows in cells.items()}

    known = KNOWN | {plain(name) for name in given if not name.isdigit()}
    scores = {
        (mark, i): len(known.intersection(map(plain, row)))
        for mark, rows in cells.items()
        for i, row in enumerate(rows)
    }
    mark, line = max(scores, key=scores.__getitem__)
    # One match is no evidence: a song can be called "Time".
    named = scores[mark, line] > 1
    if not named:
        mark = max(widths, key=widths.__getitem__)
        full = (i for i, row in enumerate(cells[mark]) if len(row) == widths[mark] and any(row[1:]))
        line = next(full, 0)
    row = [cell.strip() for cell in cells[mark][line]]
    titles = sum(bool("".join(above).strip()) for above in cells[mark][:line])
    # RecBole and Last.fm-1K quote nothing, so a title of theirs can start with a bare quote.
    quoted = mark != "\t" or lines[line].startswith('"')
    if not named and given and all(name.isdigit() for name in given):
        return Header([str(i + 1) for i in range(len(row))], mark, line, titles)
    if not named and len(row) >= len(LASTFM_1K) and re.fullmatch(r"user_\d{6}", row[0].lower()):
        return Header(LASTFM_1K, mark, line, titles, quoted)
    return Header(row, mark, line + 1, titles, quoted or not any(name.endswith(":token") for name in row))
