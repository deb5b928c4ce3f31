"""How the agents' loops over events are compiled."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

import simrec

# Sums may be reordered, which lets them run on vector units. NaN still marks what a log lacks.
# The loops allocate nothing, so they need not count references to the rows that they take.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "_nrt": False}

_INLINED = inspect.getsource(simrec.enjoyed).encode() + Path(__file__).with_name("context.py").read_bytes()
_DIGEST = hashlib.sha256(_INLINED).hexdigest()[:8]

inlined = numba.njit(forceinline=True, **_OPTIONS)
was_enjoyed = inlined(simrec.enjoyed)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The name keys the cache on disk, which would not notice an edit to what is inlined from elsewhere."""
    function.__qualname__ += f"_{_DIGEST}"
    return numba.njit(function, cache=True, nogil=True, **_OPTIONS)
