"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from simrec.errors import InputError, SimrecError

app = typer.Typer(
    help="Simulate what happens to listeners and music when a recommender trains on what it caused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use. By default one per core.")]
Device = Annotated[str, typer.Option(help="Where the neural agents run: cpu or cuda.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting, as in world.tracks=500."),
]
EventsFile = Annotated[Path, typer.Argument(help="A log written by `simrec import`.")]


def _pairs(items: list[str] | None, option: str) -> dict[str, str]:
    for item in items or []:
        if "=" not in item:
            raise InputError(f"{option} {item}: should have the form KEY=VALUE.")
    return {key.strip(): value for key, value in (item.split("=", 1) for item in items or [])}


def _settings(items: list[str] | None) -> dict[str, object]:
    from simrec.yaml_file import parse_yaml

    return {key: parse_yaml(text, f"--set {key}")[0] for key, text in _pairs(items, "--set").items()}


def _say(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


@app.command()
def run(
    scenario: Annotated[str, typer.Argument(help="A YAML file, or a name from `simrec list`.")],
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. By default runs/NAME-N.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Shrink the study to a preview.")] = False,
    seeds: Annotated[int | None, typer.Option(min=1, help="Number of seeds.")] = None,
    overrides: Overrides = None,
    workers: Workers = None,
    device: Device = "cpu",
) -> None:
    """Run a scenario's arms over its seeds, and write tables, event logs and a report."""
    from simrec import running
    from simrec.report.terminal import print_study

    settings = _settings(overrides)
    study = running.run(
        scenario, out, quick=quick, seeds=seeds, overrides=settings, workers=workers, device=device
    )
    print_study(study)
    if study.info["failures"]:
        raise typer.Exit(1)


@app.command("list")
def list_shipped() -> None:
    """List the shipped scenarios and the installed agents."""
    from simrec.agent import agent_names
    from simrec.scenario_file import shipped
    from simrec.yaml_file import read_yaml

    questions = (f"  {name:18} {read_yaml(path)[0]['question']}" for name, path in shipped().items())
    _say(["Scenarios:", *questions, "Agents:", f"  {', '.join(agent_names())}"])


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A run folder.")]) -> None:
    """Redraw a finished run's report and figures, without simulating."""
    from simrec.report.page import write_report
    from simrec.report.terminal import print_study
    from simrec.study.folder import load

    study = load(folder)
    write_report(study)
    print_study(study)


def main() -> None:
    try:
        app()
    except SimrecError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
