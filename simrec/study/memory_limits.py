"""How much memory this process may use: the machine's, a container's or a batch job's, and a GPU's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

GIGABYTE = 1e9
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


class Limit(NamedTuple):
    """An amount of memory, and whose it is."""

    size: float  # bytes
    owner: str

    def __str__(self) -> str:
        return f"{self.owner} has {gigabytes(self.size)}"


def gigabytes(size: float) -> str:
    """Return a number of bytes as text."""
    return f"{size / GIGABYTE:,.1f} GB"


def memory_limit() -> Limit:
    """Return the machine's memory, or the limit that a container or a scheduler such as Slurm has set."""
    limits = [Limit(psutil.virtual_memory().total, "this machine")]
    for path in _cgroup_limit_files():
        # A group need not have the file, and one without a limit may say "max".
        with suppress(OSError, ValueError):
            limits.append(Limit(int(path.read_text()), "this container or job"))
    return min(limits)


def _cgroup_limit_files() -> Iterator[Path]:
    """Yield where Linux would state the limit of this process's control group, and of each above it.

    Slurm limits a job, which is some levels above the process. A container often sees its own group as
    the root. psutil reads neither, and dask reads only the root.
    """
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controllers, name = line.split(":", maxsplit=2)
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:  # version 2
                yield CGROUP_ROOT / folder / "memory.max"
                yield CGROUP_ROOT / folder / "memory.high"
            elif "memory" in controllers.split(","):
                yield CGROUP_ROOT / "memory" / folder / "memory.limit_in_bytes"


def device_limit(device: str) -> Limit:
    """Return the memory of a GPU that PyTorch can use."""
    import torch

    return Limit(torch.cuda.get_device_properties(device).total_memory, f"the GPU {device}")
