"""`simrec.run`: from a scenario to a finished run folder."""

import shlex
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from simrec.analysis.study import Study
from simrec.errors import ArmFailed, InputError, SimrecError
from simrec.plugins.loading import Plugin, Plugins
from simrec.plugins.registry import name_of
from simrec.scenario.draws import drawn
from simrec.scenario.model import Scenario
from simrec.scenario.preview import preview
from simrec.scenario.reading import ScenarioSource, read_scenario
from simrec.scenario.sweeps import points
from simrec.study.cluster import Cluster, connect
from simrec.study.jobs import Workshop
from simrec.study.plan import Job, Trial
from simrec.study.progress import progress_bar
from simrec.study.resources import estimate
from simrec.study.resume import fingerprint, hold, stored, versions
from simrec.study.schedule import jobs_left, run_jobs
from simrec.study.tables import gather
from simrec.study.workers import local_crew

CHECKPOINT_EVERY = 45.0  # seconds


def run(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    quick: bool = False,
    seeds: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] = (),
    workers: int | None = None,
    device: str = "cpu",
    cluster: str | None = None,
    progress: bool = True,
    report: bool = True,
) -> Study:
    """Run a study and write its folder, or carry on with one that was begun in `out`.

    `scenario` is a file, the name of a shipped scenario or a mapping, in which an `agent` may be a class.
    `overrides` replaces settings by dotted key. `plugins` are agent classes, metrics or files of them.
    `quick` shrinks the study to a preview; `seeds` and `overrides` still have the last word.
    `cluster` is the address of a dask scheduler, whose workers then do the jobs.
    An arm that fails does not stop the others. It gives a warning, and is in `Study.info["failures"]`.
    """
    if workers is not None and (workers < 1 or cluster):
        raise InputError(
            "A cluster has its own workers." if cluster else f"workers should be at least 1, not {workers}."
        )
    with prepared(scenario, quick, seeds, overrides, plugins) as (study, own), ExitStack() as stack:
        trials, started = trials_of(study), time.perf_counter()
        if cluster:
            client = stack.enter_context(connect(cluster))
        else:
            check_device(device)
            workers = estimate(trials, workers).workers
        code = fingerprint((trial.scenario for trial in trials if trial.seed == study.first_seed), own)
        makers = {"device": device, "versions": versions(), "fingerprint": code}
        folder = stack.enter_context(hold(None if out is None else Path(out), study, makers))
        shop = Workshop(folder.resolve(), device, CHECKPOINT_EVERY, own)
        try:
            failed = _simulate(trials, shop, client if cluster else None, workers or 1, progress)
        except (SimrecError, KeyboardInterrupt) as error:
            error.add_note(f"To carry on, run the same command with --out {shlex.quote(str(folder))}")
            raise
        info = makers | {"seconds": time.perf_counter() - started, "scenario": stored(study)}
        agents, metrics, components = own.contents()
        info |= {
            "plugins": [*agents, *metrics, *(name for _, name in components)],
            "metrics": {name: it.about._asdict() for name, it in metrics.items()},
        }
        finished = gather(points(study), trials, failed, folder, info)
        finished.save()
        if report:
            # Plotting takes a second or two to load, which a run without a report should not pay.
            from simrec.report.page import write_report

            write_report(finished)
    for arm, cause in {it["arm"]: it["cause"] for it in finished.info["failures"]}.items():
        warnings.warn(f"Arm {arm} failed, so results lack it. Cause: {cause}", ArmFailed, stacklevel=2)
    return finished


def _simulate(
    trials: list[Trial], shop: Workshop, client: Any, workers: int, progress: bool
) -> dict[Job, str]:
    plans = [plan for trial in trials if (plan := jobs_left(trial, shop.folder))]
    left, arms = sum(job.kind == "arm" for plan in plans for job in plan), sum(len(it.arms) for it in trials)
    if progress and left < arms:
        print(f"Carrying on: {arms - left} of {arms} runs of an arm were already done.", file=sys.stderr)
    with progress_bar(sum(job.cost for plan in plans for job in plan), progress) as advance:
        if client:
            return run_jobs(plans, shop.folder, Cluster(client, shop, advance))
        with local_crew(max(min(workers, left), 1), shop, advance) as crew:
            return run_jobs(plans, shop.folder, crew)


@contextmanager
def prepared(
    scenario: ScenarioSource,
    quick: bool,
    seeds: int | None,
    overrides: Mapping[str, Any] | None,
    plugins: Iterable[Plugin],
) -> Iterator[tuple[Scenario, Plugins]]:
    """The scenario as it will run, with the plugins that it may name in force."""
    given: list[Any] = [plugins] if isinstance(plugins, str | Path | type) else list(plugins)

    def named(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: named(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range | np.ndarray):
            return [named(item) for item in value]
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, type):
            return value
        given.extend([value] * (value not in given))
        return name_of(value)

    scenario, typed = named(scenario), named(overrides or {}) | ({} if seeds is None else {"seeds": seeds})
    own = Plugins(given)
    with own.active():
        study = read_scenario(scenario, typed)
        yield (read_scenario(preview(study, typed)) if quick else study), own


def trials_of(study: Scenario) -> list[Trial]:
    variants = list(enumerate(points(study)))
    return [
        Trial(drawn(point.scenario, seed), seed, number if study.sweep else None)
        for seed in study.seed_list
        for number, point in variants
    ]


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    usable = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    usable += [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if device not in usable:
        raise InputError(f"PyTorch finds no device '{device}' on this machine. It has: {', '.join(usable)}.")
