"""Keeping faiss apart from torch where the two can't share a process.

On macOS the wheels of each bring an OpenMP runtime, and the second to start aborts the process. There the
index lives in a child process that never imports torch. It gives the same results.
"""

import pickle
import subprocess
import sys
import weakref
from typing import TYPE_CHECKING, Any, TypeAlias

from simrec import AgentError, Array

if TYPE_CHECKING:
    from .index import Index

NEEDS_OWN_PROCESS = sys.platform == "darwin"


class IndexProcess:
    """Passes an `Index`'s calls to a child process, which ends when this object or its process does."""

    def __init__(self, kind: str, vectors: Array, log_weight: Array, threads: int) -> None:
        # -P keeps files in the working folder from standing in for modules.
        command = [sys.executable, "-P", "-m", __name__]
        self._child: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self._child.communicate)
        self._ask(kind, vectors, log_weight, threads)

    def fill(self, vectors: Array, log_weight: Array) -> None:
        """Call `Index.fill`."""
        self._ask("fill", vectors, log_weight)

    def search(self, queries: Array, count: int) -> Array:
        """Call `Index.search`."""
        return self._ask("search", queries, count)

    def bytes(self) -> int:
        """Call `Index.bytes`."""
        return self._ask("bytes")

    def _ask(self, *message: Any) -> Any:
        try:
            pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (EOFError, BrokenPipeError):
            raise AgentError(f"the process of its index ended with status {self._child.wait()}") from None


AnyIndex: TypeAlias = "Index | IndexProcess"


def fitted_index(kind: str, vectors: Array, log_weight: Array, threads: int) -> AnyIndex:
    """Return an empty index, in this process if faiss can be loaded into it."""
    if NEEDS_OWN_PROCESS:
        return IndexProcess(kind, vectors, log_weight, threads)
    from .index import Index

    return Index(kind, vectors, log_weight, threads)


def _answer_parent() -> None:
    """Build an index from the first message, and then call the method that each later one names."""
    from .index import Index

    index = Index(*pickle.load(sys.stdin.buffer))
    answer = None
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        try:
            method, *arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        answer = getattr(index, method)(*arguments)


if __name__ == "__main__":
    _answer_parent()
