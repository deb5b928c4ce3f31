"""Running a study's jobs on this machine's cores, with a progress bar."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import loky
from loky.backend import get_context
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from simrec.agent import find_agent
from simrec.errors import SimrecError
from simrec.scenario import Scenario
from simrec.study.jobs import ArmResult, Fork, Job, run_arm, warm_up

WARM_START_DAYS = 8  # about what a warm start costs, in simulated days; only the progress bar uses it

Outcome = Fork | ArmResult | str  # text is a failure: its cause on the first line, then any traceback
_report: Callable[[float], None]  # how this process tells the bar of work done


def _cost(scenario: Scenario, arm: str | None) -> int:
    return find_agent(scenario.incumbent.agent if arm is None else scenario.arms[arm].agent).cost


def _listen_to(report: Callable[[float], None]) -> None:
    global _report
    _report = report


def _work(job: Job, fork: Fork | None) -> Outcome:
    cost = _cost(job.scenario, job.arm)
    ticks = iter([WARM_START_DAYS] if fork else [])

    def tick() -> None:
        _report(cost * next(ticks, 1))

    try:
        return run_arm(job, fork, tick) if fork else warm_up(job, tick)
    except SimrecError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}\n{traceback.format_exc()}"


@contextmanager
def _progress_bar(total: float, shown: bool) -> Iterator[Callable[[float], None]]:
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    started, done = time.monotonic(), 0.0
    with Progress(*columns, console=Console(stderr=True), disable=not shown, transient=True) as bar:
        task = bar.add_task("starting", total=total)

        def advance(work: float) -> None:
            nonlocal done
            done += work
            left = timedelta(seconds=round((time.monotonic() - started) * (total / done - 1)))
            bar.update(task, completed=done, description=f"about {left} left" if done > total / 25 else "")

        yield advance


class _Here:
    """Stands in for a pool when there is one worker, so that a debugger or profiler sees the work."""

    def submit(self, function: Callable[[], Outcome]) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(function())
        return future


@contextmanager
def _pool(workers: int, advance: Callable[[float], None]) -> Iterator[tuple[Any, Callable[[], None]]]:
    """An executor, and a function that passes its workers' progress on."""
    if workers == 1:
        _listen_to(advance)
        yield _Here(), lambda: None
        return
    inbox = get_context("loky").SimpleQueue()

    def drain() -> None:
        while not inbox.empty():
            advance(inbox.get())

    pool = loky.ProcessPoolExecutor(workers, initializer=_listen_to, initargs=(inbox.put,))
    try:
        yield pool, drain
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def run_jobs(
    scenario: Scenario, folder: Path, workers: int | None, device: str, progress: bool
) -> dict[tuple[str, int], ArmResult | str]:
    """Each arm's result for each seed, or the cause of its failure."""
    arms = sorted(scenario.arms, key=lambda arm: -_cost(scenario, arm))
    workers = min(workers or max(loky.cpu_count() // scenario.threads, 1), len(arms) * scenario.seeds)
    per_seed = (scenario.days + WARM_START_DAYS) * sum(_cost(scenario, arm) for arm in arms)
    per_seed += scenario.warmup_days * _cost(scenario, None)
    seeds = deque(scenario.seed_list)
    ready: list[tuple[Job, Fork | None]] = []
    running: dict[Future[Outcome], Job] = {}
    results: dict[tuple[str, int], ArmResult | str] = {}

    with (
        _progress_bar(per_seed * scenario.seeds, progress) as advance,
        _pool(workers, advance) as (pool, drain),
    ):
        while seeds or ready or running:
            # A few seeds are open at a time: enough to start long jobs first, few enough to bound memory.
            while (
                seeds
                and len({job.seed for job, _ in ready} | {job.seed for job in running.values()}) <= workers
            ):
                ready.append((Job(scenario, seeds.popleft(), None, folder, device), None))
            ready.sort(key=lambda item: -1 if item[0].arm is None else arms.index(item[0].arm))
            while ready and len(running) < workers:
                job, fork = ready.pop(0)
                running[pool.submit(partial(_work, job, fork))] = job
            finished, _ = wait(running, timeout=0.25, return_when=FIRST_COMPLETED)
            drain()
            for future in finished:
                job = running.pop(future)
                outcome = _outcome(future)
                if isinstance(outcome, Fork):
                    ready += [(replace(job, arm=arm), outcome) for arm in arms]
                elif job.arm is None:
                    results |= {(arm, job.seed): f"its warm-up failed: {outcome}" for arm in arms}
                else:
                    results[job.arm, job.seed] = outcome
    return results


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except loky.BrokenProcessPool:
        raise SimrecError("A worker died, perhaps for want of memory. Try fewer --workers.") from None
