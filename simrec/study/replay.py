"""Running the first day of the user's arms again before a resume, to see that they still do the same.

It catches what no list of files can: an environment variable, an upgraded library, or a file that compiled
code finds for itself.
"""

import math
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simrec.errors import DamagedFile, InputError
from simrec.plugins.registry import find_agent
from simrec.storage.origins import is_shipped
from simrec.study.final_agents import starting_paths
from simrec.study.input_files import strings_in
from simrec.study.jobs import RunContext
from simrec.study.plan import Job, Trial
from simrec.study.repair import check_file
from simrec.study.workers import attempt


def check_same_behaviour(trials: Iterable[Trial], context: RunContext) -> None:
    """Refuse to resume if an arm with the user's code no longer gives the events that it stored."""
    component_names = {name for _, name in context.plugins.contents().components}
    tried: set[str] = set()
    for trial in trials:
        jobs = []
        for job in trial.arms:
            uses = _uses_of_user_code(job, component_names)
            if not uses <= tried and _can_be_compared(job, context.folder):
                tried |= uses
                jobs.append(job)
        if jobs:
            _replay(jobs, context)


def _uses_of_user_code(job: Job, component_names: set[str]) -> set[str]:
    """Describe each of the user's agents and components that takes part in an arm, with its settings."""
    scenario = job.trial.scenario
    uses = component_names & set(strings_in(scenario.world.model_dump(mode="json")))
    for policy in (scenario.incumbent, *job.members.values()):
        if not is_shipped(find_agent(policy.agent)) or component_names & set(strings_in(policy.settings)):
            uses.add(f"{policy.agent} {policy.settings}")
    return uses


def _borrowed_files(job: Job) -> list[Path]:
    return [path for earlier in job.needs if earlier.kind == "arm" for path in earlier.day_files[:2]]


def _can_be_compared(job: Job, folder: Path) -> bool:
    """Say whether the resume would build on the arm's stored events, and they are there to be read."""
    if not (folder / job.output).exists() and not (folder / job.checkpoint).exists():
        return False
    try:
        for path in (job.day_file(0), *_borrowed_files(job)):
            check_file(folder / path)
    except DamagedFile:
        return False
    return True


def _replay(jobs: list[Job], context: RunContext) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = replace(context, folder=Path(name), checkpoint_every=math.inf, first_day_only=True)
        for job in jobs:
            _copy_inputs(job, context.folder, scratch.folder)
            failure = _run_with_needs(job, scratch)
            if failure:
                problem = f"now fails ({failure.splitlines()[0]})"
            elif not _first_day(scratch.folder, job).equals(_first_day(context.folder, job)):
                problem = "no longer gives the events that it stored"
            else:
                continue
            raise InputError(
                f"{context.folder}: already in use by a study whose code or data has changed since: {job} "
                f"{problem}. Something that a plugin depends on differs, or it draws random numbers that "
                "its seed does not fix. Name a new or empty folder."
            )


def _copy_inputs(job: Job, folder: Path, scratch: Path) -> None:
    for path in (*_borrowed_files(job), *starting_paths(job)):
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / path, scratch / path)


def _run_with_needs(job: Job, scratch: RunContext) -> str | None:
    for earlier in job.needs:
        is_due = earlier.kind != "arm" and not (scratch.folder / earlier.output).exists()
        if is_due and (failure := _run_with_needs(earlier, scratch)):
            return failure
    return attempt(job, scratch, progress=lambda _: None)


def _first_day(folder: Path, job: Job) -> pa.Table:
    return pq.ParquetFile(folder / job.day_file(0)).read()
