"""A digest of a function's code and of every value that compiling it would build in.

Numba keys its cache on the function's own file alone, so it misses an edit to a constant or to a function
that is imported from another. The digest follows those too.
"""

import builtins
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, get_args
from weakref import WeakKeyDictionary

import numpy as np
from numba.extending import is_jitted

from simrec.errors import SimrecError

# What these define is known by its name, since it changes only with their versions.
LIBRARIES = frozenset({"numba", "llvmlite", "numpy", *sys.stdlib_module_names})

# The digest that each of our compiled functions had when it was defined.
DEFINED: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class Read(NamedTuple):
    """A value that a function reads from the namespace of a module."""

    module: str
    name: str
    value: Any


class Digest:
    """The digest of `function` under the compiler's `options` as `text`, and what it `reads` on the way."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self.reads: list[Read] = []
        self._seen: set[Any] = set()
        description = self._describe((function, options, np.__version__))
        self.text = hashlib.sha256(repr(description).encode()).hexdigest()

    def _describe(self, value: Any) -> Any:
        """Return plain data that is the same in every process, unless `value` compiles differently."""
        if is_jitted(value):
            return DEFINED.get(value) or self._describe((value.py_func, value.targetoptions))
        if isinstance(value, CodeType):
            constants = self._describe(value.co_consts)
            return value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable, constants
        if isinstance(value, np.ndarray | np.void):
            return repr(value.dtype), value.shape, value.tobytes()
        if isinstance(value, dict):
            return self._describe(list(value.items()))
        if isinstance(value, tuple | list):
            return self._describe(type(value)), [self._describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self._describe(item)) for item in value)
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type):
            return self._describe_class(value)
        if callable(value) and hasattr(value, "__name__"):
            return self._describe_function(value)
        return repr(value)

    def _describe_class(self, kind: type) -> Any:
        if isinstance(kind, EnumMeta):
            return repr(kind.__members__)
        if hasattr(kind, "_fields") and kind not in self._seen:
            self._seen.add(kind)
            return kind._fields, self._describe_annotations(kind)
        return kind.__qualname__

    def _describe_annotations(self, annotated: Any) -> Any:
        """Describe the named tuples among the annotations.

        Numba tells named tuples apart by the types of their fields, so it misses a swap of two names.
        """
        described = []
        for annotation in inspect.get_annotations(annotated, eval_str=True).values():
            for kind in (annotation, *get_args(annotation)):
                if isinstance(kind, type) and hasattr(kind, "_fields"):
                    described.append(self._describe_class(kind))
        return described

    def _describe_function(self, function: Any) -> Any:
        function = inspect.unwrap(function)  # an intrinsic wraps the function that builds its code
        module = getattr(function, "__module__", None) or ""
        if not isinstance(function, FunctionType) or is_library(module) or function in self._seen:
            return module, function.__name__
        self._seen.add(function)
        reads = list(_global_reads(function, function.__code__))
        self.reads += reads
        values = [(read.name, read.value) for read in reads]
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        parts = (function.__code__, function.__defaults__, values, enclosed)
        return self._describe(parts), self._describe_annotations(function)


def is_library(module: str) -> bool:
    """Return whether the module of this name belongs to Python or to the compiler's libraries."""
    return module.partition(".")[0] in LIBRARIES


def _global_reads(function: FunctionType, code: CodeType) -> Iterator[Read]:
    """Yield the globals that `code` and the code nested in it read, and what they take from modules."""
    value = None
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL":
            value = _global(function, name)
            yield Read(function.__module__, name, value)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            module = value
            value = getattr(module, name)
            yield Read(module.__name__, name, value)
        elif instruction.opname != "EXTENDED_ARG":
            value = None
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_reads(function, constant)


def _global(function: FunctionType, name: str) -> Any:
    for namespace in (function.__globals__, vars(builtins)):
        if name in namespace:
            return namespace[name]
    raise SimrecError(f"{function.__name__} is compiled, so '{name}' must be defined above it.")
