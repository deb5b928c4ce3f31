"""Any file, or the parts of one, as a table whose columns are named by role."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simrec.data.importing.cells import clean_text
from simrec.data.importing.csv_source import open_csv
from simrec.data.importing.json_source import is_json, open_json
from simrec.data.importing.layouts import Companion, Layout, layout_with_header
from simrec.data.importing.parquet_source import open_parquet
from simrec.data.importing.report import FileReport
from simrec.data.importing.roles import NAME_ROLES, assign_roles
from simrec.data.importing.sources import Source, copy_text
from simrec.data.importing.sql import count, one
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Z][a-z]{2,8})[-/. ]\d{4})(\D|$)"
_OTHER_DATES = "(?i)release|birth|regist|sign|join|upload|added"
# The roles that a column's values give away, whatever it is called.
_TELLING_VALUES = {
    "half_day": r"(?i)^ *[ap]\.? ?m\.? *$",
    "zone": r"^((Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)/[\w/+-]+|UTC)$",
}
_SAMPLE_ROWS = 20


@dataclass
class Table:
    """A table with one column for each role, in the file's order. Text is trimmed, and null if absent."""

    view: str
    types: dict[str, str]  # role -> DuckDB type, for the roles in use that hold any value
    stated: set[str]  # the roles that the user or the layout named, and that were not guessed
    layout: Layout
    has_header_line: bool
    report: FileReport
    empty: dict[str, str] = field(default_factory=dict)  # role -> a column that holds no value
    unused_dates: list[str] = field(default_factory=list)  # columns with no role that look like dates

    def has(self, *roles: str) -> bool:
        """Return whether the table has any of these roles."""
        return any(role in self.types for role in roles)

    def among(self, *roles: str) -> list[str]:
        """Return those of the roles that the table has."""
        return [role for role in roles if role in self.types]

    def describe(self, role: str) -> str:
        """Return the file and the column, to start a message."""
        return f"{self.report.name}, column '{self.report.columns[role]}'"

    def options(self, instead_of: str, *roles: str) -> str:
        """Return the options that give one of `roles` to the column which now plays `instead_of`."""
        name = self.report.columns[instead_of]
        quote = "'" if " " in name else ""
        return " or ".join(f"--column {quote}{role}={name}{quote}" for role in roles)

    def ignore(self, *roles: str) -> None:
        """Stop using these roles, and list their columns as not used."""
        for role in self.among(*roles):
            del self.types[role]
            name = self.report.columns.pop(role)
            if name not in self.report.columns.values():
                self.report.unused.append(name)

    def require(self, *roles: str, advice: str = "") -> None:
        """Stop unless the table has one of these roles."""
        if self.has(*roles):
            return
        role = roles[0]
        if role in self.empty:
            raise InputError(f"{self.report.name}, column '{self.empty[role]}' is empty.{advice}")
        names = ", ".join([*self.report.columns.values(), *self.report.unused])
        raise InputError(
            f"{self.report.name} has no {role} column among: {names}. "
            f"Name it with --column {role}=NAME, or by its number if the file has no header.{advice}"
        )

    def text(self, role: str) -> str:
        """Return SQL for a cell as text, so that ids agree between files of different types."""
        if role not in self.types:
            return "NULL::VARCHAR"
        if self.types[role] in ("FLOAT", "DOUBLE"):  # as pandas saves whole numbers with a gap among them
            return f"regexp_replace(\"{role}\"::VARCHAR, '\\.0$', '')"
        return f'"{role}"::VARCHAR'


def open_table(work: Workspace, paths: Sequence[Path], companion: Companion | None = None) -> Table:
    """Open the parts of the plays, or a companion's file, and add the table to the report."""
    sources = [_open_source(work, path, companion) for path in paths]
    table = _name_columns(work, paths, sources, companion)
    report = table.report
    work.report.files.append(report)
    if not report.columns:
        return table
    if companion is None:
        _assign_roles_by_values(work, table, sources[0])
        possible_dates = [name for name in report.unused if not re.search(_OTHER_DATES, name)]
        table.unused_dates = _columns_like(work, sources[0], possible_dates, _DATE)

    _load(work, table, sources)
    rows, *filled = one(work.db, f"SELECT count(*), count(COLUMNS(*)) FROM {table.view}")
    report.read += rows
    if companion is None and not rows:
        raise InputError(f"{report.name} has no usable rows.{report.reasons()}")
    types = work.db.table(table.view).types
    for role, kind, values in zip(report.columns, types, filled, strict=True):
        table.types[role] = str(kind)
        if rows and not values:
            table.empty[role] = report.columns[role]
    table.ignore(*table.empty)
    return table


def _name_columns(
    work: Workspace, paths: Sequence[Path], sources: Sequence[Source], companion: Companion | None
) -> Table:
    """Return a table whose columns have their roles, and which holds no rows yet."""
    first = sources[0]
    names = list(first.names)
    layout = first.layout
    label = paths[0].name
    if len(sources) > 1:
        for source in sources[1:]:
            names += [name for name in source.names if name not in names]
        layout = layout_with_header(paths[0], names)
        label += f" and {len(paths) - 1} more"
    if not names:
        raise InputError(f"{label} has no usable rows.")

    published = dict(layout.columns)
    if companion:
        published = dict(companion.columns)
        vectors = [name for name in names if name.endswith(":float_seq")]
        if len(vectors) == 1:
            published["embedding"] = vectors[0]
    places, stated = assign_roles(label, names, work.options.columns, published, strict=companion is None)
    columns = {role: names[place] for role, place in places.items()}
    unused = []
    for place, name in enumerate(names):
        if place not in places.values():
            unused.append(name or f"number {place + 1}")
    return Table(
        view=work.new_name("file"),
        types={},
        stated=stated,
        layout=layout,
        has_header_line=first.has_header_line,
        report=FileReport(label, columns, unused),
    )


def _assign_roles_by_values(work: Workspace, table: Table, source: Source) -> None:
    report = table.report
    for role, pattern in _TELLING_VALUES.items():
        if role in report.columns or role in work.options.columns:
            continue
        if names := _columns_like(work, source, report.unused, pattern):
            report.columns[role] = names[0]
            report.unused.remove(names[0])


def _columns_like(work: Workspace, source: Source, candidates: Sequence[str], pattern: str) -> list[str]:
    """Return those of the named columns whose first cells all fit a regular expression."""
    tests = {}
    for place, name in enumerate(source.names):
        if name in candidates:
            tests[name] = f"bool_and(regexp_matches(c{place}::VARCHAR, '{pattern}'))"
    if not tests:
        return []
    sample = f"(FROM {source.relation} LIMIT {_SAMPLE_ROWS})"
    found = one(work.db, f"SELECT {', '.join(tests.values())} FROM {sample}")
    return [name for name, fits in zip(tests, found, strict=True) if fits]


def _open_source(work: Workspace, path: Path, companion: Companion | None) -> Source:
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        return open_parquet(work, path)
    published_encoding = companion.encoding if companion else None
    text = copy_text(work, path, work.options.encoding or published_encoding or "utf-8")
    if is_json(text):
        return open_json(work, text)
    return open_csv(work, text, companion.header if companion else ())


def _load(work: Workspace, table: Table, sources: Sequence[Source]) -> None:
    """Make the table's view, with the parts one after another."""
    selections = []
    for source in sources:
        cells, lists = _role_cells(table, source)
        scan = f"SELECT {', '.join(cells)} FROM {source.relation}"
        if source.is_slow_to_scan:
            stored = work.new_name("part")
            (rows,) = one(work.db, f"CREATE TABLE {stored} AS {scan}")
            source.account(work, rows, table.report)
            scan = f"FROM {stored}"
        if lists:
            uneven = " OR ".join(f'len("{role}") != len("{lists[0]}")' for role in lists)
            if count(work.db, f"({scan}) WHERE {uneven}"):
                raise InputError(
                    f"{table.report.name}: a row holds lists of different lengths, so they can't be paired."
                )
            unnested = ", ".join(f'unnest("{role}") AS "{role}"' for role in lists)
            scan = f"SELECT * REPLACE ({unnested}) FROM ({scan})"
        selections.append(scan)
    work.db.execute(f"CREATE VIEW {table.view} AS {' UNION ALL '.join(selections)}")


def _role_cells(table: Table, source: Source) -> tuple[list[str], list[str]]:
    """Return SQL for each role's column, and the roles whose cells list one value for each play."""
    cells = {}
    is_sequential = False  # whether each row holds a listener's whole sequence of plays
    for role, name in table.report.columns.items():
        cells[role] = _cell(source, role, name)
        _, kind = cells[role]
        if role in ("track", "time") and kind.endswith("[]"):
            is_sequential = True
    selected = []
    lists = []
    for role, (cell, kind) in cells.items():
        if role == "embedding":
            value = cell
        elif not kind.endswith("[]"):
            value = _cleaned(cell, kind, role)
        elif role == "friend" or (is_sequential and role != "genre"):
            element = _cleaned("element", kind.removesuffix("[]"), role)
            value = cell if element == "element" else f"[{element} FOR element IN {cell}]"
            lists.append(role)
        else:  # The first of several artists or genres stands for them all.
            value = _cleaned(f"({cell})[1]", kind.removesuffix("[]"), role)
        selected.append(f'{value} AS "{role}"')
    return selected, lists


def _cell(source: Source, role: str, name: str) -> tuple[str, str]:
    """Return SQL for a column, with RecBole's sequences split into lists, and its type."""
    if name not in source.names:
        return "NULL", "NULL"
    place = source.names.index(name)
    is_sequence = name.endswith((":token_seq", ":float_seq")) and source.types[place] == "VARCHAR"
    if is_sequence and (role == "genre" or role not in NAME_ROLES):
        return f"regexp_split_to_array(trim(c{place}), ',? +')", "VARCHAR[]"
    return f"c{place}", source.types[place]


def _cleaned(cell: str, kind: str, role: str) -> str:
    if kind == "VARCHAR":
        return clean_text(cell, role)
    if kind in ("FLOAT", "DOUBLE"):
        # Not nullif: Parquet's statistics leave NaN out, so DuckDB would take a comparison with it for false.
        return f"if(isnan({cell}), NULL, {cell})"
    return cell
