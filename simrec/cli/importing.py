"""The command that imports a real log."""

from pathlib import Path
from typing import Annotated

import typer

from simrec.cli.options import parse_pairs
from simrec.cli.output import print_lines, spinner


def import_(
    log: Annotated[Path, typer.Argument(help="A CSV, TSV or Parquet file, or a data set's folder.")],
    out: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME", help="Name a column, as in listener=userId.")
    ] = None,
    date_format: Annotated[
        str | None, typer.Option(help="A strptime format, or a unit: s, ms, us, ns or excel.")
    ] = None,
) -> None:
    """Turn a real log into simrec's event table."""
    from simrec.data.importing import import_log

    with spinner("Importing"):
        result = import_log(log, out, parse_pairs(column, "--column"), date_format=date_format)
    print_lines(result.lines())
