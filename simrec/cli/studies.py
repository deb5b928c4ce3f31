"""The commands that write, check, run and redraw a study."""

import shlex
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from simrec.cli.options import (
    Device,
    Overrides,
    PluginFiles,
    Quick,
    ScenarioName,
    Seeds,
    Workers,
    parse_overrides,
)
from simrec.cli.output import print_lines
from simrec.errors import ArmFailed


def run(
    scenario: ScenarioName,
    out: Annotated[
        Path | None, typer.Option(help="A new folder, or one to carry on in. By default runs/NAME-N.")
    ] = None,
    quick: Quick = False,
    seeds: Seeds = None,
    overrides: Overrides = None,
    plugin: PluginFiles = None,
    workers: Workers = None,
    device: Device = "cpu",
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A dask scheduler to run on.")
    ] = None,
) -> None:
    """Run a scenario's arms over its seeds, and write tables, event logs and a report."""
    from simrec import running
    from simrec.report.terminal import print_study

    options: dict[str, Any] = {
        "quick": quick,
        "seeds": seeds,
        "workers": workers,
        "device": device,
        "cluster": cluster,
    }
    warnings.simplefilter("ignore", ArmFailed)  # the table names them
    try:
        study = running.run(
            scenario, out, overrides=parse_overrides(overrides), plugins=plugin or (), **options
        )
    except KeyboardInterrupt as interrupt:
        typer.echo("\n".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]), err=True)
        raise typer.Exit(130) from None
    print_study(study)
    if study.info["failures"]:
        raise typer.Exit(1)


def list_shipped() -> None:
    """List the shipped scenarios and the installed agents."""
    from simrec.plugins.registry import agent_names
    from simrec.scenario.reading import shipped
    from simrec.storage.yaml_file import read_yaml

    questions = (f"  {name:21} {read_yaml(path)[0]['question']}" for name, path in shipped().items())
    print_lines(["Scenarios:", *questions, "Agents:", f"  {', '.join(agent_names())}"])


def new(name: Annotated[str, typer.Argument(help="It becomes NAME.yaml.")]) -> None:
    """Write a commented scenario to edit, and a JSON Schema for your editor."""
    from simrec.scenario.starter import write_starter

    path = shlex.quote(str(write_starter(name)))
    print_lines([f"Wrote {path}. Edit it, then try: simrec run {path} --quick"])


def check(
    scenario: ScenarioName,
    quick: Quick = False,
    seeds: Seeds = None,
    overrides: Overrides = None,
    plugin: PluginFiles = None,
    workers: Workers = None,
) -> None:
    """Validate a scenario, try a plugin's agents and metrics, and estimate time and memory."""
    from simrec.plugins.contract import check_agent, sample_day
    from simrec.running import prepared, trials_of
    from simrec.study.resources import estimate

    with prepared(scenario, quick, seeds, parse_overrides(overrides), plugin or ()) as (study, own):
        trials, (agents, metrics, _) = trials_of(study), own.contents()
        print_lines([f"The scenario is valid. Runs of an arm: {len(trials) * len(study.arms):,}."])
        print_lines(estimate(trials, workers).lines())
        arms = (
            it.scenario.arm(name)
            for it in trials
            if it.seed == study.first_seed
            for name in (None, *study.arms)
        )
        used = {member.agent: member for arm in arms for member in arm.members.values()}
        for name, agent in agents.items():
            if name in used:
                check_agent(agent, used[name].settings)
            print_lines(
                [f"Agent {name} {'keeps the contract' if name in used else 'is not in the scenario'}."]
            )
        for name, metric in metrics.items():
            print_lines([f"Metric {name} gives {metric(sample_day()):.3g} on a sample day."])


def report(folder: Annotated[Path, typer.Argument(help="A run folder.")]) -> None:
    """Redraw a finished run's report and figures, without simulating."""
    from simrec.analysis.study import load
    from simrec.report.page import write_report
    from simrec.report.terminal import print_study

    study = load(folder)
    write_report(study)
    print_study(study)
