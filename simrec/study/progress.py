"""The progress bar of a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

SHARE_BEFORE_ESTIMATE = 0.04  # of the work, before which the time left is mostly a guess


@contextmanager
def progress_bar(total: float, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that moves a bar on by some of the `total` work."""
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    started = time.monotonic()
    done = 0.0
    with Progress(*columns, console=Console(stderr=True), disable=not shown, transient=True) as bar:
        task = bar.add_task("starting", total=total)

        def advance(work: float) -> None:
            nonlocal done
            done += work
            description = ""
            if done > SHARE_BEFORE_ESTIMATE * total:
                seconds_left = (time.monotonic() - started) * (total / done - 1)
                description = f"about {timedelta(seconds=round(seconds_left))} left"
            bar.update(task, completed=done, description=description)

        yield advance
