"""Running plugin files as modules, afresh for each run, and keeping track of what they depend on."""

import hashlib
import importlib
import sys
import traceback
import types
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from simrec.errors import InputError
from simrec.plugins.file_access import WRITTEN, FileDigests, recording
from simrec.storage.comparison import Digests, digest_variables
from simrec.storage.files import file_digest
from simrec.storage.origins import is_library_file

# What earlier plugins have added to this process, which the next ones must not find there.
_added_modules: set[str] = set()
_added_folders: list[str] = []


class PluginFile(NamedTuple):
    """A file's text. Workers are sent it, so they need neither the file nor a pickle of what it defines."""

    path: Path
    source: bytes


def read_plugin_file(path: Path) -> PluginFile:
    """Read a plugin file without running it."""
    try:
        return PluginFile(path=path.resolve(), source=path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


class LoadedFiles:
    """The modules that one run's plugin files became in this process, and the files that they have read."""

    def __init__(self, files: Sequence[PluginFile]) -> None:
        self.paths = [file.path for file in files]
        self.folders = [path.parent for path in self.paths]
        if files:
            _forget_earlier_plugins(self.folders)
        self._modules_before = set(sys.modules)
        self._opened: FileDigests = {}
        # Python won't open a module again that the user's program has imported already.
        self._opened_earlier: FileDigests = {path: file_digest(path) for path in self._imported_neighbours()}
        with self.watching():
            self.modules = {file: _execute(file) for file in dict.fromkeys(files)}
        # By a file's path, or by a module's name, since a module may be elsewhere on another machine.
        self.imports = self.files_read | {name: _code_digest(name) for name in self._modules_read()}

    @property
    def files_read(self) -> FileDigests:
        """The files that the latest job read, and those read before it, whose content may still be held."""
        written = {path: digest for path, digest in self._opened_earlier.items() if digest == WRITTEN}
        return self._opened_earlier | self._opened | written

    def first_change(self, imports: FileDigests) -> str | None:
        """Name a file or a module that differs from the `imports` of another loading of the same plugins."""
        files = self.files_read
        for name, expected in imports.items():
            found = _code_digest(name) if name in sys.modules else files.get(name, expected)
            if found != expected and WRITTEN not in (found, expected):
                return name
        return None

    @contextmanager
    def watching(self, ignored: Iterable[Path] = ()) -> Iterator[None]:
        """Record the files that are read, and the modules that are imported, within this block."""
        self._opened = {}
        try:
            with recording(self._opened, [*ignored, *self.paths]):
                yield
        finally:
            self._opened_earlier = self.files_read
            _added_modules.update(self._helpers())

    def variables(self) -> Digests:
        """Digest the global variables of the plugins and of the user's modules that they imported."""
        return digest_variables([*self.modules.values(), *self._helpers().values()])

    def _modules_read(self) -> list[str]:
        """Name the imported modules whose source is among the files read."""
        files = self.files_read
        modules = list(sys.modules.items()) if files else []
        return [name for name, module in modules if _file_of(module) in files and not name.startswith("__")]

    def _helpers(self) -> dict[str, types.ModuleType]:
        """Find the user's modules that the plugins were the first to import, and that can be run again."""
        new_names = sorted(sys.modules.keys() - self._modules_before)
        helpers: dict[str, types.ModuleType] = {}
        for package in sorted({name.partition(".")[0] for name in self._modules_read()}):
            modules = {name: sys.modules[name] for name in new_names if name.partition(".")[0] == package}
            # A compiled extension can't be imported twice. A folder without `__init__.py` has no file.
            if all((_file_of(module) or ".py").endswith(".py") for module in modules.values()):
                helpers |= modules
        return helpers

    def _imported_neighbours(self) -> Iterator[str]:
        """Yield the files of the imported modules that a plugin could import from its own folder."""
        for folder in self.folders:
            nearby = {path.stem for path in folder.glob("*")} - {"__main__"}
            for name, module in list(sys.modules.items()):
                path = _file_of(module) if name.partition(".")[0] in nearby else None
                if path and Path(path).is_relative_to(folder) and not is_library_file(path):
                    yield path


def _file_of(module: types.ModuleType) -> str | None:
    # Asking a lazy module for an attribute would make it import things.
    return getattr(module, "__dict__", {}).get("__file__")


def _code_digest(module_name: str) -> str | None:
    path = _file_of(sys.modules[module_name])
    return path and file_digest(path)


def _forget_earlier_plugins(folders: list[Path]) -> None:
    while _added_modules:
        sys.modules.pop(_added_modules.pop(), None)
    sys.path[:] = [entry for entry in sys.path if entry not in _added_folders]
    # As when Python runs a file, it can import its neighbours.
    _added_folders[:] = [str(folder) for folder in folders if str(folder) not in sys.path]
    sys.path.extend(_added_folders)
    importlib.invalidate_caches()


def _execute(file: PluginFile) -> types.ModuleType:
    path = str(file.path)
    module = types.ModuleType(f"simrec_plugin_{hashlib.sha256(file.source).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}") from None
    return module
