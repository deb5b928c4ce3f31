"""Recording which files the user's code reads, so that a resumed run can tell when one has changed.

Python reports each file that it opens to audit hooks, whether for an import, for `open` or on behalf of a
library such as NumPy or torch. It does not report one that a compiled library opens for itself.
"""

import ast
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from simrec.storage.files import file_digest
from simrec.storage.origins import is_library_file

FileDigests = dict[str, str | None]  # by path: the file's digest when it was first read, or None if absent
WRITTEN = "written"  # stands for the digest of a file that the code wrote before it read it

_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CACHE_SUFFIXES = (".nbi", ".nbc", ".dist-info", ".egg-info")
_recorders: list[tuple[FileDigests, list[Path]]] = []
_in_hook = threading.local()


@contextmanager
def recording(files: FileDigests, ignored: Iterable[Path] = ()) -> Iterator[None]:
    """Add to `files` each file that is opened within this block, except libraries' and those `ignored`."""
    _install_hook()
    _recorders.append((files, [path.absolute() for path in ignored]))
    try:
        yield
    finally:
        _recorders.pop()


@cache
def _install_hook() -> None:
    """Python can't remove an audit hook, so there is one for the whole process."""
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or not _recorders:
        return
    # Taking a file's digest opens it again.
    if getattr(_in_hook, "busy", False) or not isinstance(arguments[0], str | bytes | os.PathLike):
        return
    _in_hook.busy = True
    try:
        _record(Path(os.fsdecode(arguments[0])), writing=event == "open" and bool(arguments[2] & _WRITING))
    finally:
        _in_hook.busy = False


def _record(path: Path, writing: bool) -> None:
    files, ignored = _recorders[-1]
    if path.parent.name == "__pycache__":
        if writing or path.suffix != ".pyc":
            return
        # Python does not open a module's source while the compiled form is up to date.
        with suppress(ValueError):
            path = Path(source_from_cache(str(path)))
    if str(path) in files or is_library_file(path):
        return
    if any(suffix in str(path) for suffix in _CACHE_SUFFIXES):
        return
    if any(path.absolute().is_relative_to(other) for other in ignored):
        return
    with suppress(OSError, ValueError):  # a path that makes no sense is for the caller's own `open` to refuse
        if writing:
            files[str(path)] = WRITTEN
        elif path.is_file() or not path.exists():
            files[str(path)] = file_digest(path)


def text_constants(source: bytes) -> list[str]:
    """List the string literals of some Python code."""
    nodes = ast.walk(ast.parse(source))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def named_files(texts: Iterable[str], folders: Iterable[Path]) -> Iterator[Path]:
    """Yield the files that these texts name, from any of `folders`, and the files in the folders they name.

    This finds most of what a compiled library, such as Arrow or safetensors, is asked to read.
    """
    names = sorted({text for text in texts if text.strip("./\\~ ")})
    for path in (folder / name for folder in folders for name in names):
        with suppress(OSError, ValueError):  # most texts are not paths
            for file in sorted(path.iterdir()) if path.is_dir() and not path.is_mount() else [path]:
                if file.is_file() and file.stat().st_size and not is_library_file(file):
                    yield file
