"""Jobs on dask.distributed. Each is sent the files that it reads and sends back those that it writes."""

import math
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from simrec.errors import InputError, SimrecError
from simrec.storage.files import DATA, whole_file
from simrec.study.jobs import Workshop
from simrec.study.plan import Job
from simrec.study.resume import versions
from simrec.study.workers import Failure, Report, attempt

CONNECT_SECONDS = 10
Files = dict[str, bytes]

# Thread limits and torch's generator belong to the process, so a worker with several threads takes turns.
_TURN = threading.Lock()


def _read(folder: Path, paths: Iterable[Path]) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        with whole_file(folder / name) as path:
            path.write_bytes(content)


def _remote(job: Job, shop: Workshop, given: Files, expected: dict[str, str]) -> tuple[Failure, Files]:
    for name, found in versions().items():
        if found != expected[name]:
            raise SimrecError(
                f"A worker has {name} {found}, and this machine {expected[name]}. They must match."
            )
    with _TURN, tempfile.TemporaryDirectory() as scratch:
        _write(folder := Path(scratch), given)
        if (scenario := job.trial.scenario).world.data:
            world = scenario.world.model_copy(update={"data": str(folder / DATA)})
            job = replace(
                job, trial=replace(job.trial, scenario=scenario.model_copy(update={"world": world}))
            )
        failure = attempt(job, replace(shop, folder=folder, checkpoint_every=math.inf), lambda _: None)
        return failure, _read(
            folder, (it for it in folder.rglob("*") if it.relative_to(folder).as_posix() not in given)
        )


class Cluster:
    def __init__(self, client: Any, shop: Workshop, report: Report) -> None:
        self.client, self.shop, self.report = client, shop, report
        self.sent: dict[Any, tuple[Job, Future[Failure]]] = {}

    @property
    def size(self) -> int:
        """One job waits even when no worker has joined yet."""
        return len(self.client.nthreads()) + 1

    def start(self, job: Job) -> Future[Failure]:
        folder = self.shop.folder
        logs = (path for arm in job.lenders for path in (folder / job.trial.events(arm)).glob("*.parquet"))
        given = _read(folder, [folder / job.checkpoint, *(folder / it.output for it in job.needs), *logs])
        if data := job.trial.scenario.world.data:
            given[DATA] = Path(data).read_bytes()
        task = self.client.submit(_remote, job, self.shop, given, versions(), pure=False)
        self.sent[task] = job, Future()
        return self.sent[task][1]

    def relay(self) -> None:
        for task in [task for task in self.sent if task.done()]:
            try:
                failure, files = task.result()
            except SimrecError:
                raise
            except Exception as error:
                raise SimrecError(f"The cluster lost a job ({type(error).__name__}: {error})") from None
            job, future = self.sent.pop(task)
            # The output goes last, since it marks the job as done.
            _write(
                self.shop.folder, dict(sorted(files.items(), key=lambda it: it[0] == job.output.as_posix()))
            )
            self.report(job.cost)
            future.set_result(failure)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        import dask
        import distributed
    except ImportError:
        raise InputError(
            "--cluster needs dask.distributed, which the extra `simrec[cluster]` installs."
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address}: {error}") from None
    # Files go inside the task, since dask can't run a task again if data scattered for it died with a worker.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        yield client
