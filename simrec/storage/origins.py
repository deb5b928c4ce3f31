"""Telling the user's own code and files from those of simrec, Python and the installed libraries."""

import os
import site
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

SHIPPED_PACKAGES = ("simrec", "simrec_agents")
SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")


def package_paths(name: str) -> list[Path]:
    """Return the folders of a top-level package, or the file of a top-level module, without importing it."""
    spec = find_spec(name)
    if spec is None:
        return []
    return [Path(path) for path in spec.submodule_search_locations or [str(spec.origin)]]


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), *SYSTEM_FOLDERS]
    folders += [entry for entry in sys.path if entry.endswith(".zip") and entry.startswith(sys.base_prefix)]
    folders += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders += [str(path) for name in SHIPPED_PACKAGES for path in package_paths(name)]
    return tuple(os.path.normcase(f"{Path(folder)}{os.sep}") for folder in folders)


def is_library_file(path: str | Path) -> bool:
    """Say whether a file belongs to simrec, Python, an installed library or the operating system."""
    return os.path.normcase(f"{Path(path).absolute()}{os.sep}").startswith(_library_folders())


def is_shipped(definition: object) -> bool:
    """Say whether a class or a function is one of simrec's own."""
    return str(definition.__module__).partition(".")[0] in SHIPPED_PACKAGES


def is_user_code(definition: object) -> bool:
    """Say whether the user wrote a class or a function. Any subclass of one of simrec's classes counts."""
    if is_shipped(definition):
        return False
    if any(is_shipped(base) for base in getattr(definition, "__mro__", ())):
        return True
    module = str(definition.__module__)
    if module != "__main__" and module.partition(".")[0] in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(module), "__file__", None)
    return module == "__main__" or file is None or not is_library_file(file)
