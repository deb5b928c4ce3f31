"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys

import typer

from simrec.cli import imported_logs, importing, realism, studies
from simrec.cli.output import printable
from simrec.errors import InputError, SimrecError

app = typer.Typer(
    help="Simulate what happens to listeners and music when a recommender trains on what it caused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run")(studies.run)
app.command("list")(studies.list_shipped)
app.command("new")(studies.new)
app.command("check")(studies.check)
app.command("report")(studies.report)
app.command("validate")(realism.validate)
app.command("import")(importing.import_)
app.command("calibrate")(imported_logs.calibrate)
app.command("evaluate")(imported_logs.evaluate)


def main() -> None:
    try:
        app()
    except SimrecError as error:
        typer.echo("\n".join([f"Error: {printable(str(error))}", *getattr(error, "__notes__", ())]), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
