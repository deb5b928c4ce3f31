"""Refusing a patch to a name whose value is built into compiled code.

Such a patch could only be ignored, or leave Python and the compiled code with different ideas of an array's
size. Refused at the assignment itself, it changes nothing, so it can't reach a later run either.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from simrec.errors import SimrecError
from simrec.kernels.digest import Read, is_library

_READ_ONLY: defaultdict[str, set[str]] = defaultdict(set)  # the protected names of each module


class _ProtectedModule(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        if name in _READ_ONLY[self.__name__] and value is not vars(self).get(name):
            raise patch_refused(f"{self.__name__}.{name}")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if name in _READ_ONLY[self.__name__]:
            raise patch_refused(f"{self.__name__}.{name}")
        super().__delattr__(name)

    def __reduce__(self) -> Any:
        """Go to a worker by name, as cloudpickle sends a plain module."""
        return import_module, (self.__name__,)


def patch_refused(name: str) -> SimrecError:
    """Return the error for a patch to the constant or function of this full name."""
    return SimrecError(
        f"{name} is part of compiled code, so it can't be patched while Python runs. "
        "Change a setting, write a plugin, or edit the source and start Python again."
    )


def protect(module_name: str, name: str) -> None:
    """Make an assignment to `name` from outside its module raise."""
    module = sys.modules.get(module_name)
    if is_library(module_name) or type(module) not in (ModuleType, _ProtectedModule):
        return
    module.__class__ = _ProtectedModule
    _READ_ONLY[module_name].add(name)


def protect_reads(reads: Iterable[Read], package: str) -> None:
    """Protect each value where it is read, and in the modules of simrec and `package` that also hold it."""
    prefixes = ("simrec", package)
    related = {name: module for name, module in sys.modules.copy().items() if name.startswith(prefixes)}
    namespaces = {name: getattr(module, "__dict__", {}) for name, module in related.items()}
    for read in {(read.module, read.name): read for read in reads}.values():
        protect(read.module, read.name)
        if isinstance(read.value, np.ndarray):
            read.value.flags.writeable = False
        if _comes_from_library(read.value):
            continue  # other modules' own imports of it have no bearing on compiled code
        for module_name, namespace in namespaces.items():
            if read.name in namespace and namespace[read.name] is read.value:
                protect(module_name, read.name)


def _comes_from_library(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return is_library(value.__name__)
    return callable(value) and is_library(getattr(value, "__module__", None) or "")
