"""How the simulator's loops are compiled, and how one is spread over threads."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from simrec.events import Array

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
# One row of a record array, or the whole array inside compiled code.
Record: TypeAlias = Any

CORES: int = numba.config.NUMBA_NUM_THREADS
ROWS_PER_THREAD = 512  # fewer are done before another thread has started

_INLINED = ("world/*.py", "kernels/*.py", "events.py", "envs/observation.py")
_SOURCES = (path for pattern in _INLINED for path in sorted(Path(__file__).parents[1].glob(pattern)))
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]


def inlined(function: F) -> F:
    """Compile a function that other compiled code calls. It allocates nothing, so counts no references."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, numba.njit(function, error_model="numpy", **options))


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba notices edits to the function's own file only. The name keys the cache, so it carries the rest.
    function.__qualname__ += f"_{_DIGEST}"
    return cast(F, numba.njit(function, error_model="numpy", cache=True, nogil=True, _nrt=False))


def in_parts(
    work: Callable[[Array], T], rows: Array, threads: int, per_thread: int = ROWS_PER_THREAD
) -> list[T]:
    """The results of `work` on consecutive parts of `rows`. No thread lives on to upset a fork."""
    if (count := min(threads, len(rows) // per_thread)) < 2:
        return [work(rows)]
    first, *others = np.array_split(rows, count)
    with ThreadPoolExecutor(len(others)) as pool:
        later = pool.map(work, others)
        return [work(first), *later]
