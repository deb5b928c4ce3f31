"""Any CSV, TSV or Parquet file as a view whose columns are named by role."""

from __future__ import annotations

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb

from ...errors import InputError
from .columns import assign
from .header import Header, find_header
from .report import FileReport
from .sql import Database, count, literal, one

_NOT_PER_EVENT = ("embedding", "genre")  # a list of these describes one track
_RESAVE = "Save it as CSV in UTF-8, with every quote closed and one kind of line ending."


@dataclass(frozen=True)
class Table:
    """A view with one column per role, in the file's order. Text is trimmed, and null if empty."""

    view: str
    types: dict[str, str]  # role -> DuckDB type, for the roles that hold any value
    report: FileReport

    def describe(self, role: str) -> str:
        return f"{self.report.name}, column '{self.report.columns[role]}'"

    def require(self, *roles: str) -> None:
        """Stop unless the table has one of these roles."""
        if any(role in self.types for role in roles):
            return
        if roles[0] in self.report.columns:
            raise InputError(f"{self.describe(roles[0])} is empty.")
        names = ", ".join([*self.report.columns.values(), *self.report.unused])
        raise InputError(
            f"{self.report.name} has no {roles[0]} column among: {names}. "
            f"Name it with --column {roles[0]}=NAME, or by its number if the file has no header."
        )

    def key(self, role: str) -> str:
        """SQL for an id as text, so that ids agree between files of different types."""
        if role not in self.types:
            return "NULL::VARCHAR"
        if self.types[role] in ("FLOAT", "DOUBLE"):  # as pandas saves whole numbers with a gap among them
            return f"regexp_replace(nullif(\"{role}\", 'nan')::VARCHAR, '\\.0$', '')"
        return f'"{role}"::VARCHAR'


def open_table(db: Database, view: str, path: Path, given: Mapping[str, str], *, strict: bool) -> Table:
    pattern = literal(glob.escape(str(path.absolute())))  # DuckDB reads every path as a glob
    with path.open("rb") as file:
        header = None if file.read(4) == b"PAR1" else find_header(path, given.values())
    if header:
        names, types = header.names, ["VARCHAR"] * len(header.names)
    else:
        source = f"read_parquet({pattern}, hive_partitioning = false)"
        relation = db.sql(f"FROM {source}")
        names, types = relation.columns, [str(kind) for kind in relation.types]
    places = assign(path.name, names, given, strict=strict)
    unused = [name for i, name in enumerate(names) if name and i not in places.values()]
    report = FileReport(path.name, {role: names[i] for role, i in places.items()}, unused)
    if not places:
        return Table(view, {}, report)

    # Columns go by position from here on, which keeps their names out of the SQL.
    if header:
        source = _load_text(db, f"{view}_text", pattern, header, report)
    source += f" AS file({', '.join(f'c{i}' for i in range(len(names)))})"
    lists = [i for role, i in places.items() if types[i].endswith("[]") and role not in _NOT_PER_EVENT]
    if lists and count(db, f"{source} WHERE " + " OR ".join(f"len(c{i}) != len(c{lists[0]})" for i in lists)):
        raise InputError(f"{path.name}: a row holds lists of different lengths, so they can't be paired.")
    cells = []
    for role, i in places.items():
        cell = f"unnest(c{i})" if i in lists else f"c{i}"
        if types[i].removesuffix("[]" if i in lists else "") == "VARCHAR":
            cell = f"nullif(trim({cell}), '')"
        cells.append(f'{cell} AS "{role}"')
    db.execute(f"CREATE VIEW {view} AS SELECT {', '.join(cells)} FROM {source}")

    rows, *filled = one(db, f"SELECT count(*), count(COLUMNS(*)) FROM {view}")
    report.read += rows
    if strict and not rows:
        raise InputError(f"{path.name} has no usable rows.{report.reasons()}")
    held = zip(places, db.table(view).types, filled, strict=True)
    return Table(view, {role: str(kind) for role, kind, values in held if values or not rows}, report)


def _load_text(db: Database, name: str, pattern: str, header: Header, report: FileReport) -> str:
    """Load every cell as text, and account for the lines that don't split into the header's columns."""
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(header.names)))
    quote = literal('"' if header.quoted else "")
    # No null_padding: with line breaks in cells it needs the serial reader, which silently loses every
    # line after an unclosed quote.
    try:
        db.execute(f"""
            CREATE TABLE {name} AS FROM read_csv({pattern}, columns = {{{columns}}}, auto_detect = false,
                header = false, skip = {header.skip}, delim = {literal(header.separator)}, quote = {quote},
                escape = {quote}, hive_partitioning = false, store_rejects = true,
                rejects_table = '{name}_rejects', rejects_scan = '{name}_scans')""")
    except duckdb.InvalidInputException as error:
        raise InputError(f"{report.name}: {str(error).splitlines()[0]} {_RESAVE}") from error
    report.read += header.titles
    report.drop("a line above the table", header.titles)
    faults = f"SELECT error_type, count(DISTINCT line), min(line) FROM {name}_rejects GROUP BY 1 ORDER BY 3"
    for fault, rows, line in db.execute(faults).fetchall():
        if fault not in ("TOO MANY COLUMNS", "MISSING COLUMNS"):
            # An open quote swallows the lines after it, so the rows lost couldn't be counted.
            raise InputError(f"{report.name}, line {line}: {fault.lower()}. {_RESAVE}")
        report.read += rows
        report.drop(f"{fault.lower()}, first on line {line}", rows)
    return name
