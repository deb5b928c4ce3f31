"""Running whichever of a study's jobs are not done yet, the longest chains first."""

import functools
import shutil
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from simrec.study.plan import Job, Trial
from simrec.study.workers import Executor, Failure

# Trials in hand beyond one for each worker: enough to start long jobs first, few enough to spare the disk.
SPARE_TRIALS = 3
POLL_SECONDS = 0.25

Plan = dict[Job, int]  # jobs to do, each with the cost of the longest chain that waits on it


def jobs_left(trial: Trial, folder: Path, damaged: Collection[Job] = ()) -> Plan:
    """Plan a trial's unfinished arms and what they need, and its warm-up if that is among the `damaged`."""
    plan: Plan = {}

    def add(job: Job, cost_after: int) -> None:
        chain_cost = cost_after + job.cost
        if plan.get(job, -1) < chain_cost and not (folder / job.output).exists():
            plan[job] = chain_cost
            for earlier in job.needs:
                add(earlier, chain_cost)

    for job in trial.arms:
        add(job, 0)
    if trial.warm_up in damaged:
        add(trial.warm_up, 0)
    return plan


def run_jobs(
    plans: Sequence[Plan], folder: Path, executor: Executor, on_success: Callable[[Job], None]
) -> dict[Job, str]:
    """Do the jobs of each trial's plan, and return the cause of each failure."""
    unopened = deque(plans)
    unfinished: Plan = {}
    running: dict[Future[Failure], Job] = {}
    failures: dict[Job, str] = {}
    needs = functools.cache(lambda job: job.needs)

    def is_ready(job: Job) -> bool:
        return job not in running.values() and not any(earlier in unfinished for earlier in needs(job))

    def finish(job: Job, failure: Failure) -> None:
        del unfinished[job]
        if failure:
            failures[job] = failure
            for later in list(unfinished):
                if later in unfinished and job in needs(later):
                    finish(later, _inherited_failure(job, failure))
        else:
            on_success(job)
        if not any(other.trial is job.trial for other in (*unfinished, *failures)):
            shutil.rmtree(folder / job.trial.state, ignore_errors=True)

    while unopened or unfinished:
        size = executor.size
        while unopened and len({job.trial for job in unfinished}) < size + SPARE_TRIALS:
            unfinished |= unopened.popleft()
        ready = sorted(filter(is_ready, unfinished), key=lambda job: -unfinished[job])
        for job in ready[: max(size - len(running), 0)]:
            running[executor.submit(job)] = job
        finished, _ = wait(running, timeout=POLL_SECONDS, return_when=FIRST_COMPLETED)
        executor.poll()
        for future in finished:
            finish(running.pop(future), future.result())
    return failures


def _inherited_failure(job: Job, failure: str) -> str:
    """Word a job's failure as the cause for a job that needed it."""
    if job.kind == "arm":
        return f"it learns from arm {job.arm}, which failed."
    if job.kind == "warm-up":
        return f"its warm-up failed: {failure}"
    return failure
