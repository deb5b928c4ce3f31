"""Reading a JSON array of records, or a file with one record on each line, as a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

from simrec.data.importing.layouts import file_matches, layout_with_header
from simrec.data.importing.report import FileReport
from simrec.data.importing.sources import Source, TextCopy
from simrec.data.importing.sql import count, literal, path_literal, scalar
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_ONE_PER_LINE = r".*\.(jsonl|ndjson|listens)"
# Where the pages that the ListenBrainz and Last.fm services send keep their plays.
_PAGE_CONTENTS = ("/payload/listens", "/recenttracks/track", "/track")
_MOST_FIELDS = 2000
_Field = tuple[tuple[str, ...], str]  # the keys that lead to a value, and the type that it is read as


@dataclass(kw_only=True)
class JsonSource(Source):
    """Records whose nested fields are columns with names such as `track.name`."""

    not_records: int
    blank_lines: int

    def account(self, work: Workspace, rows: int, report: FileReport) -> None:
        """Count the lines or items that are no record."""
        report.read += self.not_records + self.blank_lines
        report.drop("not a valid JSON record", self.not_records)
        report.drop("blank", self.blank_lines)


def is_json(text: TextCopy) -> bool:
    """Return whether the file is JSON, by its name or by how it opens."""
    if file_matches(r".*\.json|" + _ONE_PER_LINE, text.original):
        return True
    return re.match(r'\s*(\[\s*)?\{\s*"', text.opening) is not None


def open_json(work: Workspace, text: TextCopy) -> JsonSource:
    """Open a JSON file as a table."""
    opening = text.opening.lstrip()
    first_line = opening.partition("\n")[0].rstrip()
    if re.match(r"\[\s*[{\]]", opening):
        form = "array"
    elif file_matches(_ONE_PER_LINE, text.original) or first_line.endswith("}"):
        form = "newline_delimited"
    else:
        form = "unstructured"
    items = _load_items(work, text, form)
    blank_lines = text.blank_lines() if form == "newline_delimited" else 0
    text.path.unlink()

    records = f"{items} WHERE starts_with(json, '{{')"
    # json_group_structure keeps every record that it is given in memory, so it gets one of each shape.
    shapes = f"SELECT min(rowid) FROM {records} GROUP BY json_structure(json)"
    structure = scalar(work.db, f"SELECT json_group_structure(json) FROM {items} WHERE rowid IN ({shapes})")
    fields = list(_fields(json.loads(structure or "{}"), ()))
    if len(fields) > _MOST_FIELDS:
        raise InputError(
            f"{text.original.name} has over {_MOST_FIELDS:,} fields. Each play should be a record."
        )
    names = [".".join(keys) for keys, _ in fields]
    not_records = count(work.db, items) - count(work.db, records)
    return JsonSource(
        names=names,
        types=[kind for _, kind in fields],
        relation=_as_columns(records, fields),
        layout=layout_with_header(text.original, names),
        is_slow_to_scan=True,
        not_records=not_records,
        blank_lines=blank_lines,
    )


def _as_columns(records: str, fields: list[_Field]) -> str:
    """Return SQL, to follow FROM, that parses each record once and gives each field a column."""
    pointers = []
    columns = []
    for place, (keys, kind) in enumerate(fields):
        pointers.append(_pointer(keys))
        cell = f"cells[{place + 1}]"
        if kind == "VARCHAR[]":
            cell = f"{cell}::JSON->>'$[*]'"
        columns.append(f"{cell} AS c{place}")
    extracted = f"SELECT json_extract_string(json, [{', '.join(pointers)}]) AS cells FROM {records}"
    return f"(SELECT {', '.join(columns)} FROM ({extracted}))"


def _load_items(work: Workspace, text: TextCopy, form: str) -> str:
    """Load the file's items into a table, and return its name. A broken line becomes a null item."""
    items = work.new_name("items")
    try:
        work.db.execute(f"""
            CREATE TABLE {items} AS FROM read_json_objects({path_literal(text.path)}, format = '{form}',
                ignore_errors = {form == "newline_delimited"}, hive_partitioning = false)""")
    except duckdb.InvalidInputException as error:
        cause = str(error).splitlines()[0].replace(str(text.path), text.original.name)
        raise InputError(f"{text.original.name} is not valid JSON. {cause}") from error
    for pointer in _PAGE_CONTENTS:
        is_page = f"json_type(json, '{pointer}/0') = 'OBJECT'"
        if scalar(work.db, f"SELECT {is_page} FROM {items}"):
            contents = f"if({is_page}, (json->'{pointer}')::JSON[], [json])"
            work.db.execute(
                f"CREATE OR REPLACE TABLE {items} AS SELECT unnest({contents}) AS json FROM {items}"
            )
    return items


def _fields(structure: Any, keys: tuple[str, ...]) -> Iterator[_Field]:
    """Yield each field of a record, however deeply it is nested."""
    if isinstance(structure, dict):
        for key, inner in structure.items():
            yield from _fields(inner, (*keys, key))
    elif keys:
        yield keys, "VARCHAR[]" if isinstance(structure, list) else "VARCHAR"


def _pointer(keys: tuple[str, ...]) -> str:
    escaped = [key.replace("~", "~0").replace("/", "~1") for key in keys]
    return literal("/" + "/".join(escaped))
