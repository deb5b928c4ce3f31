"""How loops are compiled with Numba, in the simulator and in agents, and how one is spread over threads.

`entry` compiles a function that Python calls, and `inlined` one that compiled code calls. Whatever such a
function reads from its module must be defined above it. From then on those names refuse to be patched, and
arrays among them are read-only.
"""

import hashlib
import inspect
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, overload

import numba
import numpy as np
from numba.core import event
from numba.core.registry import CPUDispatcher

from simrec.errors import SimrecError
from simrec.events import Array
from simrec.kernels.digest import DEFINED, Digest
from simrec.kernels.read_only import patch_refused, protect, protect_reads

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
# One row of a record array, or the whole array inside compiled code.
Record: TypeAlias = Any

CORES: int = numba.config.NUMBA_NUM_THREADS
ROWS_PER_THREAD = 512  # fewer are done before another thread has started
KEY_LENGTH = 12  # hexadecimal digits in the name of a cache file
OLD_VERSIONS = 3  # of each entry that stay in the cache, so that undoing an edit compiles nothing


class _Inlined(CPUDispatcher):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Refuse a call from Python, on which Numba would crash for want of a wrapper."""
        raise SimrecError(f"{self.__name__} is `inlined`, so only compiled code can call it.")


@overload
def inlined(function: F, *, reorder_sums: bool = False, allocates: bool = False) -> F: ...
@overload
def inlined(*, reorder_sums: bool = False, allocates: bool = False) -> Callable[[F], F]: ...
def inlined(function: Any = None, *, reorder_sums: bool = False, allocates: bool = False) -> Any:
    """Compile a function that only compiled code calls. The options are those of `entry`."""
    if function is None:
        return partial(inlined, reorder_sums=reorder_sums, allocates=allocates)
    options = _options(reorder_sums=reorder_sums, allocates=allocates)
    # Leaving out the wrappers through which Python would call it shortens the compilation.
    compiled = numba.njit(
        function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
    )
    compiled.__class__ = _Inlined
    _register(compiled)
    return compiled


@overload
def entry(function: F, *, reorder_sums: bool = False, allocates: bool = False) -> F: ...
@overload
def entry(*, reorder_sums: bool = False, allocates: bool = False) -> Callable[[F], F]: ...
def entry(function: Any = None, *, reorder_sums: bool = False, allocates: bool = False) -> Any:
    """Compile a function that Python calls, at its first call, and keep the result on disk if possible.

    The cache is keyed on the function's file and on every constant and function that it reaches. Annotate
    an argument that is a named tuple with its class, so that the key covers the order of its fields.

    `reorder_sums` lets sums run on vector units, which changes their last digits. NaN keeps its meaning.
    `allocates` is needed to create or return an array. It makes Numba count references, which is slower.
    """
    if function is None:
        return partial(entry, reorder_sums=reorder_sums, allocates=allocates)
    compiled = numba.njit(function, nogil=True, **_options(reorder_sums=reorder_sums, allocates=allocates))
    _register(compiled)
    # With no source file, or no folder to write in, each process compiles for itself.
    with suppress(OSError, RuntimeError):
        # When the file changes, Numba would reuse the names of cache files that a worker may be reading.
        source = Path(inspect.getfile(function)).read_bytes()
        key = hashlib.sha256(source + f"{DEFINED[compiled]} {numba.config.BOUNDSCHECK}".encode())
        # Numba names its cache files after the function.
        function.__qualname__ += f"_{key.hexdigest()[:KEY_LENGTH]}"
        compiled.enable_caching()
    return compiled


def _options(*, reorder_sums: bool, allocates: bool) -> dict[str, Any]:
    # Each is stated, or a function would inherit it from whichever caller happened to be compiled first.
    # `_nrt` is private to Numba and has no public equal, so pyproject.toml caps Numba's version.
    return {
        "fastmath": {"reassoc", "contract", "nsz"} if reorder_sums else False,
        "error_model": "numpy",
        "_nrt": allocates,
    }


def _register(compiled: Any) -> None:
    """Record the digest of a function that has just been defined, and protect what it depends on."""
    function = compiled.py_func
    digest = Digest(function, compiled.targetoptions)
    DEFINED[compiled] = digest.text
    protect(function.__module__, function.__name__)
    protect_reads(digest.reads, package=function.__module__.partition(".")[0])


class _BeforeCompiling(event.Listener):
    """Numba calls this when it has found nothing in the cache and is about to compile."""

    def on_start(self, compilation: Any) -> None:
        compiled = compilation.data["dispatcher"]
        if compiled not in DEFINED:
            return
        # A patch that went round the protection must not be saved under the key of the unpatched code.
        if Digest(compiled.py_func, compiled.targetoptions).text != DEFINED[compiled]:
            raise patch_refused(f"What {compiled.__module__}.{compiled.__name__} reads has changed. It")
        if compiled.stats.cache_path:
            with suppress(OSError):  # another process may be removing the same files
                _remove_old_versions(compiled.py_func, Path(compiled.stats.cache_path))

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _BeforeCompiling())


def _remove_old_versions(function: Any, folder: Path) -> None:
    """Remove an entry's cache files, except those of its present version and of the latest few others."""
    present = f"{Path(inspect.getfile(function)).stem}.{function.__qualname__}"
    present = present.replace("<locals>", "locals")
    versions = defaultdict(list)
    for path in folder.glob(f"{present[:-KEY_LENGTH]}{'[0-9a-f]' * KEY_LENGTH}-*.nb[ic]"):
        if not path.name.startswith(present):
            versions[path.name[: len(present)]].append(path)
    newest_first = sorted(versions.values(), key=lambda paths: paths[0].stat().st_mtime, reverse=True)
    for paths in newest_first[OLD_VERSIONS:]:
        for path in paths:
            path.unlink()


def in_parts(
    work: Callable[[Array], T], rows: Array, threads: int, per_thread: int = ROWS_PER_THREAD
) -> list[T]:
    """Return the results of `work` on consecutive parts of `rows`, each part done by a thread of its own.

    A part has at least `per_thread` rows. No thread lives on to upset a fork.
    """
    count = min(threads, len(rows) // per_thread)
    if count < 2:
        return [work(rows)]
    first, *others = np.array_split(rows, count)
    with ThreadPoolExecutor(len(others)) as pool:
        later = pool.map(work, others)
        return [work(first), *later]
